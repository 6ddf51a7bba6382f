// The mean distance between two points of a group: the within-sample term of the energy statistic.
#include "lane_sums.cuh"

constexpr int POINTS = 1024;

__device__ __forceinline__ float distance(float2 a, float2 b) {
    float dx = a.x - b.x, dy = a.y - b.y, square = dx * dx + dy * dy;
    if (!FAST) return sqrtf(square);
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(square));
    return square;
}

extern "C" __global__ void __launch_bounds__(POINTS)
    energy_dispersion(const float2* __restrict__ points, float* __restrict__ out, int groups) {
    __shared__ float2 ring[2 * POINTS];
    int t = threadIdx.x;
    for (int group = blockIdx.x; group < groups; group += gridDim.x) {
        float2 own = ring[t] = ring[POINTS + t] = points[group * POINTS + t];
        __syncthreads();
        float sum = 0;
#pragma unroll 8
        for (int ahead = 1; ahead < (SYMMETRIC ? POINTS / 2 : POINTS); ++ahead) sum += distance(own, ring[t + ahead]);
        if (SYMMETRIC) sum = 2 * sum + distance(own, ring[t + POINTS / 2]);
        sum = sum_of_block(sum);
        if (t == 0) out[group] = sum / (POINTS * POINTS);
    }
}
