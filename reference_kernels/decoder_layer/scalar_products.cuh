// A WarpTile's products without tensor cores: register tiling, with the same sums in the same lanes.
#pragma once
#include "../gemm_bf16/warp_tile.cuh"

DEVICE void add_scalar_product(WarpTile& tile, Stage& stage) {
  constexpr int ROWS = WARP_M / 8, COLS = WARP_N / 4, DEPTH = 4;
  const auto read = [](const bf16* from, float (&values)[DEPTH]) {
    const uint2 pairs = *reinterpret_cast<const uint2*>(from);
    const float2 low = unpack_bf16(pairs.x), high = unpack_bf16(pairs.y);
    values[0] = low.x, values[1] = low.y, values[2] = high.x, values[3] = high.y;
  };
#pragma unroll 2
  for (int k = 0; k < BLOCK_K; k += DEPTH) {
    float a[ROWS][DEPTH], w[DEPTH];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) read(stage.a.at(tile.row + tile.lane / 4, k) + 8 * i * PITCH, a[i]);
#pragma unroll
    for (int j = 0; j < COLS; ++j) {
      read(stage.w.at(tile.col + tile.lane % 4 * 2 + j % 2, k) + j / 2 * 8 * PITCH, w);
#pragma unroll
      for (int d = 0; d < DEPTH; ++d)
#pragma unroll
        for (int i = 0; i < ROWS; ++i) tile.sum[i / 2][j / 2][i % 2 * 2 + j % 2] += a[i][d] * w[d];
    }
  }
}
