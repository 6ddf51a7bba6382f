// Moves lidar returns into the map's frame, and adds each to the sum and the count of its one-metre voxel.
#include "packed.cuh"

constexpr int SIDE = 128, LAYERS = 32;

__device__ float4 in_map(float4 point, float cosine, float sine) {
    float x = fmaf(cosine, point.x, -sine * point.y), y = fmaf(sine, point.x, cosine * point.y);
    return {x + SIDE / 2, y + SIDE / 2, point.z + LAYERS / 2, 1};
}

extern "C" __global__ void move_points(const float4* points, float4* moved, float cosine, float sine) {
    moved[thread_in_grid()] = in_map(points[thread_in_grid()], cosine, sine);
}

extern "C" __global__ void voxel_centroids(const float4* points, float* sums, float cosine, float sine) {
    float4 point = points[thread_in_grid()];
    if (FUSED) point = in_map(point, cosine, sine);
    int voxel = (int(point.z) * SIDE + int(point.y)) * SIDE + int(point.x);
    float terms[4] = {point.x, point.y, point.z, point.w};
    if (MERGE_RUNS) {
        int lane = threadIdx.x % 32, previous = __shfl_up_sync(~0u, voxel, 1);
        bool is_first = lane == 0 || voxel != previous;
        unsigned later_runs = __ballot_sync(~0u, is_first) >> lane >> 1;
        int left = later_runs ? __ffs(later_runs) : 32 - lane;
#pragma unroll
        for (int step = 1; step < 32; step *= 2)
#pragma unroll
            for (int i = 0; i < 3; ++i) {
                float other = __shfl_down_sync(~0u, terms[i], step);
                if (step < left) terms[i] += other;
            }
        if (!is_first) return;
        terms[3] = left;
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) atomicAdd(&sums[4 * voxel + i], terms[i]);
}
