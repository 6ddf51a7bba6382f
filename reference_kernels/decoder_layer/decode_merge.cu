// As decode_attention's merge.cu, but to BF16, which the output projection reads.
#include "../decode_attention/partial.cuh"
#include "../include/bf16.cuh"

extern "C" __global__ void layer_decode_merge(const Partial* parts, bf16* out, int count) {
  const Column merged = merge(parts + blockIdx.x * count, count, threadIdx.x);
  out[blockIdx.x * HEAD_SIZE + threadIdx.x].bits = pack_bf16(merged.sum / merged.weights, 0.0f);
}
