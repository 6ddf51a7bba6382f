// Adds a layer's output to the residual stream, and divides each row of the sum by its root mean square.
#include "lane_sums.cuh"
#include "packed.cuh"

using Halves = Packed<__half, WIDTH>;

__device__ Halves added(Halves a, Halves b) {
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) a.at[i] += b.at[i];
    return a;
}

extern "C" __global__ void add_residual(const Halves* layer, const Halves* residual, Halves* sum) {
    sum[thread_in_grid()] = added(layer[thread_in_grid()], residual[thread_in_grid()]);
}

extern "C" __global__ void rms_norm(const Halves* layer, const Halves* residual, Halves* sum,
                                    const Halves* gains, Halves* out, int hidden) {
    int groups = hidden / WIDTH, row = blockIdx.x * groups;
    float squares = 0;
    for (int group = threadIdx.x; group < groups; group += blockDim.x) {
        Halves x = FUSED ? added(layer[row + group], residual[row + group]) : sum[row + group];
        if (FUSED) sum[row + group] = x;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) squares += float(x.at[i]) * float(x.at[i]);
    }
    float mean = sum_of_block(squares) / hidden + 1e-6f;
    float scale = RSQRT ? rsqrtf(mean) : 1 / sqrtf(mean);
    for (int group = threadIdx.x; group < groups; group += blockDim.x) {
        Halves x = sum[row + group], gain = gains[group];
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) x.at[i] = float(x.at[i]) * scale * float(gain.at[i]);
        out[row + group] = x;
    }
}
