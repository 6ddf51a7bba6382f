// What products of packed operands share: a pipeline of tiles, and a warp's 32 x 32 part of the result.
#pragma once
#include "ptx_wrappers.cuh"

// One stage loads and computes in turn. More keep Stages - 1 tiles in flight.
template <int Stages, class Load, class Compute>
__device__ __forceinline__ void for_each_tile(int tiles, Load load, Compute compute) {
    if constexpr (Stages == 1) {
#pragma unroll 1
        for (int tile = 0; tile < tiles; ++tile) {
            load(tile, 0);
            __syncthreads();
            compute(tile, 0);
            __syncthreads();
        }
    } else {
        for (int tile = 0; tile < Stages - 1; ++tile) {
            load(tile, tile);
            commit_copies();
        }
#pragma unroll 1
        for (int tile = 0; tile < tiles; ++tile) {
            await_copies<Stages - 2>();
            __syncthreads();
            int ahead = tile + Stages - 1;
            if (ahead < tiles) load(ahead, ahead % Stages);
            commit_copies();
            compute(tile, tile % Stages);
        }
    }
}

__device__ __forceinline__ void add_dot(int& sum, unsigned a, unsigned b) { sum = __dp4a(int(a), int(b), sum); }

__device__ __forceinline__ void add_dot(float& sum, unsigned a, unsigned b) {
    float2 left = unpack(a), right = unpack(b);
    sum = fmaf(left.y, right.y, fmaf(left.x, right.x, sum));
}

// A thread owns the elements that mma.sync gives it, whichever unit multiplies.
template <class Sum>
struct WarpProduct {
    Sum sums[2][4][4] = {};
    const int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;

    __device__ int row(int i, int element) const { return 16 * i + 8 * (element / 2) + group; }
    __device__ int column(int j, int element) const { return 8 * j + 2 * member + element % 2; }

    template <bool Tensor, int Words, int Pitch>
    __device__ __forceinline__ void add(const unsigned (*a)[Pitch], const unsigned (*b)[Pitch]) {
#pragma unroll
        for (int k = 0; k < Words; k += Tensor ? 8 : 1)
#pragma unroll
            for (int i = 0; i < 2; ++i)
#pragma unroll
                for (int j = 0; j < 4; ++j) {
                    if constexpr (Tensor) {
                        const unsigned *upper = &a[row(i, 0)][k + member], *lower = &a[row(i, 2)][k + member];
                        const unsigned* right = &b[8 * j + group][k + member];
                        mma(sums[i][j], {upper[0], lower[0], upper[4], lower[4]}, {right[0], right[4]});
                    } else {
#pragma unroll
                        for (int e = 0; e < 4; ++e) add_dot(sums[i][j][e], a[row(i, e)][k], b[column(j, e)][k]);
                    }
                }
    }

    __device__ __forceinline__ void store(float* out, int pitch, float scale) const {
#pragma unroll
        for (int i = 0; i < 2; ++i)
#pragma unroll
            for (int j = 0; j < 4; ++j)
#pragma unroll
                for (int e = 0; e < 4; e += 2)
                    *(float2*)&out[row(i, e) * pitch + column(j, e)] =
                        make_float2(scale * sums[i][j][e], scale * sums[i][j][e + 1]);
    }
};
