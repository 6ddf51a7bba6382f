// A 3 x 3 convolution from 8 bands to 16 planes, with ReLU. A thread computes FILTERS planes of one pixel.
#include "packed.cuh"

constexpr int BANDS = 8, PLANES = 16, ROWS = 512, COLUMNS = 1024, PITCH = COLUMNS + 32;

extern "C" __global__ void stem_convolution(const float* __restrict__ image, const float* __restrict__ weights,
                                            float* __restrict__ out) {
    int x = thread_in_grid(), y = blockIdx.y, first = blockIdx.z * FILTERS;
    float sums[FILTERS] = {};
#pragma unroll 1
    for (int band = 0; band < BANDS; ++band)
#pragma unroll
        for (int tap = 0; tap < 9; ++tap) {
            int pixel = (y + tap / 3) * PITCH + x + tap % 3;
            float value = image[PLANAR ? band * (ROWS + 2) * PITCH + pixel : pixel * BANDS + band];
#pragma unroll
            for (int f = 0; f < FILTERS / WIDTH; ++f) {
                auto some = load_packed<WIDTH>(weights + (band * 9 + tap) * PLANES + first, f);
#pragma unroll
                for (int i = 0; i < WIDTH; ++i) sums[f * WIDTH + i] += value * some.at[i];
            }
        }
#pragma unroll
    for (int f = 0; f < FILTERS; ++f) out[((first + f) * ROWS + y) * COLUMNS + x] = fmaxf(sums[f], 0);
}
