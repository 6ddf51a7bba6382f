// The ring of stages between one producer thread and the multiplying warps. Each side counts the stages
// that it has used: its `turn`. Neither waits for anything but the stage that it needs next.
#pragma once
#include "warpgroup_tile.cuh"

// The producer is one thread of the warp that follows the multiplying warps.
constexpr int THREADS = (MULTIPLYING_WARPS + 1) * WARP;

DEVICE bool is_producer() { return warp_index() == MULTIPLYING_WARPS && elect_one(); }

// BLOCKS is the size of the cluster. Its blocks write to each other's stages, so all must release each.
template <int BLOCKS = 1>
struct Ring {
  Mbarrier full[STAGES], empty[STAGES];

  // By every thread, before a barrier.
  DEVICE void init() {
    if (warp_index() == 0 && elect_one())
      for (int slot = 0; slot < STAGES; ++slot) {
        full[slot].init(1);
        empty[slot].init(MULTIPLYING_WARPS / 4 * BLOCKS);
      }
    mbarrier_init_fence();
  }

  // Waits until this turn's stage is free, and returns the barrier that its loads must report to.
  DEVICE Mbarrier& acquire(u32 turn) {
    empty[turn % STAGES].wait(turn / STAGES - 1);
    full[turn % STAGES].arrive_expecting(sizeof(Stage));
    return full[turn % STAGES];
  }

  // A block must outlive the releases that its neighbours send it.
  DEVICE void drain(u32 turn) {
    for (u32 last = turn + STAGES; turn < last; ++turn) empty[turn % STAGES].wait(turn / STAGES - 1);
  }

  // A product finishes for its whole warpgroup, so one thread can speak for it to each block.
  DEVICE void release(u32 turn) {
    const int rank = threadIdx.x % WARPGROUP;
    if (rank >= BLOCKS) return;
    if constexpr (BLOCKS == 1)
      empty[turn % STAGES].arrive();
    else
      empty[turn % STAGES].arrive_in(rank);
  }

  // Queues a stage's product before the last has finished, so that the tensor cores never run dry.
  template <class Tile>
  DEVICE void consume(Tile& tile, const Stage* stages, u32& turn, int step) {
    full[turn % STAGES].wait(turn / STAGES);
    tile.start_product(stages[turn % STAGES], step);
    wgmma_wait<1>();
    if (step > 0) release(turn - 1);
    ++turn;
  }

  // Completes a tile of C, of which `done` steps have been consumed.
  template <class Tile>
  DEVICE void multiply(Tile& tile, const Stage* stages, u32& turn, int steps, int done = 0) {
    for (int step = done; step < steps; ++step) consume(tile, stages, turn, step);
    tile.finish_products();
    release(turn - 1);
  }
};
