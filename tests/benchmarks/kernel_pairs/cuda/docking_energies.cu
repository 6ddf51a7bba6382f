// The soft-core van der Waals and Coulomb energy of each pose of a ligand in a receptor's pocket.
// Poses are [16][3][poses] coordinates, and a pocket atom is its position and its charge.
#include "packed.cuh"

constexpr int ATOMS = 16;
__constant__ float ligand_charges[ATOMS];

extern "C" __global__ void docking_energies(const float* coordinates, const float4* pocket, float* energies,
                                            int poses, int pocket_atoms) {
    int pose = thread_in_grid();
    float ligand[ATOMS][3], energy = 0;
#pragma unroll
    for (int i = 0; i < 3 * ATOMS; ++i) ligand[i / 3][i % 3] = coordinates[i * poses + pose];
#pragma unroll 1
    for (int other = 0; other < pocket_atoms; ++other) {
        float4 atom = pocket[other];
        float potential = 0;
#pragma unroll
        for (int i = 0; i < ATOMS; ++i) {
            float x = ligand[i][0] - atom.x, y = ligand[i][1] - atom.y, z = ligand[i][2] - atom.z;
            float squared = 1 + x * x + y * y + z * z, inverse = RSQRT ? rsqrtf(squared) : 1 / sqrtf(squared);
            float cubed = inverse * inverse * inverse, sixth = cubed * cubed;
            energy += sixth * (sixth - 2);
            potential += ligand_charges[i] * inverse;
        }
        energy += atom.w * potential;
    }
    energies[pose] = energy;
}
