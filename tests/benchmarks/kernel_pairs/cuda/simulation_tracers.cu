// Moves tracers through a periodic velocity field of 256 x 256 x 128 cells, sampled at the nearest cell.
#include "packed.cuh"

__device__ float4 velocity_at(const float4* field, float4 p) {
    return field[((int(p.z) & 127) * 256 + (int(p.y) & 255)) * 256 + (int(p.x) & 255)];
}

extern "C" __global__ void sample(const float4* positions, const float4* field, float4* velocities) {
    velocities[thread_in_grid()] = velocity_at(field, positions[thread_in_grid()]);
}

extern "C" __global__ void advance(const float4* positions, const float4* source, float4* out, float dt) {
    float4 p = positions[thread_in_grid()], v = FUSED ? velocity_at(source, p) : source[thread_in_grid()];
    out[thread_in_grid()] = make_float4(p.x + dt * v.x, p.y + dt * v.y, p.z + dt * v.z, p.w + dt * v.w);
}
