// Projects 128 rows of FP16 activations a block onto an adapter of rank 32.
#include "block_products.cuh"

constexpr int THREADS = 128, RANK = 32, DEPTH = 64, PITCH = DEPTH / 2 + PAD;

template <int Rows>
__device__ __forceinline__ void stage_rows(unsigned (*to)[PITCH], const half_bits* from, int width) {
    constexpr int STEP = WIDE ? 8 : 1, ACROSS = DEPTH / STEP;
#pragma unroll 8
    for (int pass = 0; pass < Rows * ACROSS / THREADS; ++pass) {
        int row = pass * (THREADS / ACROSS) + threadIdx.x / ACROSS, k = threadIdx.x % ACROSS * STEP;
        if (WIDE)
            copy<false>((uint4*)&to[row][k / 2], (const uint4*)&from[row * width + k]);
        else
            copy<false>((half_bits*)to[row] + k, &from[row * width + k]);
    }
}

extern "C" __global__ void lora_down(const half_bits* x, const half_bits* adapter, float* out, int width) {
    __shared__ __align__(16) unsigned xs[THREADS][PITCH], adapters[RANK][PITCH];
    int top = blockIdx.x * THREADS, warp_top = threadIdx.x / 32 * 32;
    WarpProduct<float> product;
    auto load = [&](int tile, int) {
        stage_rows<THREADS>(xs, x + top * width + tile * DEPTH, width);
        stage_rows<RANK>(adapters, adapter + tile * DEPTH, width);
    };
    for_each_tile<1>(width / DEPTH, load, [&](int, int) { product.add<TENSOR, DEPTH / 2>(xs + warp_top, adapters); });
    product.store(out + (top + warp_top) * RANK, RANK, 0.5f);
}
