// From vectorized.cu: cp.async fills the next STAGES - 1 stages while the block multiplies this one.
#include "async_copy.cuh"
#include "thread_tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    sgemm_pipelined(const float* __restrict__ a, const float* __restrict__ b, float* c,
                    int m, int n, int k) {
  extern __shared__ __align__(16) Stage stages[];
  ThreadTile<> tile;
  Loader loader(a, b, m, n, k);

  for (int step = 0; step < STAGES - 1; ++step) {
    loader.load(stages[step]);
    cp_async_commit();
  }

  for (u32 step = 0; step < ceil_div(k, BLOCK_K); ++step) {
    cp_async_wait<STAGES - 2>();
    __syncthreads();  // this stage has landed, and everyone has finished with the one before
    loader.load(stages[(step + STAGES - 1) % STAGES]);
    cp_async_commit();
#pragma unroll
    for (int i = 0; i < BLOCK_K; ++i) tile.add_outer_product(tile.read(stages[step % STAGES], i));
  }
  cp_async_wait<0>();
  tile.store(c, m, n);
}
