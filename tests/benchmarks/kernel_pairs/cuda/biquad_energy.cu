// A thread runs one channel through a cascade of biquads, and reports the energy of each frame.
#include "block_products.cuh"

using real = REAL;
constexpr int CHANNELS = 128, FRAME = 32, SECTIONS = 8;

__constant__ real sections[SECTIONS][5];  // b0, b1, b2, -a1, -a2

extern "C" __global__ void __launch_bounds__(CHANNELS, 1)
    biquad_energy(const float* signals, float* energies, int samples) {
    __shared__ float frames[STAGES][CHANNELS][FRAME + PAD];
    int first = blockIdx.x * CHANNELS;
    real near[SECTIONS] = {}, far[SECTIONS] = {};
    auto load = [&](int frame, int stage) {
        int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        const float* from = signals + (first + warp) * samples + frame * FRAME + lane;
#pragma unroll
        for (int row = 0; row < CHANNELS; row += 4)
            copy<(STAGES > 1)>(&frames[stage][row + warp][lane], from + row * samples);
    };
    for_each_tile<STAGES>(samples / FRAME, load, [&](int frame, int stage) {
        real energy = 0;
#pragma unroll 8
        for (int t = 0; t < FRAME; ++t) {
            real x = frames[stage][threadIdx.x][t];
#pragma unroll
            for (int s = 0; s < SECTIONS; ++s) {
                real y = sections[s][0] * x + near[s];
                near[s] = sections[s][3] * y + (sections[s][1] * x + far[s]);
                far[s] = sections[s][4] * y + sections[s][2] * x;
                x = y;
            }
            energy += x * x;
        }
        energies[frame * gridDim.x * CHANNELS + first + threadIdx.x] = energy;
    });
}
