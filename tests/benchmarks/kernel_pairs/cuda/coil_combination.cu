// The root of the sum of squares of an MRI scan's coil images, each weighted by its noise.
#include "packed.cuh"

extern "C" __global__ void coil_combination(const __half2* images, const float* gains, float* out, int groups,
                                            int coils) {
    Packed<float, WIDTH> sums = {};
#pragma unroll 1
    for (int first = 0; first < coils; first += AHEAD) {
        Packed<unsigned, WIDTH> loaded[AHEAD];
#pragma unroll
        for (int c = 0; c < AHEAD; ++c)
            loaded[c] = load_packed<WIDTH>((const unsigned*)images, (first + c) * groups + thread_in_grid());
#pragma unroll
        for (int c = 0; c < AHEAD; ++c)
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) {
                float2 value = __half22float2(reinterpret_cast<__half2&>(loaded[c].at[i]));
                sums.at[i] += gains[first + c] * (value.x * value.x + value.y * value.y);
            }
    }
    for (int i = 0; i < WIDTH; ++i) sums.at[i] = sqrtf(sums.at[i]);
    store_packed(out, thread_in_grid(), sums);
}
