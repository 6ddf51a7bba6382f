// The tensor cores keep only about 14 bits of a sum of FP8 products. So they add up one stage, 128 of k,
// and the FP32 units add that to the total. While one warpgroup does this, the other has the tensor cores.
#pragma once
#include "../gemm_bf16/ring.cuh"
#include "../include/mma.cuh"
#include "fp8_products.cuh"

// Registers have room beside the totals for a stage's sums over only so many columns at once.
constexpr int STRIP = 128, STRIPS = BLOCK_N / STRIP;

struct PromotedTile : Fp8Tile {
  DEVICE PromotedTile() {
#pragma unroll
    for (int i = 0; i < BLOCK_N / 2; ++i) sum[i / 4][i % 4] = 0.0f;
  }

  // factor(strip, half) multiplies a strip's sums in the upper or lower of this lane's two rows.
  template <class Factor>
  DEVICE void consume(Ring<CLUSTER>& ring, const Stage* stages, u32 turn, Factor factor) {
    const Stage& stage = stages[turn % STAGES];
    ring.full[turn % STAGES].wait(turn / STAGES);
#if A_IN_REGISTERS
    const int lane = threadIdx.x % WARP;
    u32 a[BLOCK_K / 16][4];  // read once for all the strips
#pragma unroll
    for (int k = 0; k < BLOCK_K; k += 16)
      ldmatrix(a[k / 16], stage.a[16 * warp] + swizzled<PANEL>(lane % 16, k + lane / 16 * 8));
#else
    const u64 a = wgmma_descriptor(stage.a[warp / 4 * 64]);
#endif
#pragma unroll
    for (int strip = 0; strip < STRIPS; ++strip) {
      const u64 w = wgmma_descriptor(stage.w[strip * STRIP]);
      float part[STRIP / 8][4];
      wgmma_fence();
#pragma unroll
#if A_IN_REGISTERS
      for (int k = 0; k < BLOCK_K; k += 16) wgmma_fp8(part, a[k / 16], w + k / CHUNK, k > 0);
#else
      for (int k = 0; k < BLOCK_K; k += 16) wgmma_fp8(part, a + k / CHUNK, w + k / CHUNK, k > 0);
#endif
      wgmma_commit();
      wgmma_wait<0>();
      pin_registers(part);
      if (strip == STRIPS - 1) ring.release(turn);
#pragma unroll
      for (int j = 0; j < STRIP / 8; ++j)
#pragma unroll
        for (int i = 0; i < 4; ++i) sum[strip * STRIP / 8 + j][i] += part[j][i] * factor(strip, i / 2);
    }
  }
};
