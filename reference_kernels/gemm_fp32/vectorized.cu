// From register_tiled.cu: B is copied, and both operands are read, VECTOR floats at a time. The copying and
// the multiplying move to headers, which every later kernel shares.
#include "copy.cuh"
#include "thread_tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    sgemm_vectorized(const float* __restrict__ a, const float* __restrict__ b, float* c,
                     int m, int n, int k) {
  extern __shared__ __align__(16) Stage stages[];
  ThreadTile<> tile;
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
