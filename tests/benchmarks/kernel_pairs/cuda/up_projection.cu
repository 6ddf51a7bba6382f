// Tokens times the transposed weights of a feed-forward layer, in halves. A warp has 64 x 64 of the outputs.
#include "ptx_wrappers.cuh"

constexpr int TILE = 128, SLICE = 32, THREADS = 128, STAGES = PIPELINED ? 3 : 1;
using Tile = half_bits[TILE * SLICE];

__device__ int place(int row, int column) {
    return row * SLICE + (SWIZZLE ? column ^ (row / 2 % 4 * 8) : column);
}

__device__ void fetch(Tile tile, const half_bits* from, int depth) {
    constexpr int HALVES = sizeof(COPIED) / 2, PER_ROW = SLICE / HALVES, ROWS = THREADS / PER_ROW;
    int row = threadIdx.x / PER_ROW, column = threadIdx.x % PER_ROW * HALVES;
    tile += place(row, column), from += row * depth + column;  // the swizzle repeats every eight rows
#pragma unroll
    for (int down = 0; down < TILE; down += ROWS)
        copy<PIPELINED>((COPIED*)(tile + down * SLICE), (const COPIED*)(from + down * depth));
}

__device__ void load_matrices(unsigned (&to)[4], const half_bits* from) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(unsigned(__cvta_generic_to_shared(from)))
                 : "memory");
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    up_projection(const half_bits* tokens, const half_bits* weights, half_pair* out, int features) {
    __shared__ __align__(128) Tile token_tiles[STAGES], weight_tiles[STAGES];
    int lane = threadIdx.x % 32, top = threadIdx.x / 64 * 64, left = threadIdx.x / 32 % 2 * 64;
    tokens += blockIdx.y * TILE * HIDDEN, weights += blockIdx.x * TILE * HIDDEN;
    auto fetch_slice = [&](int slice) {
        if (slice < HIDDEN / SLICE) {
            fetch(token_tiles[slice % STAGES], tokens + slice * SLICE, HIDDEN);
            fetch(weight_tiles[slice % STAGES], weights + slice * SLICE, HIDDEN);
        }
        if (PIPELINED) commit_copies();
    };
    for (int slice = 0; slice < STAGES - 1; ++slice) fetch_slice(slice);
    float sums[4][8][4] = {};
#pragma unroll 1
    for (int slice = 0; slice < HIDDEN / SLICE; ++slice) {
        if (PIPELINED) await_copies<1>();
        __syncthreads();
        fetch_slice(slice + STAGES - 1);
        if (!PIPELINED) __syncthreads();
        const half_bits* token_tile = token_tiles[slice % STAGES];
        const half_bits* weight_tile = weight_tiles[slice % STAGES];
#pragma unroll
        for (int k = 0; k < SLICE; k += 16) {
            unsigned a[4][4], b[4][4];
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                load_matrices(a[i], token_tile + place(top + 16 * i + lane % 16, k + lane / 16 * 8));
                load_matrices(b[i], weight_tile + place(left + 16 * i + lane % 16, k + lane / 16 * 8));
            }
#pragma unroll
            for (int i = 0; i < 4; ++i)
#pragma unroll
                for (int j = 0; j < 8; ++j) mma(sums[i][j], a[i], {b[j / 2][j % 2], b[j / 2][j % 2 + 2]});
        }
    }
    int pitch = features / 2;
    out += (blockIdx.y * TILE + top + lane / 4) * pitch + (blockIdx.x * TILE + left) / 2 + lane % 4;
#pragma unroll
    for (int i = 0; i < 4; ++i)
#pragma unroll
        for (int j = 0; j < 8; ++j) {
            out[16 * i * pitch + 4 * j] = pack(sums[i][j][0], sums[i][j][1]);
            out[(16 * i + 8) * pitch + 4 * j] = pack(sums[i][j][2], sums[i][j][3]);
        }
}
