// Expands weights of four bits to halves: one of 16 levels, times the scale of a group of 64.
#include "packed.cuh"

constexpr int THREADS = 256, WORDS = 4;
__constant__ float constant_levels[16];

extern "C" __global__ void nf4_dequantize(const unsigned* codes, const float* scales, const float* levels,
                                          __half* out) {
    __shared__ float shared_levels[16];
    int first = blockIdx.x * THREADS * WORDS + threadIdx.x * (STRIPED ? 1 : WORDS);
    int stride = STRIPED ? THREADS : 1;
    unsigned words[WORDS];
    float scale[WORDS];
#pragma unroll
    for (int w = 0; w < WORDS; ++w) {
        words[w] = codes[first + w * stride];
        scale[w] = scales[(first + w * stride) / 8];
    }
    if (!CONSTANT) {
        if (threadIdx.x < 16) shared_levels[threadIdx.x] = levels[threadIdx.x];
        __syncthreads();
    }
#pragma unroll
    for (int w = 0; w < WORDS; ++w) {
        Packed<__half, 8> weights;
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            int code = words[w] >> 4 * i & 15;
            weights.at[i] = scale[w] * (CONSTANT ? constant_levels[code] : shared_levels[code]);
        }
        store_packed(out, first + w * stride, weights);
    }
}
