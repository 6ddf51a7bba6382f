// Conductance-based neurons with sodium, potassium and leak currents, advanced by Euler steps.
// A state is the potential in millivolts and three gates.
#include "packed.cuh"

__device__ float gate_change(float gate, float potential, float midpoint, float steepness, float fastest) {
    float distance = (potential - midpoint) * steepness, steady = 1 / (1 + expf(-distance));
    float time_constant = fastest * (1 + 8 * expf(-0.25f * distance * distance));
    return (steady - gate) / time_constant;
}

extern "C" __global__ void membrane_potentials(const float4* states, const float* currents, float4* advanced,
                                               int steps) {
    int neuron = thread_in_grid();
    auto [potential, m, h, n] = states[neuron];
    float injected = currents[neuron];
    for (int step = 0; step < steps; ++step) {
        float sodium = 120 * m * m * m * h * (potential - 50);
        float potassium = 36 * n * n * n * n * (potential + 77);
        m += TIME_STEP * gate_change(m, potential, -40, 0.11f, 0.05f);
        h += TIME_STEP * gate_change(h, potential, -62, -0.14f, 1);
        n += TIME_STEP * gate_change(n, potential, -53, 0.07f, 0.7f);
        potential += TIME_STEP * (injected - sodium - potassium - 0.3f * (potential + 54.4f));
    }
    advanced[neuron] = {potential, m, h, n};
}
