// A shared-memory layout without bank conflicts or padding.
#pragma once
#include "bf16.cuh"

constexpr int CHUNK = 8;   // BF16 elements in 16 bytes: one vector access, or one row of an 8x8 matrix
constexpr int PANEL = 64;  // BF16 elements in 128 bytes: once across the banks

// The element offset of (row, col) in a BF16 tile whose rows are COLS wide. XOR moves each row's chunks
// so that one chunk of eight consecutive rows covers all the banks. With COLS = PANEL and a tile aligned
// to 1024 bytes, this is the layout that TMA and wgmma call the 128-byte swizzle.
template <int COLS>
DEVICE int swizzled(int row, int col) {
  static_assert(COLS % PANEL == 0, "rows must span all the banks");
  return row * COLS + (col ^ (row % 8 * CHUNK));
}
