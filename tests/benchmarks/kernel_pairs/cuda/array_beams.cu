// The power in 16 beams of a 20-element array. A quad is two complex channels, and a thread takes a snapshot.
#include "block_products.cuh"
constexpr int SNAPSHOTS = 256, QUADS = 10, BEAMS = 16, PITCH = QUADS + PAD;

extern "C" __global__ void __launch_bounds__(SNAPSHOTS, 1)
    array_beams(const float4* snapshots, const float4* steering, float* powers, int tiles) {
    extern __shared__ float4 staged[];
    __shared__ float4 weights[BEAMS * QUADS];
    if (threadIdx.x < BEAMS * QUADS) weights[threadIdx.x] = steering[threadIdx.x];
    auto load = [&](int tile, int stage) {
        const float4* from = snapshots + (blockIdx.x * tiles + tile) * SNAPSHOTS * QUADS;
#pragma unroll
        for (int pass = 0; pass < QUADS; ++pass) {
            int i = pass * SNAPSHOTS + threadIdx.x;
            copy<(STAGES > 1)>(&staged[(stage * SNAPSHOTS + i / QUADS) * PITCH + i % QUADS], from + i);
        }
    };
    for_each_tile<STAGES>(tiles, load, [&](int tile, int stage) {
        const float4* mine = &staged[(stage * SNAPSHOTS + threadIdx.x) * PITCH];
#pragma unroll 1
        for (int first = 0; first < BEAMS; first += TOGETHER) {
            float real[TOGETHER] = {}, imaginary[TOGETHER] = {};
#pragma unroll 5
            for (int quad = 0; quad < QUADS; ++quad) {
                float4 x = mine[quad];
#pragma unroll
                for (int b = 0; b < TOGETHER; ++b) {
                    float4 w = weights[(first + b) * QUADS + quad];
                    real[b] = real[b] + w.x * x.x + w.y * x.y + w.z * x.z + w.w * x.w;
                    imaginary[b] = imaginary[b] + w.x * x.y - w.y * x.x + w.z * x.w - w.w * x.z;
                }
            }
#pragma unroll
            for (int b = 0; b < TOGETHER; ++b)
                powers[((blockIdx.x * tiles + tile) * BEAMS + first + b) * SNAPSHOTS + threadIdx.x] =
                    real[b] * real[b] + imaginary[b] * imaginary[b];
        }
    });
}
