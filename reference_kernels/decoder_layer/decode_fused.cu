// Grouped-query attention for one new token, split as in decode_attention. Keys and values are each asked for
// again as soon as they have been used, so one or the other is always on its way.
#include "cache_products.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    layer_decode_fused(const bf16* queries, const uint4* cache, Partial* parts, int positions) {
  const Place place = {positions};
  Keys keys(place, queries);
  Values values;
  float largest = NO_LOGIT;

  keys.load(place, cache, place.start);
  values.load(place, cache, place.start);
  for (int first = place.start; first < positions; first += place.stride) {
    Logits logits;
    keys.score(logits, place, first);
    keys.load(place, cache, first + place.stride);

    const float previous = largest;
#pragma unroll
    for (const float logit : logits) largest = fmaxf(largest, logit);
    largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, 1));
    largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, 2));
#pragma unroll
    for (float& logit : logits) logit = exp2f(logit - largest);
    values.shrink(exp2f(previous - largest));
    values.add(logits);
    values.load(place, cache, first + place.stride);
  }
  values.store(place, parts, largest);
}
