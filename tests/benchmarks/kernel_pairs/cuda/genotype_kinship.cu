// The products of centred genotypes between two cohorts, in 8-bit integers. One follows the other.
#include "ptx_wrappers.cuh"

constexpr int TILE = 128, STEP = 64, STAGES = 4, STAGE_BYTES = 2 * TILE * STEP;
constexpr int WARP_COLUMNS = WARP_ROWS / 2, THREADS = 32 * (TILE / WARP_ROWS) * (TILE / WARP_COLUMNS);

__device__ int place(int row, int marker) {
    return row * STEP + (SWIZZLED ? marker ^ (row & 2) * 16 : marker);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    genotype_kinship(const char* genotypes, int2* kinship, int markers) {
    extern __shared__ __align__(16) char stages[];
    int warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
    unsigned steps = markers / STEP;
    int top = warp / (TILE / WARP_COLUMNS) * WARP_ROWS, left = warp % (TILE / WARP_COLUMNS) * WARP_COLUMNS;
    int sums[WARP_ROWS / 16][WARP_COLUMNS / 8][4] = {};

    auto fetch = [&](int step, char* stage) {
#pragma unroll
        for (int first = 0; first < 2 * TILE; first += THREADS / 4) {
            int row = first + threadIdx.x / 4;
            int person = (row < TILE ? blockIdx.y : gridDim.y + blockIdx.x) * TILE + row % TILE;
            const char* from = genotypes + person * markers + step * STEP + quarter * 16;
            copy<PIPELINED>((uint4*)(stage + place(row, quarter * 16)), (const uint4*)from);
        }
    };
    auto multiply = [&](const char* stage) {
#pragma unroll
        for (int first = 0; first < STEP; first += 32) {
            // Both operands take the markers in the same order, so any order gives the product.
            const char* mine = stage + place(group, first + quarter * 8);
            auto eight = [&](int row) { return *(const uint2*)(mine + row * STEP); };
            uint2 others[WARP_COLUMNS / 8];
#pragma unroll
            for (int j = 0; j < WARP_COLUMNS / 8; ++j) others[j] = eight(TILE + left + 8 * j);
#pragma unroll
            for (int i = 0; i < WARP_ROWS / 16; ++i) {
                uint2 upper = eight(top + 16 * i), lower = eight(top + 16 * i + 8);
#pragma unroll
                for (int j = 0; j < WARP_COLUMNS / 8; ++j)
                    mma(sums[i][j], {upper.x, lower.x, upper.y, lower.y}, {others[j].x, others[j].y});
            }
        }
    };

#if PIPELINED
    for (int step = 0; step < STAGES - 1; ++step) {
        fetch(step, stages + step * STAGE_BYTES);
        commit_copies();
    }
#pragma unroll 1
    for (unsigned step = 0; step < steps; ++step) {
        await_copies<STAGES - 2>();
        __syncthreads();
        unsigned ahead = step + STAGES - 1;
        if (ahead < steps) fetch(ahead, stages + ahead % STAGES * STAGE_BYTES);
        commit_copies();
        multiply(stages + step % STAGES * STAGE_BYTES);
    }
#else
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
        fetch(step, stages);
        __syncthreads();
        multiply(stages);
        __syncthreads();
    }
#endif

    int pitch = gridDim.x * TILE / 2, column = (blockIdx.x * TILE + left) / 2 + quarter;
    int2* corner = kinship + (blockIdx.y * TILE + top + group) * pitch + column;
#pragma unroll
    for (int i = 0; i < WARP_ROWS / 16; ++i)
#pragma unroll
        for (int j = 0; j < WARP_COLUMNS / 8; ++j) {
            corner[16 * i * pitch + 4 * j] = {sums[i][j][0], sums[i][j][1]};
            corner[(16 * i + 8) * pitch + 4 * j] = {sums[i][j][2], sums[i][j][3]};
        }
}
