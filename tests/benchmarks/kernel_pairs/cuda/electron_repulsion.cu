// The Coulomb matrix over pairs of s-type Gaussians. A bra meets the kets that pass its screening bound.
#include "packed.cuh"

using Gaussian = Packed<REAL, 4>;  // a centre and an exponent

__device__ Gaussian product(Gaussian a, Gaussian b) {
    REAL exponent = a.at[3] + b.at[3], share = b.at[3] / exponent;
    for (int axis = 0; axis < 3; ++axis) a.at[axis] += share * (b.at[axis] - a.at[axis]);
    a.at[3] = exponent;
    return a;
}

__device__ REAL boys(REAL t) {
    REAL above = 1 + t * (REAL(0.2) + t * REAL(0.04));
    REAL below = 1 + t * (REAL(0.8667) + t * (REAL(0.3) + t * REAL(0.0509)));
    return above * rsqrt(above * below);
}

extern "C" __global__ void __launch_bounds__(1024, 1)
    coulomb_matrix(const Gaussian* __restrict__ bras, const Gaussian* __restrict__ kets,
                   const REAL* __restrict__ densities, const int* __restrict__ significant, REAL* out) {
    int i = DEALT ? (threadIdx.x / 32 * gridDim.x + blockIdx.x) * 32 + threadIdx.x % 32 : thread_in_grid();
    Gaussian bra = bras[i];
    REAL sum = 0;
    int count = significant[i];
#pragma unroll 2
    for (int j = 0; j < count; ++j) {
        Gaussian ket = PAIRED ? kets[j] : product(kets[2 * j], kets[2 * j + 1]);
        REAL dx = bra.at[0] - ket.at[0], dy = bra.at[1] - ket.at[1], dz = bra.at[2] - ket.at[2];
        REAL scale = rsqrt(bra.at[3] + ket.at[3]), reduced = bra.at[3] * ket.at[3] * scale * scale;
        sum += densities[j] * scale * boys(reduced * (dx * dx + dy * dy + dz * dz));
    }
    out[i] = sum;
}
