// From async_loads.cu: the softmax keeps an earlier maximum until a weight grows too large. mma.sync shares
// its issue slots with the softmax, so each instruction that the softmax saves is one more for a product.
#include "warp_products.cuh"

struct Shared {
  Tile<QUERIES> queries;
  Tile<KEYS> keys[2], values[2];
};

struct LazyAttention : WarpAttention {
  DEVICE void attend(Tile<QUERIES>& queries, Tile<KEYS>& keys, Tile<KEYS>& values, int tile) {
    Scores scores[SLABS] = {};
    Weights weights[SLABS];
    add_scores(scores, queries, keys);
#pragma unroll
    for (int s = 0; s < SLABS; ++s) rows.mask(scores[s], slab_row(s), tile);
#pragma unroll
    for (int s = 0; s < SLABS; ++s) {
      if (tile > 0 && softmax[s].try_weigh_lazily(weights[s], scores[s])) continue;
      softmax[s].weigh(weights[s], scores[s]);
      softmax[s].rescale(output[s]);
    }
    add_values(output, weights, values);
  }
};

extern "C" __global__ void __launch_bounds__(THREADS)
attention_lazy_warps(const bf16* q, const bf16* k, const bf16* v, bf16* out, int tokens, int causal) {
  Shared& shared = shared_memory<Shared>();
  const Rows rows = Rows::of_block(tokens, causal);
  const auto request = [&](int tile) {
    shared.keys[tile % 2].load_async(k + rows.key_offset(tile * KEYS), tokens - tile * KEYS);
    shared.values[tile % 2].load_async(v + rows.key_offset(tile * KEYS), tokens - tile * KEYS);
    cp_async_commit();
  };
  shared.queries.load_async(q + rows.offset(rows.first), tokens - rows.first);
  request(0);

  LazyAttention warp = {{rows}};
  for (int tile = 0; tile < rows.key_tiles(); ++tile) {
    cp_async_wait<0>();
    __syncthreads();  // this tile has landed, and every warp has left the one before
    if (tile + 1 < rows.key_tiles()) request(tile + 1);
    warp.attend(shared.queries, shared.keys[tile % 2], shared.values[tile % 2], tile);
  }
  warp.finish(out, shared.queries);
}
