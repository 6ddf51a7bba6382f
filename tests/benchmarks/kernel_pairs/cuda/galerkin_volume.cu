// The volume term of a discontinuous Galerkin solver: each element's 96 fluxes times one 32 x 96 matrix.
// Fluxes are [12][elements] packs of eight halves, and rates are [16][elements] pairs.
#include "ptx_wrappers.cuh"

constexpr int NODES = 32, PACKS = 12, THREADS = 256;

extern "C" __global__ void __launch_bounds__(THREADS) repack_fluxes(const uint4* by_element, uint4* fluxes,
                                                                    int elements) {
    int element = blockIdx.x * (THREADS / 4) + threadIdx.x / 4;
#pragma unroll
    for (int first = 0; first < PACKS; first += 4) {
        int part = first + threadIdx.x % 4;
        fluxes[part * elements + element] = __ldg(&by_element[element * PACKS + part]);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    galerkin_volume(const uint4* __restrict__ fluxes, const uint4* __restrict__ derivative,
                    half_pair* __restrict__ rates, int elements) {
#if TENSOR_CORES
    int row = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
#pragma unroll
    for (int group = 0; group < 2; ++group) {
        int element = blockIdx.x * THREADS + threadIdx.x / 32 * 32 + group * 16 + row;
        float sums[NODES / 8][4] = {};
#pragma unroll
        for (int first = 0; first < PACKS; first += 4) {
            // Both operands take the fluxes in the same order, so any order gives the product.
            int part = first + quarter;
            uint4 upper = fluxes[part * elements + element], lower = fluxes[part * elements + element + 8];
#pragma unroll
            for (int tile = 0; tile < NODES / 8; ++tile) {
                uint4 weights = derivative[(tile * 8 + row) * PACKS + part];
                mma(sums[tile], {upper.x, lower.x, upper.y, lower.y}, {weights.x, weights.y});
                mma(sums[tile], {upper.z, lower.z, upper.w, lower.w}, {weights.z, weights.w});
            }
        }
#pragma unroll
        for (int tile = 0; tile < NODES / 8; ++tile) {
            half_pair* to = rates + (tile * 4 + quarter) * elements + element;
            to[0] = pack(sums[tile][0], sums[tile][1]);
            to[8] = pack(sums[tile][2], sums[tile][3]);
        }
    }
#else
    __shared__ float4 weights[NODES * PACKS * 2];
    for (int i = threadIdx.x; i < NODES * PACKS * 2; i += THREADS) {
        uint2 four = reinterpret_cast<const uint2*>(derivative)[i];
        float2 low = unpack(four.x), high = unpack(four.y);
        weights[i] = {low.x, low.y, high.x, high.y};
    }
    __syncthreads();
    int element = blockIdx.x * THREADS + threadIdx.x;
    float sums[NODES] = {};
#pragma unroll 2
    for (int part = 0; part < PACKS; ++part) {
        uint4 eight = fluxes[part * elements + element];
        float2 a = unpack(eight.x), b = unpack(eight.y), c = unpack(eight.z), d = unpack(eight.w);
#pragma unroll
        for (int node = 0; node < NODES; ++node) {
            float4 low = weights[(node * PACKS + part) * 2], high = weights[(node * PACKS + part) * 2 + 1];
            sums[node] = sums[node] + low.x * a.x + low.y * a.y + low.z * b.x + low.w * b.y;
            sums[node] = sums[node] + high.x * c.x + high.y * c.y + high.z * d.x + high.w * d.y;
        }
    }
#pragma unroll
    for (int i = 0; i < NODES / 2; ++i) rates[i * elements + element] = pack(sums[2 * i], sums[2 * i + 1]);
#endif
}
