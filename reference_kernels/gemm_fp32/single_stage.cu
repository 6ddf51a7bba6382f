// Not a step: warp_tiled.cu with vectorized.cu's loop, where the sweep of the pipeline's depth starts.
#include "copy.cuh"
#include "thread_tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    sgemm_single_stage(const float* __restrict__ a, const float* __restrict__ b, float* c,
                       int m, int n, int k) {
  extern __shared__ __align__(16) Stage stages[];
  ThreadTile<4, 8> tile;  // a team is a warp
  Loader loader(a, b, m, n, k);

  for (int step = 0; step < ceil_div(k, BLOCK_K); ++step) {
    loader.load(stages[0]);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < BLOCK_K; ++i) tile.add_outer_product(tile.read(stages[0], i));
    __syncthreads();
  }
  tile.store(c, m, n);
}
