// Multigrid for a periodic Poisson problem: the fine grid's residual, averaged onto the coarse cells.
#include "packed.cuh"

constexpr int FINE = 4096, COARSE = FINE / 2;
using Two = Packed<REAL, 2>;

// Of the two fine cells in row `y` that lie in the coarse column `x`.
__device__ Two residuals(const REAL* u, const REAL* source, int x, int y) {
    int index = y * COARSE + x;
    Two here = load_packed<2>(u, index), result = load_packed<2>(source, index);
    Two up = load_packed<2>(u, ((y - 1) & (FINE - 1)) * COARSE + x);
    Two down = load_packed<2>(u, ((y + 1) & (FINE - 1)) * COARSE + x);
    REAL left = u[y * FINE + ((2 * x - 1) & (FINE - 1))], right = u[y * FINE + ((2 * x + 2) & (FINE - 1))];
    result.at[0] += left + here.at[1] + up.at[0] + down.at[0] - 4 * here.at[0];
    result.at[1] += here.at[0] + right + up.at[1] + down.at[1] - 4 * here.at[1];
    return result;
}

__device__ REAL average(Two upper, Two lower) {
    return (upper.at[0] + upper.at[1] + lower.at[0] + lower.at[1]) * REAL(0.25);
}

template <class Visit>
__device__ void for_coarse_cells(Visit visit) {
#pragma unroll 1
    for (unsigned cell = thread_in_grid(); cell < COARSE * COARSE; cell += gridDim.x * blockDim.x)
        visit(cell, cell % COARSE, cell / COARSE * 2);
}

extern "C" __global__ void restricted_residual(const REAL* u, const REAL* source, REAL* coarse) {
    for_coarse_cells([=](int cell, int x, int y) {
        coarse[cell] = average(residuals(u, source, x, y), residuals(u, source, x, y + 1));
    });
}

extern "C" __global__ void fine_residual(const REAL* u, const REAL* source, REAL* fine) {
    for_coarse_cells([=](int, int x, int y) {
        Two upper = residuals(u, source, x, y), lower = residuals(u, source, x, y + 1);
        store_packed(fine, y * COARSE + x, upper);
        store_packed(fine, (y + 1) * COARSE + x, lower);
    });
}

extern "C" __global__ void restriction(const REAL* fine, REAL* coarse) {
    for_coarse_cells([=](int cell, int x, int y) {
        int upper = y * COARSE + x;
        coarse[cell] = average(load_packed<2>(fine, upper), load_packed<2>(fine, upper + COARSE));
    });
}
