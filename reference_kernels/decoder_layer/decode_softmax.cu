// Turns a head's logits into weights, in place, with a block for each head. The merge divides by their sum.
#include "../decode_attention/partial.cuh"
#include "../include/block_reduce.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) layer_decode_softmax(float4* matrix, int vectors) {
  float4* row = matrix + (size_t)blockIdx.x * vectors;
  float largest = NO_LOGIT;
  for (int i = threadIdx.x; i < vectors; i += THREADS)
    largest = fmaxf(largest, fmaxf(fmaxf(row[i].x, row[i].y), fmaxf(row[i].z, row[i].w)));
  largest = across_block(largest, [](float a, float b) { return fmaxf(a, b); });
  const auto weight = [&](float logit) { return exp2f(logit - largest); };
  for (int i = threadIdx.x; i < vectors; i += THREADS)
    row[i] = {weight(row[i].x), weight(row[i].y), weight(row[i].z), weight(row[i].w)};
}
