// Four tokens times 4-bit weights. A warp has ROWS features. Nibbles j and j + 4 are neighbouring weights.
#include "packed.cuh"

constexpr int TOKENS = 4, WORDS = 512;

__device__ half2 dequantize(unsigned word, int j) {
    if (!SPLICE) return __halves2half2(__int2half_rn(int(word >> 4 * j & 15) - 8),
                                       __int2half_rn(int(word >> 4 * j + 16 & 15) - 8));
    unsigned plus_1024 = word >> 4 * j & 0x000f000f | 0x64006400;
    return __hsub2(reinterpret_cast<half2&>(plus_1024), __float2half2_rn(1032));
}

extern "C" __global__ void int4_decode(const uint4* __restrict__ x, const unsigned* __restrict__ weights,
                                       const float* __restrict__ scales, float* out) {
    int lane = threadIdx.x % 32, first = thread_in_grid() / 32 * ROWS;
    half2 sums[ROWS][TOKENS] = {};
#pragma unroll 4
    for (int pass = 0; pass < WORDS / 32; ++pass) {
        int k = 32 * pass + lane;
        uint4 inputs[TOKENS];
#pragma unroll
        for (int t = 0; t < TOKENS; ++t) inputs[t] = x[t * WORDS + k];
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
            unsigned word = weights[(first + r) * WORDS + k];
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                half2 two = dequantize(word, j);
#pragma unroll
                for (int t = 0; t < TOKENS; ++t) sums[r][t] = __hfma2(two, ((half2*)&inputs[t])[j], sums[r][t]);
            }
        }
    }
#pragma unroll
    for (int r = 0; r < ROWS; ++r)
#pragma unroll
        for (int t = 0; t < TOKENS; ++t) {
            float sum = __low2float(sums[r][t]) + __high2float(sums[r][t]);
            for (int reach = 16; reach; reach /= 2) sum += __shfl_xor_sync(~0u, sum, reach);
            if (lane == 0) out[(first + r) * TOKENS + t] = sum * scales[first + r];
        }
}
