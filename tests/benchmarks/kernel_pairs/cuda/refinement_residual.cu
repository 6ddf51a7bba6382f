// The residual b - Ax of iterative refinement, with A and x in FP16. A warp takes a row.
#include "packed.cuh"
#include "ptx_wrappers.cuh"

extern "C" __global__ void residual(const half_bits* __restrict__ matrix, const half_bits* __restrict__ x,
                                    const float* __restrict__ b, float* out, int columns) {
    int row = thread_in_grid() / 32, lane = threadIdx.x % 32;
    float sum = 0;
#pragma unroll 1
    for (int first = lane; first < columns / WIDTH; first += 32 * AT_ONCE) {
        Packed<half_bits, WIDTH> entries[AT_ONCE], unknowns[AT_ONCE];
#pragma unroll
        for (int k = 0; k < AT_ONCE; ++k) {
            entries[k] = load_packed<WIDTH>(matrix + row * columns, first + 32 * k);
            unknowns[k] = load_packed<WIDTH>(x, first + 32 * k);
        }
#pragma unroll
        for (int k = 0; k < AT_ONCE; ++k)
#pragma unroll
            for (int e = 0; e < WIDTH; ++e) sum += widen(entries[k].at[e]) * widen(unknowns[k].at[e]);
    }
    for (int offset = 16; offset; offset /= 2) sum += __shfl_xor_sync(~0u, sum, offset);
    if (lane == 0) out[row] = b[row] - sum;
}
