// Von Mises plasticity with two saturating hardening terms: the stress at each Gauss point after a load
// that is applied in substeps. Stresses are deviatoric, in units of three shear moduli.
#include "packed.cuh"

constexpr int COMPONENTS = 6, NEWTON_STEPS = 6;
struct Material {
    float saturated_yield, early_gain, early_rate, late_gain, late_rate;
};

extern "C" __global__ void __launch_bounds__(128)
    return_mapping(const float* increments, const unsigned char* material_of, const Material* library,
                   float* stresses, int materials, int points, int substeps) {
    extern __shared__ Material table[];
    int point = thread_in_grid(), kind = material_of[point];
    float increment[COMPONENTS], stress[COMPONENTS] = {};
#pragma unroll
    for (int i = 0; i < COMPONENTS; ++i) increment[i] = increments[i * points + point];
    for (int i = threadIdx.x; i < materials; i += blockDim.x) table[i] = library[i];
    __syncthreads();
    Material material = table[kind];
    float plastic = 0, yield = material.saturated_yield - material.early_gain - material.late_gain;
#pragma unroll 1
    for (int substep = 0; substep < substeps; ++substep) {
        float squared = 0;
#pragma unroll
        for (int i = 0; i < COMPONENTS; ++i) {
            stress[i] += increment[i];
            squared += stress[i] * stress[i];
        }
        if (1.5f * squared <= yield * yield) continue;
        float trial = sqrtf(1.5f * squared), slip = 0;
#pragma unroll
        for (int step = 0; step < NEWTON_STEPS; ++step) {
            float early = material.early_gain * expf(-material.early_rate * (plastic + slip));
            float late = material.late_gain * expf(-material.late_rate * (plastic + slip));
            float excess = trial - slip - (material.saturated_yield - early - late);
            slip += excess / (1 + material.early_rate * early + material.late_rate * late);
        }
        plastic += slip;
        yield = trial - slip;
        float shrink = yield / trial;
#pragma unroll
        for (int i = 0; i < COMPONENTS; ++i) stress[i] *= shrink;
    }
#pragma unroll
    for (int i = 0; i < COMPONENTS; ++i) stresses[i * points + point] = stress[i];
}
