// The 6 x 6 system of one point-to-plane ICP step with Huber weights: its upper triangle and right side.
#include "lane_sums.cuh"

constexpr int THREADS = 256, TERMS = 27;

extern "C" __global__ void __launch_bounds__(THREADS, 4) icp_normal_equations(
    const float4* sources, const float4* targets, const float4* normals, float* system, int count) {
    int thread = threadIdx.x;
    float sums[TERMS] = {};
#pragma unroll 1
    for (int i = blockIdx.x * THREADS + thread; i < count; i += gridDim.x * THREADS) {
        float4 p = sources[i], q = targets[i], n = normals[i];
        float error = n.x * (q.x - p.x) + n.y * (q.y - p.y) + n.z * (q.z - p.z);
        float row[7] = {
            p.y * n.z - p.z * n.y, p.z * n.x - p.x * n.z, p.x * n.y - p.y * n.x, n.x, n.y, n.z, error};
        float size = fmaxf(fabsf(error), 0.05f);
        float weight = p.w * q.w * n.w * (FAST_DIVISION ? __fdividef(0.05f, size) : 0.05f / size);
        int term = 0;
#pragma unroll
        for (int a = 0; a < 6; ++a)
#pragma unroll
            for (int b = a; b < 7; ++b) sums[term++] += weight * row[a] * row[b];
    }
    __shared__ float partial[THREADS];
    float total = 0;
    if (TREE) {
#pragma unroll
        for (int term = 0; term < TERMS; ++term) {
            partial[thread] = sums[term];
            __syncthreads();
            for (int step = THREADS / 2; step; step /= 2) {
                if (thread < step) partial[thread] += partial[thread + step];
                __syncthreads();
            }
            if (thread == term) total = partial[0];
            __syncthreads();
        }
    } else {
#pragma unroll
        for (int term = 0; term < TERMS; ++term) {
            float sum = sum_of_warp(sums[term]);
            if (thread % 32 == term) partial[thread] = sum;
        }
        __syncthreads();
        if (thread < TERMS)
            for (int warp = 0; warp < THREADS / 32; ++warp) total += partial[32 * warp + thread];
    }
    if (thread < TERMS) atomicAdd(&system[thread], total);
}
