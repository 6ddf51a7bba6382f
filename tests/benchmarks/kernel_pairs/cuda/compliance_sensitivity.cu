// Topology optimization on a grid of hexahedra: how the compliance falls with each element's density.
#include "packed.cuh"

constexpr int FREEDOMS = 24, NODES = SIDE + 1;
struct alignas(16) Stiffness {
    float at[FREEDOMS][FREEDOMS];
};
__constant__ Stiffness constant_stiffness;

extern "C" __global__ void compliance_sensitivity(const float* displacements, const float* densities,
                                                  const Stiffness* global_stiffness, float* sensitivities) {
    const Stiffness& stiffness = CONSTANT ? constant_stiffness : *global_stiffness;
    unsigned element = thread_in_grid();
    unsigned x = element % SIDE, y = element / SIDE % SIDE, z = element / (SIDE * SIDE);
    const float* first = displacements + (z * NODES + y) * NODES + x;
    float u[FREEDOMS], density = densities[element], energy = 0;
#pragma unroll
    for (int i = 0; i < FREEDOMS; ++i) {
        int axis = i % 3, corner = i / 3;
        u[i] = first[((axis * NODES + corner / 4) * NODES + corner / 2 % 2) * NODES + corner % 2];
    }
#pragma unroll
    for (int i = 0; i < FREEDOMS; ++i) {
        float force = 0;
#pragma unroll
        for (int j = SYMMETRIC ? i : 0; j < FREEDOMS; ++j) force += stiffness.at[i][j] * u[j];
        energy += u[i] * force;
    }
    sensitivities[element] = -3 * density * density * energy;
}
