// The strongest correlation of each symbol of 64 chips with any of 32 spreading codes.
#include "ptx_wrappers.cuh"

constexpr int CHIPS = 64, CODES = 32, TILE = 256, PITCH = CHIPS + PAD;

template <class Piece>
__device__ __forceinline__ void fetch(half_bits* tile, const half_bits* chips) {
    constexpr int WIDTH = sizeof(Piece) / sizeof(half_bits);
#pragma unroll
    for (int i = 0; i < CHIPS / WIDTH; ++i) {
        unsigned chip = (i * TILE + threadIdx.x) * WIDTH;
        Piece* to = reinterpret_cast<Piece*>(tile + chip / CHIPS * PITCH + chip % CHIPS);
        copy<(ASYNC && WIDTH > 1)>(to, reinterpret_cast<const Piece*>(chips + chip));
    }
    commit_copies();
}

__device__ __forceinline__ void by_fma(const half_bits* tile, const float (*codes)[CODES], float* peaks) {
    float sums[CODES] = {}, peak = 0;
#pragma unroll 1
    for (int chip = 0; chip < CHIPS; chip += 8) {
        uint4 eight = *reinterpret_cast<const uint4*>(tile + threadIdx.x * PITCH + chip);
        float2 pairs[4] = {unpack(eight.x), unpack(eight.y), unpack(eight.z), unpack(eight.w)};
#pragma unroll
        for (int i = 0; i < 8; ++i)
#pragma unroll
            for (int code = 0; code < CODES; ++code)
                sums[code] += (i % 2 ? pairs[i / 2].y : pairs[i / 2].x) * codes[chip + i][code];
    }
#pragma unroll
    for (int code = 0; code < CODES; ++code) peak = fmaxf(peak, fabsf(sums[code]));
    peaks[threadIdx.x] = peak;
}

__device__ __forceinline__ void by_mma(
    const half_bits* tile, const unsigned (&codes)[4][4][2], float* peaks) {
#pragma unroll
    for (int part = 0; part < 2; ++part) {
        int row = threadIdx.x / 32 * 32 + 16 * part + threadIdx.x % 32 / 4;
        float sums[4][4] = {};
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            auto at = reinterpret_cast<const unsigned*>(tile + row * PITCH) + 8 * k + threadIdx.x % 4;
            unsigned chips[4] = {at[0], at[4 * PITCH], at[4], at[4 * PITCH + 4]};
#pragma unroll
            for (int n = 0; n < 4; ++n) mma(sums[n], chips, codes[n][k]);
        }
#pragma unroll
        for (int lower = 0; lower < 2; ++lower) {
            float peak = 0;
#pragma unroll
            for (int i = 0; i < 8; ++i) peak = fmaxf(peak, fabsf(sums[i / 2][2 * lower + i % 2]));
            peak = fmaxf(peak, __shfl_xor_sync(~0u, peak, 1));
            peak = fmaxf(peak, __shfl_xor_sync(~0u, peak, 2));
            if (threadIdx.x % 4 == 0) peaks[row + 8 * lower] = peak;
        }
    }
}

extern "C" __global__ void __launch_bounds__(TILE, 1)
    code_despreading(const half_bits* chips, const half_bits* codes, float* peaks, int tiles) {
    extern __shared__ __align__(16) half_bits stages[];
    __shared__ __align__(16) float by_chip[CHIPS][CODES];
    unsigned fragments[4][4][2];
    if (TENSOR_CORES) {
        auto mine = reinterpret_cast<const unsigned*>(codes + threadIdx.x % 32 / 4 * CHIPS) + threadIdx.x % 4;
#pragma unroll
        for (int i = 0; i < 32; ++i) fragments[i / 8][i / 2 % 4][i % 2] = mine[i / 8 * 4 * CHIPS + i % 8 * 4];
    } else {
        for (int i = threadIdx.x; i < CHIPS * CODES; i += TILE)
            by_chip[i / CODES][i % CODES] = widen(codes[i % CODES * CHIPS + i / CODES]);
    }
    fetch<PIECE>(stages, chips + blockIdx.x * TILE * CHIPS);
    for (int tile = blockIdx.x, stage = 0; tile < tiles; tile += gridDim.x, stage ^= 1) {
        await_copies<0>();
        __syncthreads();
        int next = tile + gridDim.x;
        if (next < tiles) fetch<PIECE>(stages + (stage ^ 1) * TILE * PITCH, chips + next * TILE * CHIPS);
        if (TENSOR_CORES)
            by_mma(stages + stage * TILE * PITCH, fragments, peaks + tile * TILE);
        else
            by_fma(stages + stage * TILE * PITCH, by_chip, peaks + tile * TILE);
    }
}
