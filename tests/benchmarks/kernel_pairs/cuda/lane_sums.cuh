// Sums over a warp and over a block, which every thread receives.
#pragma once

__device__ __forceinline__ float sum_of_warp(float x) {
#pragma unroll
    for (int step = 16; step; step /= 2) x += __shfl_xor_sync(~0u, x, step);
    return x;
}

__device__ __forceinline__ float sum_of_block(float x) {
    __shared__ float of_warps[32];
    int lane = threadIdx.x % 32;
    x = sum_of_warp(x);
    __syncthreads();
    if (lane == 0) of_warps[threadIdx.x / 32] = x;
    __syncthreads();
    return sum_of_warp(lane < blockDim.x / 32 ? of_warps[lane] : 0);
}
