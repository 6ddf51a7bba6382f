// The gradient through dropout, through SiLU, or through both. A thread moves 16 bytes at a time.
#include "packed.cuh"

constexpr int WIDTH = 16 / sizeof(STORED);

__device__ __forceinline__ float silu_slope(float x) {
    float sigmoid = EXACT ? 1 / (1 + expf(-x)) : __fdividef(1, 1 + __expf(-x));
    return sigmoid * (1 + x * (1 - sigmoid));
}

extern "C" __global__ void silu_dropout_backward(const STORED* __restrict__ dy, const unsigned char* __restrict__ kept,
                                                 const STORED* __restrict__ x, STORED* __restrict__ dx, int count,
                                                 float scale) {
#pragma unroll 1
    for (int i = thread_in_grid(); i < count / WIDTH; i += gridDim.x * blockDim.x) {
        Packed<STORED, WIDTH> gradients = load_packed<WIDTH>(dy, i), inputs;
        Packed<unsigned char, WIDTH> mask;
        if (DROPOUT) mask = load_packed<WIDTH>(kept, i);
        if (SILU) inputs = load_packed<WIDTH>(x, i);
#pragma unroll
        for (int e = 0; e < WIDTH; ++e) {
            float gradient = gradients.at[e];
            if (DROPOUT) gradient *= mask.at[e] ? scale : 0;
            if (SILU) gradient *= silu_slope(inputs.at[e]);
            gradients.at[e] = gradient;
        }
        store_packed<WIDTH>(dx, i, gradients);
    }
}
