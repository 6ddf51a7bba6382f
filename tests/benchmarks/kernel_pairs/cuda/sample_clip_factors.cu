// A warp finds the factor that clips one sample's FP16 gradient to a norm.
#include "lane_sums.cuh"
#include "packed.cuh"

extern "C" __global__ void sample_clip_factors(const __half* __restrict__ gradients, float* __restrict__ out,
                                               int parameters, float limit) {
    int sample = thread_in_grid() / 32, lane = threadIdx.x % 32;
    const __half* row = gradients + sample * parameters;
    float squares = 0;
#pragma unroll 1
    for (int i = lane; i < parameters / WIDTH; i += 32 * LOADS) {
        Packed<__half, WIDTH> values[LOADS];
#pragma unroll
        for (int load = 0; load < LOADS; ++load) values[load] = load_packed<WIDTH>(row, i + 32 * load);
#pragma unroll
        for (int n = 0; n < LOADS * WIDTH; ++n) {
            float value = values[n / WIDTH].at[n % WIDTH];
            squares += value * value;
        }
    }
    squares = sum_of_warp(squares);
    if (lane == 0) out[sample] = fminf(1, limit * rsqrtf(squares));
}
