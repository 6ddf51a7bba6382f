// A recommender's dot products between all pairs of a sample's 32 embeddings of 64 halves. A warp has a sample.
#include "block_products.cuh"

constexpr int FIELDS = 32, WORDS = 32, PITCH = WORDS + PAD, PAIRS = FIELDS * (FIELDS - 1) / 2;

extern "C" __global__ void feature_interaction(const unsigned* __restrict__ embeddings, half_bits* out) {
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, sample = blockIdx.x * 4 + warp;
    const unsigned* mine = embeddings + sample * FIELDS * WORDS;
    WarpProduct<float> product;
    if constexpr (STAGED) {
        __shared__ __align__(16) unsigned staged[4][FIELDS][PITCH];
#pragma unroll
        for (int pass = 0; pass < 8; ++pass)
            copy<false>((uint4*)&staged[warp][4 * pass + lane / 8][lane % 8 * 4], (const uint4*)mine + 32 * pass + lane);
        __syncwarp();
#pragma unroll 1
        for (int k = 0; k < WORDS; k += 8) {
            auto rows = (const unsigned(*)[PITCH]) & staged[warp][0][k];
            product.add<TENSOR, 8>(rows, rows);
        }
    } else {
#pragma unroll 1
        for (int k = 0; k < WORDS; k += 8) {
            auto rows = (const unsigned(*)[WORDS])(mine + k);
            product.add<TENSOR, 8>(rows, rows);
        }
    }
#pragma unroll
    for (int tile = 0; tile < 8; ++tile)
#pragma unroll
        for (int e = 0; e < 4; ++e) {
            int row = product.row(tile / 4, e), column = product.column(tile % 4, e);
            if (column < row)
                narrow(out[sample * PAIRS + row * (row - 1) / 2 + column], product.sums[tile / 4][tile % 4][e]);
        }
}
