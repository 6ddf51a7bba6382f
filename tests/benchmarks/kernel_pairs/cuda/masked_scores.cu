// Queries times keys for linear attention, with zeros where the key is later than the query.
#include "packed.cuh"
#include "ptx_wrappers.cuh"

constexpr int TILE = 64, DEPTH = 64, THREADS = 256;

template <int COUNT>
__device__ void store_masked(__half* scores, int length, int row, int column, const float* sums) {
    row += blockIdx.y * TILE, column += blockIdx.x * TILE;
    Packed<__half, COUNT> masked;
#pragma unroll
    for (int i = 0; i < COUNT; ++i) masked.at[i] = column + i <= row ? sums[i] : 0.0f;
    store_packed(scores + (blockIdx.z * length + row) * length + column, 0, masked);
}

__device__ int swizzled(int token, int depth) { return SWIZZLE ? token ^ (depth / 8 * 4) : token; }

__device__ void stage_transposed(float (*tile)[TILE], const __half* tokens) {
#pragma unroll
    for (int pass = 0; pass < 2; ++pass) {
        int group = pass * THREADS + threadIdx.x, depth = group % 8 * 8;
        auto loaded = load_packed<8>(tokens, group);
#pragma unroll
        for (int i = 0; i < 8; ++i) tile[depth + i][swizzled(group / 8, depth)] = loaded.at[i];
    }
}

__device__ void multiply_by_fma(const __half* queries, const __half* keys, __half* scores, int length) {
    __shared__ __align__(16) float query_tile[DEPTH][TILE], key_tile[DEPTH][TILE];
    stage_transposed(query_tile, queries);
    stage_transposed(key_tile, keys);
    __syncthreads();
    constexpr int ACROSS = TILE / PATCH;
#pragma unroll 1
    for (int patch = threadIdx.x; patch < ACROSS * ACROSS; patch += THREADS) {
        int row = patch / ACROSS * PATCH, column = patch % ACROSS * PATCH;
        float sums[PATCH][PATCH] = {};
#pragma unroll 1
        for (int depth = 0; depth < DEPTH; depth += 8)
#pragma unroll
            for (int d = 0; d < 8; ++d) {
                auto query = load_packed<PATCH>(&query_tile[depth + d][swizzled(row, depth)], 0);
                auto key = load_packed<PATCH>(&key_tile[depth + d][swizzled(column, depth)], 0);
                for (int i = 0; i < PATCH; ++i)
                    for (int j = 0; j < PATCH; ++j) sums[i][j] += query.at[i] * key.at[j];
            }
#pragma unroll
        for (int i = 0; i < PATCH; ++i) store_masked<PATCH>(scores, length, row + i, column, sums[i]);
    }
}

__device__ void multiply_by_mma(const __half* queries, const __half* keys, __half* scores, int length) {
    __shared__ __align__(16) half_pair query_tile[TILE][DEPTH / 2 + 4], key_tile[TILE][DEPTH / 2 + 4];
#pragma unroll
    for (int pass = 0; pass < 2; ++pass) {
        int group = pass * THREADS + threadIdx.x;
        store_packed(query_tile[group / 8], group % 8, load_packed<4>((const half_pair*)queries, group));
        store_packed(key_tile[group / 8], group % 8, load_packed<4>((const half_pair*)keys, group));
    }
    __syncthreads();
    int warp = threadIdx.x / 32, quad = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
    int row = warp / 2 * 16 + quad, left = warp % 2 * 32;
    float sums[4][4] = {};
#pragma unroll
    for (int step = 0; step < DEPTH / 16; ++step) {
        int at = step * 8 + member;
        unsigned query[4] = {query_tile[row][at], query_tile[row + 8][at], query_tile[row][at + 4],
                             query_tile[row + 8][at + 4]};
#pragma unroll
        for (int j = 0; j < 4; ++j) {
            unsigned key[2] = {key_tile[left + 8 * j + quad][at], key_tile[left + 8 * j + quad][at + 4]};
            mma(sums[j], query, key);
        }
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) {
        store_masked<2>(scores, length, row, left + 8 * j + 2 * member, sums[j]);
        store_masked<2>(scores, length, row + 8, left + 8 * j + 2 * member, sums[j] + 2);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    masked_scores(const __half* queries, const __half* keys, __half* scores, int length) {
    if (SKIP_MASKED && blockIdx.x > blockIdx.y) {
        float zeros[8] = {};
        for (int group = threadIdx.x; group < TILE * 8; group += THREADS)
            store_masked<8>(scores, length, group / 8, group % 8 * 8, zeros);
        return;
    }
    queries += (blockIdx.z * length + blockIdx.y * TILE) * DEPTH;
    keys += (blockIdx.z * length + blockIdx.x * TILE) * DEPTH;
    if constexpr (USE_MMA)
        multiply_by_mma(queries, keys, scores, length);
    else
        multiply_by_fma(queries, keys, scores, length);
}
