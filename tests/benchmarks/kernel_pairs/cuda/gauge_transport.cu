// Lattice QCD: carries the colour vector of the next site along a link, which is a complex 3 x 3 matrix.
#include "ptx_wrappers.cuh"

__device__ float2 unpack(float2 x) { return x; }

extern "C" __global__ void transport(const LINK* __restrict__ links, const float2* __restrict__ quarks,
                                     float2* __restrict__ out, int sites) {
    int site = blockIdx.x * blockDim.x + threadIdx.x, next = (site + 1024) & (sites - 1);
    float2 quark[3], link[9];
#pragma unroll
    for (int colour = 0; colour < 3; ++colour) quark[colour] = quarks[colour * sites + next];
#pragma unroll
    for (int entry = 0; entry < 9; ++entry) link[entry] = unpack(links[entry * sites + site]);
#pragma unroll
    for (int row = 0; row < 3; ++row) {
        SUM real = 0, imaginary = 0;
#pragma unroll
        for (int colour = 0; colour < 3; ++colour) {
            float2 u = link[3 * row + colour], q = quark[colour];
            real += u.x * q.x - u.y * q.y;
            imaginary += u.x * q.y + u.y * q.x;
        }
        out[row * sites + site] = make_float2(real, imaginary);
    }
}
