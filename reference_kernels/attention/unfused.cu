// The baseline: scores, softmax and values as three kernels, with a tokens x tokens matrix for each head in
// global memory. It has the tensor-core products, the tiles and the precision of the fused kernel, and skips
// the same masked tiles, so that fusion is the only difference.
#include "../include/block_reduce.cuh"
#include "warp_products.cuh"

// The matrix is padded to whole tiles. Softmax writes a row's BF16 weights over the start of its FP32 scores.
DEVICE float* matrix_row(float* matrix, int head, int row, int tokens) {
  const size_t side = ceil_div(tokens, QUERIES) * QUERIES;
  return matrix + (head * side + row) * side;
}

// One of a lane's two rows. Neighbouring lanes trade pairs, so that each stores 16 bytes at once.
DEVICE void store_scores(float* row, const Scores& scores, int half) {
  const bool odd = threadIdx.x % 2;
  float4* to = reinterpret_cast<float4*>(row) + 2 * odd + threadIdx.x / 2 % 2;
#pragma unroll
  for (int j = 0; j < KEYS / 8; j += 2) {
    const float *left = &scores[j][2 * half], *right = &scores[j + 1][2 * half];
    const float x = __shfl_xor_sync(~0u, odd ? left[0] : right[0], 1);
    const float y = __shfl_xor_sync(~0u, odd ? left[1] : right[1], 1);
    to[2 * j] = odd ? float4{x, y, right[0], right[1]} : float4{left[0], left[1], x, y};
  }
}

struct ScoresShared {
  Tile<QUERIES> queries;
  Tile<KEYS> keys;
};

extern "C" __global__ void __launch_bounds__(THREADS)
attention_scores(const bf16* q, const bf16* k, float* matrix, int tokens, int causal) {
  ScoresShared& shared = shared_memory<ScoresShared>();
  const Rows rows = Rows::of_block(tokens, causal);
  const int lane = threadIdx.x % WARP;
  shared.queries.load(q + rows.offset(rows.first), tokens - rows.first);

  for (int tile = 0; tile < rows.key_tiles(); ++tile) {
    shared.keys.load(k + rows.key_offset(tile * KEYS), tokens - tile * KEYS);
    __syncthreads();
    Scores scores[SLABS] = {};
    add_scores(scores, shared.queries, shared.keys);
#pragma unroll
    for (int s = 0; s < SLABS; ++s) {
      rows.mask(scores[s], slab_row(s), tile);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        float* row = matrix_row(matrix, rows.head, rows.first + slab_row(s) + lane / 4 + 8 * half, tokens);
        store_scores(row + tile * KEYS, scores[s], half);
      }
    }
    __syncthreads();
  }
}

// A block for each row, which it keeps in shared memory so as to read it once.
extern "C" __global__ void __launch_bounds__(THREADS) attention_softmax(float* matrix, int tokens, int causal) {
  extern __shared__ float4 kept[];
  const Rows rows = {int(blockIdx.y), int(blockIdx.x) / QUERIES * QUERIES, tokens, causal != 0};
  float* row = matrix_row(matrix, rows.head, blockIdx.x, tokens);
  const int vectors = rows.key_tiles() * KEYS / 4;
  for (int i = threadIdx.x; i < vectors; i += THREADS) cp_async(&kept[i], row + 4 * i);
  cp_async_commit();
  cp_async_wait<0>();

  float largest = MINUS_INFINITY;
  for (int i = threadIdx.x; i < vectors; i += THREADS)
    largest = fmaxf(largest, fmaxf(fmaxf(kept[i].x, kept[i].y), fmaxf(kept[i].z, kept[i].w)));
  largest = across_block(largest, [](float a, float b) { return fmaxf(a, b); });

  const auto weight = [&](float score) { return fast_exp2((score - largest) * LOGIT_SCALE); };
  float sum = 0.0f;
  for (int i = threadIdx.x; i < vectors; i += THREADS) {
    const float4 w = kept[i] = {weight(kept[i].x), weight(kept[i].y), weight(kept[i].z), weight(kept[i].w)};
    sum += (w.x + w.y) + (w.z + w.w);
  }
  const float inverse = 1.0f / across_block(sum, [](float a, float b) { return a + b; });

  for (int i = threadIdx.x; i < vectors; i += THREADS) {
    const float4 w = kept[i];
    reinterpret_cast<uint2*>(row)[i] = {pack_bf16(w.x * inverse, w.y * inverse),
                                        pack_bf16(w.z * inverse, w.w * inverse)};
  }
}

union ValuesShared {
  struct {
    Tile<QUERIES, KEYS> weights;
    Tile<KEYS> values;
  } in;
  Tile<QUERIES> staging;
};

extern "C" __global__ void __launch_bounds__(THREADS)
attention_values(float* matrix, const bf16* v, bf16* out, int tokens, int causal) {
  ValuesShared& shared = shared_memory<ValuesShared>();
  const Rows rows = Rows::of_block(tokens, causal);
  const bf16* first_row = reinterpret_cast<bf16*>(matrix_row(matrix, rows.head, rows.first, tokens));
  const int pitch = 2 * gridDim.x * QUERIES;

  Output output[SLABS] = {};
  for (int tile = 0; tile < rows.key_tiles(); ++tile) {
    shared.in.weights.load(first_row + tile * KEYS, tokens - rows.first, pitch);
    shared.in.values.load(v + rows.key_offset(tile * KEYS), tokens - tile * KEYS);
    __syncthreads();
    Weights weights[SLABS];
#pragma unroll
    for (int s = 0; s < SLABS; ++s)
#pragma unroll
      for (int key = 0; key < KEYS; key += 16) load_fragment(weights[s][key / 16], shared.in.weights, s, key);
    add_values(output, weights, shared.in.values);
    __syncthreads();
  }
#pragma unroll
  for (int s = 0; s < SLABS; ++s) rows.store(out, output[s], slab_row(s), shared.staging);
}
