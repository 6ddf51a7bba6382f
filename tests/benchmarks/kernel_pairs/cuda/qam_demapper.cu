// The exact log-likelihood ratios of the six Gray-coded bits of each 64-QAM symbol.
#include "packed.cuh"

__device__ float exponential(float x) { return FAST ? __expf(x) : expf(x); }
__device__ float logarithm(float x) { return FAST ? __logf(x) : logf(x); }

__device__ float closeness(float received, int level, float sharpness) {
    float error = received - (2 * level - 7);
    return -sharpness * error * error;
}

__device__ __forceinline__ void credit(float (&sums)[3][2], int level, float likelihood) {
#pragma unroll
    for (int bit = 0; bit < 3; ++bit) sums[bit][(level ^ level >> 1) >> bit & 1] += likelihood;
}

extern "C" __global__ void qam_demapper(const float2* symbols, __half2* ratios, int count, float sharpness) {
    int index = thread_in_grid();
    float2 symbol = symbols[index];
    float real[3][2] = {}, imaginary[3][2] = {};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        float along_real = closeness(symbol.x, i, sharpness);
        if (SEPARABLE) {
            credit(real, i, exponential(along_real));
            credit(imaginary, i, exponential(closeness(symbol.y, i, sharpness)));
        } else {
#pragma unroll
            for (int q = 0; q < 8; ++q) {
                float likelihood = exponential(along_real + closeness(symbol.y, q, sharpness));
                credit(real, i, likelihood);
                credit(imaginary, q, likelihood);
            }
        }
    }
#pragma unroll
    for (int bit = 0; bit < 3; ++bit)
        ratios[bit * count + index] = __floats2half2_rn(
            logarithm(real[bit][0]) - logarithm(real[bit][1]),
            logarithm(imaginary[bit][0]) - logarithm(imaginary[bit][1]));
}
