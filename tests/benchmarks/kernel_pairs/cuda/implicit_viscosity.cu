// An implicit viscous step along each wall-normal line of a channel, by the Thomas algorithm.
// A cell has three velocities and an eddy viscosity, and the first velocity is solved for.
#include "packed.cuh"

constexpr int LEVELS = 32, FIELDS = 4, VELOCITY = 0, VISCOSITY = 3, UNROLLED = UNROLL;

extern "C" __global__ void __launch_bounds__(128)
    implicit_viscosity(const float* __restrict__ cells, float* __restrict__ solved, float time_step) {
    int line = thread_in_grid();
    auto field = [=](int which, int level) {
        int cell = level * LINES + line;
        return cells[PLANAR ? which * LEVELS * LINES + cell : cell * FIELDS + which];
    };
    float ratios[LEVELS], offsets[LEVELS], below = 1, ratio = 0, offset = 0;
#pragma unroll UNROLLED
    for (int level = 0; level < LEVELS; ++level) {
        float above = field(VISCOSITY, level) * (PRESCALED ? 1 : time_step);
        float inverse = __fdividef(1, 1 + above + below * (1 - ratio));
        offsets[level] = offset = (field(VELOCITY, level) + below * offset) * inverse;
        ratios[level] = ratio = above * inverse;
        below = above;
    }
    float velocity = 0;
#pragma unroll UNROLLED
    for (int level = LEVELS - 1; level >= 0; --level)
        solved[level * LINES + line] = velocity = offsets[level] + ratios[level] * velocity;
}
