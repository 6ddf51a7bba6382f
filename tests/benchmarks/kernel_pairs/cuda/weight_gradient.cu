// out = x.T @ dy. Each of 16 x 16 threads owns TILE x TILE elements, in runs of up to four.
#include "block_products.cuh"

constexpr int SIDE = 16 * TILE, DEPTH = 8, RUN = TILE < 4 ? TILE : 4, QUADS = DEPTH * SIDE / 4;

__device__ __forceinline__ int owned(int thread, int i) { return i / RUN * 16 * RUN + thread * RUN + i % RUN; }

extern "C" __global__ void weight_gradient(const float* x, const float* dy, float* out, int width, int batch) {
    __shared__ __align__(16) float xs[STAGES][DEPTH][SIDE], dys[STAGES][DEPTH][SIDE];
    int tx = threadIdx.x % 16, ty = threadIdx.x / 16, top = blockIdx.y * SIDE, left = blockIdx.x * SIDE;
    float sums[TILE][TILE] = {};
    auto load = [&](int tile, int stage) {
        if (threadIdx.x >= QUADS) return;
        int k = threadIdx.x * 4 / SIDE, i = threadIdx.x * 4 % SIDE, start = (tile * DEPTH + k) * width + i;
        copy<(STAGES > 1)>((float4*)&xs[stage][k][i], (const float4*)&x[start + top]);
        copy<(STAGES > 1)>((float4*)&dys[stage][k][i], (const float4*)&dy[start + left]);
    };
    for_each_tile<STAGES>(batch / DEPTH, load, [&](int, int stage) {
#pragma unroll
        for (int k = 0; k < DEPTH; ++k)
#pragma unroll
            for (int i = 0; i < TILE; ++i)
#pragma unroll
                for (int j = 0; j < TILE; ++j) sums[i][j] += xs[stage][k][owned(ty, i)] * dys[stage][k][owned(tx, j)];
    });
    struct __align__(4 * RUN) Run { float values[RUN]; };
#pragma unroll
    for (int i = 0; i < TILE; ++i)
#pragma unroll
        for (int j = 0; j < TILE; j += RUN) {
            Run run;
#pragma unroll
            for (int e = 0; e < RUN; ++e) run.values[e] = sums[i][j + e];
            *(Run*)&out[(top + owned(ty, i)) * width + left + owned(tx, j)] = run;
        }
}
