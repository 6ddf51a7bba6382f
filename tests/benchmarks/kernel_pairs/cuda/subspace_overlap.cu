// The inner products of two bases of 64 long FP16 vectors. A block takes one pair of bases.
#include "block_products.cuh"

constexpr int THREADS = 128, VECTORS = 64, WORDS = 16, PITCH = WORDS + PAD;

__device__ __forceinline__ void stage_basis(unsigned (*to)[PITCH], const unsigned* from, int words) {
#pragma unroll
    for (int first = 0; first < VECTORS; first += THREADS / 4) {
        int vector = first + threadIdx.x / 4, word = threadIdx.x % 4 * 4;
        copy<(STAGES > 1)>((uint4*)&to[vector][word], (const uint4*)&from[vector * words + word]);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    overlap(const unsigned* __restrict__ left, const unsigned* __restrict__ right, float* out, int words) {
    __shared__ __align__(16) unsigned lefts[STAGES][VECTORS][PITCH], rights[STAGES][VECTORS][PITCH];
    int basis = blockIdx.x * VECTORS, top = threadIdx.x / 64 * 32, start = threadIdx.x / 32 % 2 * 32;
    WarpProduct<float> product;
    auto load = [&](int tile, int stage) {
        stage_basis(lefts[stage], left + basis * words + tile * WORDS, words);
        stage_basis(rights[stage], right + basis * words + tile * WORDS, words);
    };
    auto multiply = [&](int, int stage) { product.add<TENSOR, WORDS>(lefts[stage] + top, rights[stage] + start); };
    for_each_tile<STAGES>(words / WORDS, load, multiply);
    product.store(out + (basis + top) * VECTORS + start, VECTORS, 1);
}
