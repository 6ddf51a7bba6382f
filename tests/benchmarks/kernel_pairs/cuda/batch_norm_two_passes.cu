// The input gradient of batch norm. A block sums over its channel, and then passes over it again.
#include "lane_sums.cuh"
#include "packed.cuh"

constexpr int THREADS = 1024, TURNS = 16, VALUES = 4 * THREADS * TURNS;

extern "C" __global__ void __launch_bounds__(THREADS)
    batch_norm_two_passes(const float* __restrict__ x, const float* __restrict__ dy, const float* __restrict__ means,
                          const float* __restrict__ deviations, float4* __restrict__ dx) {
    float mean = means[blockIdx.x], inverse = 1 / deviations[blockIdx.x];
    auto quad = [&](int turn) {
        return blockIdx.x * THREADS * TURNS + (CHUNKED ? threadIdx.x * TURNS + turn : turn * THREADS + threadIdx.x);
    };
    SUM sum = 0, dot = 0;
#pragma unroll 4
    for (int turn = 0; turn < TURNS; ++turn) {
        auto inputs = load_packed<4>(x, quad(turn)), gradients = load_packed<4>(dy, quad(turn));
#pragma unroll
        for (int e = 0; e < 4; ++e) sum += gradients.at[e], dot += gradients.at[e] * (inputs.at[e] - mean);
    }
    float shift = sum_of_block(sum) / VALUES, slope = sum_of_block(dot) / VALUES * inverse * inverse;
#pragma unroll 4
    for (int turn = 0; turn < TURNS; ++turn) {
        int i = quad(BACKWARDS ? TURNS - 1 - turn : turn);
        auto inputs = load_packed<4>(x, i), gradients = load_packed<4>(dy, i);
        auto result = [&](int e) {
            return (gradients.at[e] - shift - slope * (inputs.at[e] - mean)) * inverse;
        };
        dx[i] = make_float4(result(0), result(1), result(2), result(3));
    }
}
