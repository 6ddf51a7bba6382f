// From pipelined.cu: a warp reads its next operands and starts a few copies between one product and the next.
// Only two warps share a scheduler, which is too few to hide a burst of either.
#include "prefetching.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    gemm_prefetched(const bf16* a, const bf16* w, bf16* c, int m, int n, int k) {
  extern __shared__ __align__(128) Stage stages[];
  const int row0 = blockIdx.y * BLOCK_M, col0 = blockIdx.x * BLOCK_N;
  WarpTile tile;

  multiply(tile, stages, {a, m, k, row0}, {w, n, k, col0});
  tile.store(c, m, n, row0, col0);
}
