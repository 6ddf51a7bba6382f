// A dot product by a grid-stride loop. Each block adds its part to the total.
#include "lane_sums.cuh"
#include "packed.cuh"

extern "C" __global__ void strided_dot(const float* left, const float* right, float* total, int groups) {
    int stride = gridDim.x * blockDim.x;
    float sum = 0;
#pragma unroll 1
    for (int group = thread_in_grid(); group < groups; group += UNROLL * stride) {
        Packed<float, WIDTH> a[UNROLL], b[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            a[u] = load_packed<WIDTH>(left, group + u * stride);
            b[u] = load_packed<WIDTH>(right, group + u * stride);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; ++u)
            for (int i = 0; i < WIDTH; ++i) sum += a[u].at[i] * b[u].at[i];
    }
    sum = sum_of_block(sum);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}
