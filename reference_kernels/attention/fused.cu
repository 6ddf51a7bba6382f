// One kernel. An online softmax lets each tile of scores be used as soon as it is made, so the tokens x tokens
// matrix never exists.
#include "warp_products.cuh"

struct Shared {
  Tile<QUERIES> queries;
  Tile<KEYS> keys, values;
};

extern "C" __global__ void __launch_bounds__(THREADS)
attention_fused(const bf16* q, const bf16* k, const bf16* v, bf16* out, int tokens, int causal) {
  Shared& shared = shared_memory<Shared>();
  const Rows rows = Rows::of_block(tokens, causal);
  shared.queries.load(q + rows.offset(rows.first), tokens - rows.first);

  WarpAttention warp = {rows};
  for (int tile = 0; tile < rows.key_tiles(); ++tile) {
    shared.keys.load(k + rows.key_offset(tile * KEYS), tokens - tile * KEYS);
    shared.values.load(v + rows.key_offset(tile * KEYS), tokens - tile * KEYS);
    __syncthreads();
    warp.attend(shared.queries, shared.keys, shared.values, tile);
    __syncthreads();
  }
  warp.finish(out, shared.queries);
}
