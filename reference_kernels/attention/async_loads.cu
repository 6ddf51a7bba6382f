// The FlashAttention-2 design: the next tile of K and V is on its way while this one is used.
#include "warp_products.cuh"

struct Shared {
  Tile<QUERIES> queries;
  Tile<KEYS> keys[2], values[2];
};

extern "C" __global__ void __launch_bounds__(THREADS)
attention_async_loads(const bf16* q, const bf16* k, const bf16* v, bf16* out, int tokens, int causal) {
  Shared& shared = shared_memory<Shared>();
  const Rows rows = Rows::of_block(tokens, causal);
  const auto request = [&](int tile) {
    shared.keys[tile % 2].load_async(k + rows.key_offset(tile * KEYS), tokens - tile * KEYS);
    shared.values[tile % 2].load_async(v + rows.key_offset(tile * KEYS), tokens - tile * KEYS);
    cp_async_commit();
  };
  shared.queries.load_async(q + rows.offset(rows.first), tokens - rows.first);
  request(0);

  WarpAttention warp = {rows};
  for (int tile = 0; tile < rows.key_tiles(); ++tile) {
    cp_async_wait<0>();
    __syncthreads();  // this tile has landed, and every warp has left the one before
    if (tile + 1 < rows.key_tiles()) request(tile + 1);
    warp.attend(shared.queries, shared.keys[tile % 2], shared.values[tile % 2], tile);
  }
  warp.finish(out, shared.queries);
}
