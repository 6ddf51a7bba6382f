// From prefetched.cu: results pass through shared memory, to leave in whole cache lines and not in 4-byte
// pieces.
#include "prefetching.cuh"

using Patch = bf16[WARP_M * WARP_N];
static_assert(WARP_N == PANEL && THREADS / WARP * sizeof(Patch) <= STAGES * sizeof(Stage));

DEVICE void store_lines(const WarpTile& tile, Patch& patch, bf16* c, int m, int n, int row0, int col0) {
#pragma unroll
  for (int i = 0; i < WARP_M / 8; ++i)
#pragma unroll
    for (int j = 0; j < WARP_N / 8; ++j) {
      const float* pair = &tile.sum[i / 2][j][i % 2 * 2];
      bf16* chunk = patch + swizzled<PANEL>(8 * i + tile.lane / 4, 8 * j);
      reinterpret_cast<u32*>(chunk)[tile.lane % 4] = pack_bf16(pair[0], pair[1]);
    }
  __syncwarp();
#pragma unroll
  for (int i = 0; i < WARP_M; i += 4) {
    const int row = i + tile.lane / 8, col = tile.lane % 8 * CHUNK;
    const uint4 chunk = reinterpret_cast<uint4&>(patch[swizzled<PANEL>(row, col)]);
    if (row0 + row < m && col0 + col < n) reinterpret_cast<uint4&>(c[(row0 + row) * n + col0 + col]) = chunk;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    gemm_staged(const bf16* a, const bf16* w, bf16* c, int m, int n, int k) {
  extern __shared__ __align__(128) Stage stages[];
  const int row0 = blockIdx.y * BLOCK_M, col0 = blockIdx.x * BLOCK_N;
  WarpTile tile;

  multiply(tile, stages, {a, m, k, row0}, {w, n, k, col0});
  __syncthreads();  // the stages are free
  Patch& patch = reinterpret_cast<Patch*>(stages)[threadIdx.x / WARP];
  store_lines(tile, patch, c, m, n, row0 + tile.row, col0 + tile.col);
}
