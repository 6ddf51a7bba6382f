// The tensor cores keep only about 14 bits of a sum of FP8 products. So they add up one stage, 128 of k,
// and the FP32 units add that to the total. While one warpgroup does this, the other has the tensor cores.
#pragma once
#include "../gemm_bf16/ring.cuh"
#include "fp8_products.cuh"

// Registers have room beside the totals for a stage's sums over only so many columns at once.
constexpr int STRIP = 128, STRIPS = BLOCK_N / STRIP;

// What a stage's sums are multiplied by, in each strip and in each of a lane's two rows.
struct Factors {
  float of[STRIPS][2];
};

struct PromotedTile : Fp8Tile {
  // Completes a tile of C. Whatever a warpgroup does between one product and its next, the other must cover
  // for. So it waits for the next stage, and calls next_factors(), while a product is under way.
  template <class NextFactors>
  DEVICE void multiply(Ring<CLUSTER>& ring, const Stage* stages, u32& turn, int steps,
                       NextFactors next_factors) {
    const u64 first_a = wgmma_descriptor(stages[0].a[warp / 4 * 64]);
    const u64 first_w = wgmma_descriptor(stages[0].w[0]);
#pragma unroll
    for (int i = 0; i < BLOCK_N / 2; ++i) sum[i / 4][i % 4] = 0.0f;
    ring.full[turn % STAGES].wait(turn / STAGES);
    for (int left = steps; left > 0; --left, ++turn) {
      const u32 stage = turn % STAGES * (sizeof(Stage) / 16);  // a descriptor counts in 16 bytes
      Factors factors;
#pragma unroll
      for (int strip = 0; strip < STRIPS; ++strip) {
        const u64 a = first_a + stage, w = first_w + stage + strip * STRIP * BLOCK_K / CHUNK;
        float part[STRIP / 8][4];
        wgmma_fence();
#pragma unroll
        for (int k = 0; k < BLOCK_K; k += 16) wgmma_fp8(part, a + k / CHUNK, w + k / CHUNK, k > 0);
        wgmma_commit();
        if (strip == 0) factors = next_factors(left == 1);
        if (strip == STRIPS - 1 && left > 1) ring.full[(turn + 1) % STAGES].wait((turn + 1) / STAGES);
        wgmma_wait<0>();
        pin_registers(part);
        if (strip == STRIPS - 1) ring.release(turn);
#pragma unroll
        for (int j = 0; j < STRIP / 8; ++j)
#pragma unroll
          for (int i = 0; i < 4; ++i) sum[strip * STRIP / 8 + j][i] += part[j][i] * factors.of[strip][i / 2];
      }
    }
  }
};
