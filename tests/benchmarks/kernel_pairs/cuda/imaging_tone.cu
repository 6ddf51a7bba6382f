// Exposure, then a curve of 16 straight segments, each an intercept and a slope.
#include "packed.cuh"

__constant__ float2 constant_curve[16];

__device__ float exposed(float value) { return __saturatef(1.1f * value - 0.05f); }

extern "C" __global__ void expose(const STORED* image, STORED* out) {
    auto values = load_packed<WIDTH>(image, thread_in_grid());
    for (int i = 0; i < WIDTH; ++i) values.at[i] = exposed(values.at[i]);
    store_packed(out, thread_in_grid(), values);
}

extern "C" __global__ void tone(const STORED* image, const float2* __restrict__ curve, STORED* out) {
    auto values = load_packed<WIDTH>(image, thread_in_grid());
    for (int i = 0; i < WIDTH; ++i) {
        float value = FUSED ? exposed(values.at[i]) : float(values.at[i]);
        float2 segment = (CONSTANT ? constant_curve : curve)[min(int(value * 16), 15)];
        values.at[i] = segment.x + segment.y * value;
    }
    store_packed(out, thread_in_grid(), values);
}
