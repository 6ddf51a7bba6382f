// One thread asks TMA for whole tiles, so the others compute no addresses and issue no copies.
#include "ring.cuh"
#include "warp_products.cuh"

struct Shared {
  Ring<QUERIES, 1> queries;
  Ring<KEYS, 2> keys, values;
};

extern "C" __global__ void __launch_bounds__(THREADS)
attention_tma(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
              const __grid_constant__ TensorMap v, bf16* out, int tokens, int causal) {
  Shared& shared = shared_memory<Shared>();
  const Rows rows = Rows::of_block(tokens, causal);
  const auto request = [&](int tile) {
    shared.keys.request(tile, k, rows.key_head(), tile * KEYS);
    shared.values.request(tile, v, rows.key_head(), tile * KEYS);
  };
  if (threadIdx.x == 0) {
    shared.queries.init(), shared.keys.init(), shared.values.init();
    shared.queries.request(0, q, rows.head, rows.first);
    request(0);
  }
  __syncthreads();

  Tile<QUERIES>& queries = shared.queries.wait(0);
  WarpAttention warp = {rows};
  for (int tile = 0; tile < rows.key_tiles(); ++tile) {
    if (threadIdx.x == 0 && tile + 1 < rows.key_tiles()) request(tile + 1);
    warp.attend(queries, shared.keys.wait(tile), shared.values.wait(tile), tile);
    __syncthreads();
  }
  warp.finish(out, queries);
}
