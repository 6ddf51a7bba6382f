// Integrates each tracking hypothesis ahead under its model: a slowing turn, or an acceleration that fades.
#include "packed.cuh"

extern "C" __global__ void __launch_bounds__(1024) track_prediction(
    const float4* states, const float2* manoeuvres, const bool* is_turning, const int* order, float2* ends,
    int ticks) {
    constexpr REAL TICK = 1.0 / 512, KEPT = 1 - TICK / 4;
    int track = order[thread_in_grid()];
    float4 state = states[track];
    float2 manoeuvre = manoeuvres[track];
    REAL x = state.x, y = state.y, vx = state.z, vy = state.w;
    REAL a = TICK * manoeuvre.x, b = TICK * manoeuvre.y;
    if (is_turning[track]) {
#pragma unroll 16
        for (int t = 0; t < ticks; ++t) {
            x += TICK * vx;
            y += TICK * vy;
            vx = KEPT * vx - a * vy;
            vy = KEPT * vy + a * vx;
        }
    } else {
#pragma unroll 16
        for (int t = 0; t < ticks; ++t) {
            x += TICK * vx;
            y += TICK * vy;
            vx += a;
            vy += b;
            a *= KEPT;
            b *= KEPT;
        }
    }
    ends[track] = {float(x), float(y)};
}
