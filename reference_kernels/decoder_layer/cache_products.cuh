// Attention's two products for one new token, with mma.sync. The GROUP queries that share a head of the cache
// are the first rows of A. The cache goes from global memory straight into B's registers, 16 bytes at a time:
// a sum does not care in which order a lane holds the channels, so long as the queries follow it.
#pragma once
#include "../decode_attention/partial.cuh"
#include "../include/mma.cuh"

// E4M3 widens to FP16 in one instruction, so with that cache the products are in FP16.
constexpr int PER_LOAD = FP8 ? 16 : 8, ROW_LOADS = HEAD_SIZE / PER_LOAD;
constexpr int BATCH = 2 * PER_LOAD;  // tokens that a warp takes at once: the same bytes in either format
constexpr int WARPS = THREADS / WARP;

DEVICE u32 pack(float low, float high) {
#if FP8
  u32 pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return pack_bf16(low, high);
#endif
}

// A lane's channels 2 * pair and the next, of those in its loads.
DEVICE u32 pair_of(const uint4* loads, int pair) {
  const u32* words = reinterpret_cast<const u32*>(loads);
#if FP8
  u32 halves;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"((unsigned short)(words[pair / 2] >> pair % 2 * 16)));
  return halves;
#else
  return words[pair];
#endif
}

DEVICE void multiply(float (&d)[4], const u32 (&a)[4], u32 b_low, u32 b_high) {
#if FP8
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
#else
  mma_16x8x16(d, a, b_low, b_high);
#endif
}

// Of the lane's query. Element i belongs to token `Place::token(i)` of a batch.
using Logits = float[BATCH / 4];

// A block takes one part of the positions (gridDim.x) of one key head (gridDim.y) of a sequence (gridDim.z).
struct Place {
  const int positions;
  const int query = threadIdx.x % WARP / 4, quarter = threadIdx.x % 4;
  const int start = (blockIdx.x * WARPS + warp_index()) * BATCH, stride = gridDim.x * WARPS * BATCH;

  DEVICE int head(int query) const { return (blockIdx.z * gridDim.y + blockIdx.y) * GROUP + query; }

  DEVICE int token(int i) const { return i / 2 * 8 + 2 * quarter + i % 2; }

  // Past the end it repeats the last position, which is cheaper than a branch. Such tokens get no weight.
  DEVICE const uint4* row(const uint4* cache, bool of_values, int position) const {
    const size_t cached_head = (2 * blockIdx.z + of_values) * gridDim.y + blockIdx.y;
    return cache + cached_head * positions * ROW_LOADS + u32(min(position, positions - 1) * ROW_LOADS);
  }
};

// Four lanes share a key.
struct Keys {
  u32 query[HEAD_SIZE / 8];
  uint4 loads[BATCH / 8][ROW_LOADS / 4];

  DEVICE Keys(const Place& place, const bf16* queries) {
    const u32* pairs = reinterpret_cast<const u32*>(queries + place.head(place.query % GROUP) * HEAD_SIZE);
#pragma unroll
    for (int i = 0; i < HEAD_SIZE / 8; ++i) {
      const int channel = (2 * i / PER_LOAD * 4 + place.quarter) * PER_LOAD + 2 * i % PER_LOAD;
      const float2 pair = unpack_bf16(pairs[channel / 2]);
      query[i] = pack(pair.x, pair.y);
    }
  }

  DEVICE void load(const Place& place, const uint4* cache, int first) {
#pragma unroll
    for (int j = 0; j < BATCH / 8; ++j)
#pragma unroll
      for (int i = 0; i < ROW_LOADS / 4; ++i)
        loads[j][i] = __ldcs(place.row(cache, false, first + 8 * j + place.query) + 4 * i + place.quarter);
  }

  DEVICE void score(Logits& logits, const Place& place, int first) const {
#pragma unroll
    for (int j = 0; j < BATCH / 8; ++j) {
      float dots[4] = {};
#pragma unroll
      for (int i = 0; i < HEAD_SIZE / 8; i += 2)
        multiply(dots, {query[i], 0, query[i + 1], 0}, pair_of(loads[j], i), pair_of(loads[j], i + 1));
#pragma unroll
      for (int i = 2 * j; i < 2 * j + 2; ++i)
        logits[i] = first + place.token(i) < place.positions ? dots[i % 2] * LOGIT_SCALE : MINUS_INFINITY;
    }
  }
};

// Eight lanes share a value. Even channels are summed in A's upper rows and odd ones in its lower rows, which
// would otherwise be empty.
struct Values {
  uint4 loads[BATCH / 4][ROW_LOADS / 8];
  float sums[HEAD_SIZE / 16][4] = {};
  float total = 0.0f;  // of this lane's weights

  DEVICE void load(const Place& place, const uint4* cache, int first) {
#pragma unroll
    for (int t = 0; t < BATCH / 4; ++t)
#pragma unroll
      for (int i = 0; i < ROW_LOADS / 8; ++i)
        loads[t][i] = __ldcs(place.row(cache, true, first + place.token(t)) + 8 * i + place.query);
  }

  DEVICE void shrink(float factor) {
    total *= factor;
#pragma unroll
    for (int i = 0; i < HEAD_SIZE / 4; ++i) sums[i / 4][i % 4] *= factor;
  }

  DEVICE void add(const Logits& weights) {
#pragma unroll
    for (int t = 0; t < BATCH / 4; t += 4) {
      total += (weights[t] + weights[t + 1]) + (weights[t + 2] + weights[t + 3]);
      const u32 low = pack(weights[t], weights[t + 1]), high = pack(weights[t + 2], weights[t + 3]);
#pragma unroll
      for (int pair = 0; pair < HEAD_SIZE / 16; ++pair) {
        // B wants one channel of two tokens in a register, and memory has two channels of one.
        const auto both = [&](int token, int halves) {
          return __byte_perm(pair_of(loads[token], pair), pair_of(loads[token + 1], pair), halves);
        };
        multiply(sums[pair], {low, 0, high, 0}, both(t, 0x5410), both(t + 2, 0x5410));
        multiply(sums[pair], {0, low, 0, high}, both(t, 0x7632), both(t + 2, 0x7632));
      }
    }
  }

  // Merges the block's warps into one part for each query: parts[head][gridDim.x].
  DEVICE void store(const Place& place, Partial* parts, float largest) {
    __shared__ Partial warps[GROUP][WARPS];
    total += __shfl_xor_sync(~0u, total, 1);
    total += __shfl_xor_sync(~0u, total, 2);
    if (place.query < GROUP) {
      Partial& mine = warps[place.query][threadIdx.x / WARP];
      if (place.quarter == 0) mine.largest = largest, mine.weights = total;
#pragma unroll
      for (int pair = 0; pair < HEAD_SIZE / 16; ++pair)
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const int load = 2 * pair / PER_LOAD * 8 + 2 * place.quarter + i % 2;
          mine.sums[load * PER_LOAD + 2 * pair % PER_LOAD + i / 2] = sums[pair][i];
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < GROUP * HEAD_SIZE; i += THREADS) {
      const Column merged = merge(warps[i / HEAD_SIZE], WARPS, i % HEAD_SIZE);
      Partial& part = parts[place.head(i / HEAD_SIZE) * gridDim.x + blockIdx.x];
      if (i % HEAD_SIZE == 0) part.largest = merged.largest, part.weights = merged.weights;
      part.sums[i % HEAD_SIZE] = merged.sum;
    }
  }
};
