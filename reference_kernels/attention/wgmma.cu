// Warpgroups multiply with wgmma, which reads Q, K and V straight from shared memory and alone reaches the
// tensor cores' full rate.
#include "ring.cuh"
#include "warpgroup_products.cuh"

struct Shared {
  Ring<QUERIES, 1> queries;
  Ring<KEYS, 2> keys, values;
};

extern "C" __global__ void __launch_bounds__(THREADS)
attention_wgmma(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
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

  const int slab = warp_index() * 16;
  Tile<QUERIES>& queries = shared.queries.wait(0);
  Scores scores;
  Weights weights;
  Output output = {};
  OnlineSoftmax softmax;
  for (int tile = 0; tile < rows.key_tiles(); ++tile) {
    if (threadIdx.x == 0 && tile + 1 < rows.key_tiles()) request(tile + 1);
    start_scores(scores, queries, slab, shared.keys.wait(tile));
    finish(scores);
    rows.mask(scores, slab, tile);
    softmax.weigh(weights, scores);
    softmax.rescale(output);
    start_values(output, weights, shared.values.wait(tile));
    finish(output);
    __syncthreads();
  }
  softmax.normalize(output);
  rows.store(out, output, slab, queries);
}
