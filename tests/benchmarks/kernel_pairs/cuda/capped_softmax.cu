// The softmax of attention logits that tanh has capped. A warp holds a row of at most 1024.
#include "lane_sums.cuh"
#include "packed.cuh"

constexpr int MOST_CHUNKS = 4;

__device__ float capped(float logit, float cap) {
    if (!FAST) return cap * tanhf(logit / cap);
    float squashed;
    asm("tanh.approx.f32 %0, %1;" : "=f"(squashed) : "f"(logit * (1 / cap)));
    return cap * squashed;
}

extern "C" __global__ void capped_softmax(const __half* logits, __half* out, int columns, float cap) {
    int chunks = FIXED_LENGTH ? MOST_CHUNKS : columns / 256;
    int first = thread_in_grid() / 32 * chunks * 32 + threadIdx.x % 32;
    float row[MOST_CHUNKS][8], highest = -cap, total = 0;
    for (int chunk = 0; chunk < chunks; ++chunk) {
        auto loaded = load_packed<8>(logits, first + 32 * chunk);
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            row[chunk][i] = capped(loaded.at[i], cap);
            highest = fmaxf(highest, row[chunk][i]);
        }
    }
    for (int step = 16; step; step /= 2) highest = fmaxf(highest, __shfl_xor_sync(~0u, highest, step));
    for (int chunk = 0; chunk < chunks; ++chunk)
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            row[chunk][i] = FAST ? __expf(row[chunk][i] - highest) : expf(row[chunk][i] - highest);
            total += row[chunk][i];
        }
    total = sum_of_warp(total);
    float inverse = 1 / total;
    for (int chunk = 0; chunk < chunks; ++chunk) {
        Packed<__half, 8> shares;
#pragma unroll
        for (int i = 0; i < 8; ++i) shares.at[i] = FAST ? row[chunk][i] * inverse : row[chunk][i] / total;
        store_packed(out, first + 32 * chunk, shares);
    }
}
