// Finds which of 32 ranges holds each key, by binary search.
#include "packed.cuh"

__constant__ float constant_splitters[32];

extern "C" __global__ void partition(const float* keys, const float* splitters, LABEL* out) {
    __shared__ float staged[32];
    auto key = load_packed<WIDTH>(keys, thread_in_grid());
    if (!CONSTANT) {
        if (threadIdx.x < 32) staged[threadIdx.x] = splitters[threadIdx.x];
        __syncthreads();
    }
    Packed<LABEL, WIDTH> ranges;
    for (int i = 0; i < WIDTH; ++i) {
        int range = 0;
        for (int step = 16; step; step /= 2)
            range += key.at[i] >= (CONSTANT ? constant_splitters : staged)[range + step] ? step : 0;
        ranges.at[i] = range;
    }
    store_packed(out, thread_in_grid(), ranges);
}
