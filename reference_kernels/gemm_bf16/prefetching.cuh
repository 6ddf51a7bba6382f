// The main loop of the tuned mma.sync kernels, which keeps the tensor cores fed from within each warp.
#pragma once
#include "../include/cp_async.cuh"
#include "warp_tile.cuh"

// A thread's chunks of one matrix's tiles.
template <int ROWS>
struct Chunks {
  static constexpr int ACROSS = BLOCK_K / CHUNK, DOWN = THREADS / ACROSS, COUNT = ROWS / DOWN;
  static_assert(DOWN % 8 == 0 && ROWS % DOWN == 0, "a thread's rows must share their swizzle");

  const int row = threadIdx.x / ACROSS, col = threadIdx.x % ACROSS * CHUNK, k;
  const bf16* matrix;
  u32 offsets[COUNT];

  // Rows beyond the edge repeat the last one: their results are never stored.
  DEVICE Chunks(const bf16* matrix, int rows, int k, int row0) : k(k), matrix(matrix) {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) offsets[i] = min(row0 + row + i * DOWN, rows - 1) * k + col;
  }

  // One of PARTS parts of the tile at k0. Beyond the end of k it reads nothing, and writes zeros.
  DEVICE void load(Tile<ROWS>& tile, int k0, int part) const {
#pragma unroll
    for (int i = part; i < COUNT; i += PARTS)
      cp_async(tile.at(row, col) + i * DOWN * PITCH, matrix + k0 + offsets[i], k0 + col < k);
  }
};

// Adds up a tile of C. The products lag 16 of k behind the reads, even across the barrier, so the tensor
// cores have work while shared memory answers. Copies go out among them, in PARTS parts.
DEVICE void multiply(WarpTile& tile, Stage* stages, const Chunks<BLOCK_M>& a, const Chunks<BLOCK_N>& w) {
  const auto load = [&](u32 step, int part) {
    a.load(stages[step % STAGES].a, step * BLOCK_K, part);
    w.load(stages[step % STAGES].w, step * BLOCK_K, part);
    if (part == PARTS - 1) cp_async_commit();
  };
#pragma unroll
  for (int i = 0; i < (STAGES - 1) * PARTS; ++i) load(i / PARTS, i % PARTS);

  Operands present = {};
  for (u32 step = 0; step < ceil_div(a.k, BLOCK_K); ++step) {
    cp_async_wait<STAGES - 2>();
    __syncthreads();  // this stage has landed, and everyone has read the one before
#pragma unroll
    for (int i = 0; i < BLOCK_K / 16; ++i) {
      const Operands next = tile.read(stages[step % STAGES], 16 * i);
      if (i < PARTS) load(step + STAGES - 1, i);
      tile.add(present);
      present = next;
    }
  }
  tile.add(present);
  cp_async_wait<0>();
}
