// The fast way out: a warp passes its 16 rows of C through shared memory to TMA, a panel at a time.
#pragma once
#include "../include/mma.cuh"
#include "warpgroup_tile.cuh"

constexpr int PANELS = BLOCK_N / PANEL;

struct Outbox {
  using Buffers = bf16[2][16 * PANEL];  // a warp fills one while TMA reads the other

  const TensorMap& c;
  Buffers& buffers;
  u32 fragments[PANELS][PANEL / 16][4];
  int row = -1, col = 0;  // where they belong; nowhere at first
  u32 sent = 0;

  DEVICE Outbox(const TensorMap& c, void* shared)
      : c(c), buffers(static_cast<Buffers*>(shared)[warp_index()]) {}

  // Rounds the sums to BF16, after which the tile is free to start again.
  DEVICE void take(const WarpgroupTile& tile, int row0, int col0) {
    row = row0 + 16 * tile.warp, col = col0;
#pragma unroll
    for (int j = 0; j < BLOCK_N / 16; ++j)
      pack_fragment(fragments[j / 4][j % 4], tile.sum[2 * j], tile.sum[2 * j + 1]);
  }

  DEVICE void send(int panel) {
    if (row < 0) return;
    const int lane = threadIdx.x % WARP;
    bf16* buffer = buffers[sent++ % 2];
    tma_store_wait<1>();
    __syncwarp();
#pragma unroll
    for (int j = 0; j < PANEL / 16; ++j)
      stmatrix(buffer + swizzled<PANEL>(lane % 16, 16 * j + lane / 16 * 8), fragments[panel][j]);
    async_proxy_fence();
    __syncwarp();
    if (elect_one()) {
      tma_store(c, buffer, row, col + panel * PANEL);
      tma_store_commit();
    }
  }

  DEVICE void send_all() {
#pragma unroll
    for (int panel = 0; panel < PANELS; ++panel) send(panel);
  }
};
