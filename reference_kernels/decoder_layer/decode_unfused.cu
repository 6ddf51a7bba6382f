// The same products as decode_fused.cu as two kernels, with decode_softmax.cu between them.
#include "cache_products.cuh"

// Rows are padded to whole batches.
DEVICE float* row_of(float* matrix, int head, int positions) {
  return matrix + (size_t)head * ceil_div(positions, BATCH) * BATCH;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    layer_decode_scores(const bf16* queries, const uint4* cache, float* matrix, int positions) {
  const Place place = {positions};
  float* row = row_of(matrix, place.head(place.query), positions);
  Keys keys(place, queries);
  keys.load(place, cache, place.start);
  for (int first = place.start; first < positions; first += place.stride) {
    Logits logits;
    keys.score(logits, place, first);
    keys.load(place, cache, first + place.stride);
#pragma unroll
    for (int i = 0; i < BATCH / 4; i += 2)
      if (place.query < GROUP)
        reinterpret_cast<float2&>(row[first + place.token(i)]) = {logits[i], logits[i + 1]};
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    layer_decode_values(float* matrix, const uint4* cache, Partial* parts, int positions) {
  const Place place = {positions};
  const float* row = row_of(matrix, place.head(place.query % GROUP), positions);
  Values values;
  for (int first = place.start; first < positions; first += place.stride) {
    values.load(place, cache, first);
    Logits weights;
#pragma unroll
    for (int i = 0; i < BATCH / 4; ++i) weights[i] = row[first + place.token(i)];
    values.add(weights);
  }
  values.store(place, parts, 0.0f);
}
