// out = scale * x @ weights.T in INT8, four values a word. Four warps share a 64 x 64 tile.
#include "block_products.cuh"

constexpr int SIDE = 64, WORDS = 16, PITCH = WORDS + PAD;

extern "C" __global__ void int8_linear(const unsigned* x, const unsigned* weights, float* out, int features,
                                       int words, float scale) {
    __shared__ __align__(16) unsigned xs[STAGES][SIDE][PITCH], ws[STAGES][SIDE][PITCH];
    int top = blockIdx.y * SIDE, left = blockIdx.x * SIDE;
    int warp_top = threadIdx.x / 64 * 32, warp_left = threadIdx.x / 32 % 2 * 32;
    WarpProduct<int> product;
    auto load = [&](int tile, int stage) {
#pragma unroll
        for (int pass = 0; pass < 2; ++pass) {
            int row = 32 * pass + threadIdx.x / 4, k = threadIdx.x % 4 * 4, start = row * words + tile * WORDS + k;
            copy<(STAGES > 1)>((uint4*)&xs[stage][row][k], (const uint4*)&x[top * words + start]);
            copy<(STAGES > 1)>((uint4*)&ws[stage][row][k], (const uint4*)&weights[left * words + start]);
        }
    };
    for_each_tile<STAGES>(words / WORDS, load, [&](int, int stage) {
        product.add<TENSOR, WORDS>(xs[stage] + warp_top, ws[stage] + warp_left);
    });
    product.store(out + (top + warp_top) * features + left + warp_left, features, scale);
}
