// Which queries a block has, which keys they may see, and where their results go.
//
// A warp works on slabs of 16 queries, held in the accumulator layout of mma.cuh: a lane has two rows, 8 apart,
// and four neighbouring lanes share them.
#pragma once
#include "../include/mma.cuh"
#include "tile.cuh"

#define MINUS_INFINITY __uint_as_float(0xff800000)

using Scores = float[KEYS / 8][4];       // 16 queries by KEYS keys
using Weights = u32[KEYS / 16][4];       // their exponentials in BF16, as an A operand
using Output = float[HEAD_SIZE / 8][4];  // 16 queries by HEAD_SIZE

// QUERIES consecutive queries of one head. Within a model, a GROUP of heads shares its keys and values, and
// the output is JOINED: [token][head][HEAD_SIZE], as the next linear layer reads it.
struct Rows {
  int head, first, tokens;
  bool causal;

  // With a causal mask later queries have more to do, so they start first.
  DEVICE static Rows of_block(int tokens, bool causal) {
    return {int(blockIdx.y), int(gridDim.x - 1 - blockIdx.x) * QUERIES, tokens, causal};
  }

  DEVICE int key_head() const { return head / GROUP; }

  DEVICE size_t offset(int token) const { return ((size_t)head * tokens + token) * HEAD_SIZE; }

  DEVICE size_t key_offset(int token) const { return ((size_t)key_head() * tokens + token) * HEAD_SIZE; }

  DEVICE size_t output_offset(int token) const {
    return JOINED ? ((size_t)token * gridDim.y + head) * HEAD_SIZE : offset(token);
  }

  // Tiles that are masked for all the queries that share them are never visited.
  DEVICE int key_tiles() const {
    constexpr u32 SHARING = CLUSTER * QUERIES;
    return ceil_div(causal ? min((first / SHARING + 1) * SHARING, tokens) : tokens, KEYS);
  }

  // Hides keys that lie past the end, or in a query's future. `slab` is a row within the block.
  DEVICE void mask(Scores& scores, int slab, int tile) const {
    const auto last_key = [&](int row) {
      return (causal ? min(first + row, tokens - 1) : tokens - 1) - tile * KEYS;
    };
    if (last_key(slab) >= KEYS - 1) return;
    const int lane = threadIdx.x % WARP;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int last = last_key(slab + lane / 4 + 8 * half) - lane % 4 * 2;
#pragma unroll
      for (int j = 0; j < KEYS / 8; ++j) {
        if (8 * j > last) scores[j][2 * half] = MINUS_INFINITY;
        if (8 * j + 1 > last) scores[j][2 * half + 1] = MINUS_INFINITY;
      }
    }
  }

  // A lane holds scattered pairs, so a slab passes through its rows of `staging` to leave as whole lines.
  DEVICE void store(bf16* out, const Output& output, int slab, Tile<QUERIES>& staging) const {
    const int lane = threadIdx.x % WARP;
    __syncwarp();
#pragma unroll
    for (int j = 0; j < HEAD_SIZE / 8; ++j) {
      u32* pair = reinterpret_cast<u32*>(staging.at(slab + lane / 4, 8 * j)) + lane % 4;
      pair[0] = pack_bf16(output[j][0], output[j][1]);
      pair[8 * PANEL / 2] = pack_bf16(output[j][2], output[j][3]);
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 16; i += 2) {
      const int row = slab + i + lane / 16, col = lane % 16 * CHUNK;
      const uint4 chunk = *reinterpret_cast<uint4*>(staging.at(row, col));
      if (first + row < tokens) *reinterpret_cast<uint4*>(out + output_offset(first + row) + col) = chunk;
    }
  }
};
