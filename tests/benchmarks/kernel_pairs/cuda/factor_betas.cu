// A warp regresses one asset's returns on one standardised factor.
#include "lane_sums.cuh"
#include "packed.cuh"

constexpr int DAYS = 2048, FACTORS = 4, WARPS = 8;

template <int WIDTH>
__device__ __forceinline__ float lane_dot(const float* returns, const float* factor) {
    constexpr int TURNS = DAYS / (32 * WIDTH);
    int lane = threadIdx.x % 32;
    float sum = 0;
#pragma unroll 4
    for (int turn = 0; turn < TURNS; ++turn) {
        int i = CHUNKED ? lane * TURNS + turn : turn * 32 + lane;
        auto a = load_packed<WIDTH>(returns, i), b = load_packed<WIDTH>(factor, i);
#pragma unroll
        for (int e = 0; e < WIDTH; ++e) sum += a.at[e] * b.at[e];
    }
    return sum;
}

extern "C" __global__ void factor_betas(const float* __restrict__ returns, const float* __restrict__ factors,
                                        float* __restrict__ out, int pitch) {
    int groups = gridDim.x / FACTORS, factor = FACTOR_FIRST ? blockIdx.x % FACTORS : blockIdx.x / groups;
    int asset = (FACTOR_FIRST ? blockIdx.x / FACTORS : blockIdx.x % groups) * WARPS + threadIdx.x / 32;
    const float *own = returns + asset * pitch, *common = factors + factor * DAYS;
    float sum = sum_of_warp(pitch % 4 == 0 ? lane_dot<4>(own, common) : lane_dot<1>(own, common));
    if (threadIdx.x % 32 == 0) out[asset * FACTORS + factor] = sum / DAYS;
}
