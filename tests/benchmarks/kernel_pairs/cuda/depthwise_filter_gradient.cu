// One plane's part of the gradient of a 5 x 5 depthwise filter. A thread walks down a column.
#include "lane_sums.cuh"

constexpr int HEIGHT = 120, WIDTH = 128, SIZE = 5, TAPS = SIZE * SIZE, PITCH = WIDTH + SIZE - 1;

extern "C" __global__ void depthwise_filter_gradient(const float* __restrict__ padded, const float* __restrict__ dy,
                                                     float* __restrict__ out) {
    __shared__ float totals[TAPS];
    int t = threadIdx.x;
    if (t < TAPS) totals[t] = 0;
    __syncthreads();
    const float* inputs = padded + blockIdx.x * (HEIGHT + SIZE - 1) * PITCH + t;
    const float* gradients = dy + blockIdx.x * HEIGHT * WIDTH + t;
    float sums[TAPS] = {}, window[TAPS];
#pragma unroll
    for (int tap = SIZE; tap < TAPS; ++tap) window[tap] = inputs[(tap / SIZE - 1) * PITCH + tap % SIZE];
#pragma unroll(SLIDING ? SIZE : 1)
    for (int row = 0; row < HEIGHT; ++row, inputs += PITCH) {
        float gradient = gradients[row * WIDTH];
#pragma unroll
        for (int tap = 0; tap < TAPS; ++tap) {
            window[tap] = SLIDING && tap < TAPS - SIZE ? window[tap + SIZE] : inputs[tap / SIZE * PITCH + tap % SIZE];
            sums[tap] += gradient * window[tap];
        }
    }
#pragma unroll
    for (int tap = 0; tap < TAPS; ++tap) {
        float sum = BY_WARP ? sum_of_warp(sums[tap]) : sums[tap];
        if (!BY_WARP || t % 32 == 0) atomicAdd(&totals[tap], sum);
    }
    __syncthreads();
    if (t < TAPS) out[blockIdx.x * TAPS + t] = totals[t];
}
