// dv = weights.T @ dout for causal attention, with a thread for each element.
#include "block_products.cuh"

constexpr int TOKENS = 512, WIDTH = 64, SIDE = 32;

extern "C" __global__ void __launch_bounds__(SIDE * SIDE, 2)
    attention_value_gradient(const float* __restrict__ weights, const float* __restrict__ dout,
                             float* __restrict__ dv) {
    int tx = threadIdx.x, ty = threadIdx.y, head = blockIdx.y, left = blockIdx.x * SIDE, top = blockIdx.z * SIDE;
    int first = SKIP_MASKED ? top : 0;
    weights += (head * TOKENS + first) * TOKENS + top;
    dout += (head * TOKENS + first) * WIDTH + left;
    float sum = 0;
    if (STAGED) {
        __shared__ __align__(16) float by_key[STAGES][SIDE][SIDE + 4], douts[STAGES][SIDE][SIDE];
        auto load = [&](int tile, int stage) {
            int query = tile * SIDE + ty;
            copy<(STAGES > 1)>(&by_key[stage][tx][ty], &weights[query * TOKENS + tx]);
            copy<(STAGES > 1)>(&douts[stage][ty][tx], &dout[query * WIDTH + tx]);
        };
        for_each_tile<STAGES>((TOKENS - first) / SIDE, load, [&](int, int stage) {
#pragma unroll
            for (int query = 0; query < SIDE; ++query) sum += by_key[stage][ty][query] * douts[stage][query][tx];
        });
    } else {
#pragma unroll 8
        for (int query = 0; query < TOKENS - first; ++query)
            sum += weights[query * TOKENS + ty] * dout[query * WIDTH + tx];
    }
    dv[(head * TOKENS + top + ty) * WIDTH + left + tx] = sum;
}
