// From warp_tiled.cu: each thread reads its next operands before it multiplies the present ones, even
// across the barrier, so that it has FMAs to issue while shared memory answers.
#include "async_copy.cuh"
#include "thread_tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    sgemm_prefetched(const float* __restrict__ a, const float* __restrict__ b, float* c,
                     int m, int n, int k) {
  extern __shared__ __align__(16) Stage stages[];
  ThreadTile<4, 8> tile;  // a team is a warp
  Loader loader(a, b, m, n, k);

  for (int step = 0; step < STAGES - 1; ++step) {
    loader.load(stages[step]);
    cp_async_commit();
  }
  cp_async_wait<STAGES - 2>();
  __syncthreads();
  Operands next = tile.read(stages[0], 0);

  for (u32 step = 0; step < ceil_div(k, BLOCK_K); ++step) {
    Stage& vacant = stages[(step + STAGES - 1) % STAGES];
#pragma unroll
    for (int i = 1; i <= BLOCK_K; ++i) {
      const Operands present = next;
      if (i == BLOCK_K) {
        cp_async_commit();
        cp_async_wait<STAGES - 2>();
        __syncthreads();  // the next stage has landed, and everyone has finished reading this one
      }
      next = tile.read(stages[(step + i / BLOCK_K) % STAGES], i % BLOCK_K);
      if (i == 1) loader.load(vacant);
      tile.add_outer_product(present);
    }
  }
  cp_async_wait<0>();
  tile.store(c, m, n);
}
