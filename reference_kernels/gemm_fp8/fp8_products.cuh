// wgmma on E4M3. One product takes 32 of k in the time that BF16 takes for 16, from the same 32 bytes. So
// the BF16 kernels' stages, loads and descriptors serve as they are, with k counted in pairs.
#pragma once
#include "../gemm_bf16/warpgroup_tile.cuh"

// As DEFINE_WGMMA, for descriptors of operands that are both K-major.
#define DEFINE_WGMMA_FP8(N, A, B, ACCUMULATE)                                                        \
  DEVICE void wgmma_fp8(float (&d)[N / 8][4], u64 a, u64 b, bool accumulate) {                       \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %" #ACCUMULATE ", 0;"                               \
                 "wgmma.mma_async.sync.aligned.m64n" #N "k32.f32.e4m3.e4m3 {" WGMMA_SLOTS_##N "}, %" \
                 #A ", %" #B ", p, 1, 1; }"                                                          \
                 : WGMMA_D_##N(0)                                                                    \
                 : "l"(a), "l"(b), "r"(u32(accumulate)));                                            \
  }

DEFINE_WGMMA_FP8(128, 64, 65, 66)
DEFINE_WGMMA_FP8(256, 128, 129, 130)

struct Fp8Tile : WarpgroupTile {
  DEVICE void start_product(const Stage& stage, int step) {
    const u64 a = wgmma_descriptor(stage.a[warp / 4 * 64]), w = wgmma_descriptor(stage.w[0]);
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < BLOCK_K; k += 16) wgmma_fp8(sum, a + k / CHUNK, w + k / CHUNK, step > 0 || k > 0);
    wgmma_commit();
  }

  DEVICE void scale(float factor) {
#pragma unroll
    for (int i = 0; i < BLOCK_N / 2; ++i) sum[i / 4][i % 4] *= factor;
  }
};
