// Covariances of centred FP16 returns. A block of four warps makes 64 x 64 of them.
#include "block_products.cuh"

constexpr int SIDE = 64, WORDS = 16, PITCH = WORDS + 4;

extern "C" __global__ void __launch_bounds__(128)
    return_covariances(const unsigned* __restrict__ returns, float* __restrict__ out, int assets, int days) {
    __shared__ __align__(16) unsigned tiles[STAGES][2][SIDE][PITCH];
    int down = SYMMETRIC ? int((sqrtf(8 * blockIdx.x + 1) - 1) / 2) : blockIdx.x / (assets / SIDE);
    int across = SYMMETRIC ? blockIdx.x - down * (down + 1) / 2 : blockIdx.x % (assets / SIDE);
    int warp_top = threadIdx.x / 64 * 32, warp_left = threadIdx.x / 32 % 2 * 32, row_words = days / 2;
    WarpProduct<float> product;
    auto load = [&](int tile, int stage) {
#pragma unroll
        for (int part = 0; part < 4; ++part) {
            int side = part / 2, row = part % 2 * 32 + threadIdx.x / 4, word = threadIdx.x % 4 * 4;
            int asset = (side ? across : down) * SIDE + row;
            copy<(STAGES > 1)>((uint4*)&tiles[stage][side][row][word],
                               (const uint4*)&returns[asset * row_words + tile * WORDS + word]);
        }
    };
    for_each_tile<STAGES>(row_words / WORDS, load, [&](int, int stage) {
        product.add<TENSOR, WORDS, PITCH>(tiles[stage][0] + warp_top, tiles[stage][1] + warp_left);
    });
    int top = down * SIDE + warp_top, left = across * SIDE + warp_left;
    float scale = 1.0f / (days - 1);
    product.store(&out[top * assets + left], assets, scale);
    if (!SYMMETRIC || down == across) return;
#pragma unroll
    for (int n = 0; n < 32; ++n) {
        int i = n / 16, j = n / 4 % 4, e = n % 4;
        out[(left + product.column(j, e)) * assets + top + product.row(i, e)] = scale * product.sums[i][j][e];
    }
}
