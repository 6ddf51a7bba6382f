// The best match in each document for 64 query tokens, in INT8. A document is whole tiles of 64 tokens.
#include "block_products.cuh"

constexpr int TOKENS = 64, WORDS = 16, PITCH = WORDS + PAD;

extern "C" __global__ void late_interaction(const int* __restrict__ cuts, const int* __restrict__ starts,
                                            const uint4* query, const uint4* documents, int* out) {
    __shared__ __align__(16) unsigned asked[TOKENS][PITCH], tiles[STAGES][TOKENS][PITCH];
    int document = cuts[blockIdx.x], first = starts[document], end = starts[document + 1];
    int count = starts[cuts[blockIdx.x + 1]] - first;
    int top = threadIdx.x / 64 * 32, left = threadIdx.x / 32 % 2 * 32, best[4] = {};
    for (int i = threadIdx.x; i < 256; i += 128) *(uint4*)&asked[i / 4][i % 4 * 4] = query[i];
    auto load = [&](int tile, int stage) {
#pragma unroll
        for (int pass = 0; pass < 2; ++pass) {
            int i = 128 * pass + threadIdx.x;
            copy<(STAGES > 1)>((uint4*)&tiles[stage][i / 4][i % 4 * 4], &documents[(first + tile) * 256 + i]);
        }
    };
    for_each_tile<STAGES>(count, load, [&](int tile, int stage) {
        WarpProduct<int> product;
        product.add<TENSOR, WORDS>(asked + top, tiles[stage] + left);
#pragma unroll
        for (int r = 0; r < 4; ++r)
#pragma unroll
            for (int c = 0; c < 8; ++c) best[r] = max(best[r], product.sums[r / 2][c / 2][r % 2 * 2 + c % 2]);
        if (first + tile + 1 < end) return;
#pragma unroll
        for (int r = 0; r < 4; ++r) {
            best[r] = max(best[r], __shfl_xor_sync(~0u, best[r], 1));
            best[r] = max(best[r], __shfl_xor_sync(~0u, best[r], 2));
            if (product.member == 0) atomicMax(&out[document * TOKENS + top + 8 * r + product.group], best[r]);
            best[r] = 0;
        }
        if (tile + 1 < count) end = starts[++document + 1];
    });
}
