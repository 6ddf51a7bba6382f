// The maximum intensity projection of a confocal stack, after each plane's background is taken off.
#include "packed.cuh"

using Pixels = Packed<unsigned char, WIDTH>;

extern "C" __global__ void subtract_background(const uint4* stack, const int* backgrounds, uint4* cleaned) {
    int index = blockIdx.y * gridDim.x * blockDim.x + thread_in_grid();
    unsigned level = backgrounds[blockIdx.y] * 0x01010101u;
    uint4 raw = stack[index];
    cleaned[index] = {__vsubus4(raw.x, level), __vsubus4(raw.y, level), __vsubus4(raw.z, level),
                      __vsubus4(raw.w, level)};
}

extern "C" __global__ void brightest_projection(const Pixels* stack, const int* backgrounds,
                                                Pixels* projection, int planes, int pitch) {
    int group = thread_in_grid(), brightest[WIDTH] = {};
#pragma unroll 1
    for (int first = 0; first < planes; first += BATCH) {
        Pixels batch[BATCH];
        int levels[BATCH];
#pragma unroll
        for (int z = 0; z < BATCH; ++z) {
            int plane = DOWNWARD ? planes - 1 - first - z : first + z;
            batch[z] = stack[plane * pitch + group];
            levels[z] = SUBTRACT ? backgrounds[plane] : 0;
        }
#pragma unroll
        for (int z = 0; z < BATCH; ++z)
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) brightest[i] = max(brightest[i], batch[z].at[i] - levels[z]);
    }
    Pixels result;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) result.at[i] = brightest[i];
    projection[group] = result;
}
