// What the mma.sync kernels share. A block computes BLOCK_M x BLOCK_N of C, BLOCK_K of k at a time, and
// each warp keeps WARP_M x WARP_N of it in registers.
#pragma once
#include "../include/mma.cuh"
#include "store_fragments.cuh"
#include "../include/swizzle.cuh"

constexpr int THREADS = BLOCK_M / WARP_M * (BLOCK_N / WARP_N) * WARP;

// ldmatrix reads the same chunk of 8 rows at once, and in a plain tile those share 4 banks. Padding moves
// each row on by a chunk. The swizzle spreads them as well, wastes no memory, and TMA can write it.
constexpr int PITCH = BLOCK_K + (PADDED ? CHUNK : 0);

template <int ROWS>
struct Tile {
  bf16 elements[ROWS * PITCH];

  DEVICE bf16* at(int row, int col) {
    return elements + (SWIZZLED ? swizzled<BLOCK_K>(row, col) : row * PITCH + col);
  }

  // Calls copy(shared, global, inside) for this thread's chunks of the tile at (row0, k0) of a matrix.
  template <typename Copy>
  DEVICE void fill(const bf16* matrix, int rows, int k, int row0, int k0, Copy copy) {
    constexpr int ACROSS = BLOCK_K / CHUNK;
    static_assert(THREADS % ACROSS == 0 && ROWS % (THREADS / ACROSS) == 0, "threads must share it evenly");
    const int col = threadIdx.x % ACROSS * CHUNK;
#pragma unroll
    for (int i = 0; i < ROWS; i += THREADS / ACROSS) {
      const u32 row = threadIdx.x / ACROSS + i;
      copy(at(row, col), matrix + (row0 + row) * k + k0 + col, row0 + row < rows && k0 + col < k);
    }
  }
};

struct Stage {
  Tile<BLOCK_M> a;
  Tile<BLOCK_N> w;
};

// A warp's part of a stage, for 16 of k.
struct Operands {
  u32 a[WARP_M / 16][4], w[WARP_N / 16][4];
};

struct WarpTile {
  const int lane = threadIdx.x % WARP;
  const int row = threadIdx.x / WARP / (BLOCK_N / WARP_N) * WARP_M;  // within the block's tile
  const int col = threadIdx.x / WARP % (BLOCK_N / WARP_N) * WARP_N;
  float sum[WARP_M / 16][WARP_N / 8][4] = {};

  DEVICE Operands read(Stage& stage, int k) const {
    const bf16* a = stage.a.at(row + lane % 16, k + lane / 16 * 8);
    const bf16* w = stage.w.at(col + lane / 16 * 8 + lane % 8, k + lane / 8 % 2 * 8);
    Operands operands;
#pragma unroll
    for (int i = 0; i < WARP_M / 16; ++i) ldmatrix(operands.a[i], a + 16 * i * PITCH);
#pragma unroll
    for (int j = 0; j < WARP_N / 16; ++j) ldmatrix(operands.w[j], w + 16 * j * PITCH);
    return operands;
  }

  DEVICE void add(const Operands& operands) {
    const auto& [a, w] = operands;
#pragma unroll
    for (int i = 0; i < WARP_M / 16; ++i)
#pragma unroll
      for (int j = 0; j < WARP_N / 8; ++j)
        mma_16x8x16(sum[i][j], a[i], w[j / 2][j % 2 * 2], w[j / 2][j % 2 * 2 + 1]);
  }

  DEVICE void add_product(Stage& stage) {
#pragma unroll
    for (int k = 0; k < BLOCK_K; k += 16) add(read(stage, k));
  }

  DEVICE void store(bf16* c, int m, int n, int row0, int col0) const {
#pragma unroll
    for (int i = 0; i < WARP_M / 16; ++i) store_fragments(sum[i], c, m, n, row0 + row + 16 * i, col0 + col);
  }
};
