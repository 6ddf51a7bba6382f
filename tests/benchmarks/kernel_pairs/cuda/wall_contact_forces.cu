// The damped Hertz forces of grains on the panels of a wall. A panel's list of grains fills whole warps.
#include "lane_sums.cuh"
#include "packed.cuh"

struct alignas(GRAIN_ALIGNMENT) Grain {
    float position[3], radius, velocity[3], stiffness;
};

extern "C" __global__ void wall_contact_forces(const Grain* grains, const int* candidates,
                                               const int* panel_of_warp, const float4* planes, float* forces,
                                               float damping) {
    int contact = thread_in_grid(), panel = panel_of_warp[contact / 32];
    Grain grain = grains[candidates[contact]];
    float4 plane = planes[panel];
    float normal[] = {plane.x, plane.y, plane.z}, distance = plane.w;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) distance += normal[axis] * grain.position[axis];
    float overlap = fmaxf(grain.radius - distance, 0);
    float rigidity = grain.stiffness * overlap * rsqrtf(overlap + 1e-12f);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        float force = rigidity * (damping * grain.velocity[axis] - overlap * normal[axis]);
        if (WARP_SUMS) force = sum_of_warp(force);
        if (!WARP_SUMS || contact % 32 == 0) atomicAdd(&forces[3 * panel + axis], force);
    }
}
