// The 64 x 64 joint histogram of two 12-bit scans, as registration by mutual information needs.
#include "packed.cuh"

constexpr int BINS = 64 * 64;

extern "C" __global__ void joint_histogram(const short* fixed, const short* moving, int* counts, int voxels) {
    __shared__ int own[BINS];
    if (PRIVATE) {
        for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) own[bin] = 0;
        __syncthreads();
    }
    for (int i = thread_in_grid(); i < voxels / WIDTH; i += gridDim.x * blockDim.x) {
        auto a = load_packed<WIDTH>(fixed, i), b = load_packed<WIDTH>(moving, i);
        for (int j = 0; j < WIDTH; ++j) atomicAdd((PRIVATE ? own : counts) + (a.at[j] >> 6) * 64 + (b.at[j] >> 6), 1);
    }
    if (PRIVATE) {
        __syncthreads();
        for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) atomicAdd(counts + bin, own[bin]);
    }
}
