// Integrates one reaction in every cell. Hot cells are stiff, and take four times the substeps.
extern "C" __global__ void burn(const float* temperatures, float* out, int cells) {
    int chunk = (cells / 1024 + gridDim.x - 1) / gridDim.x * 1024;
    int first = blockIdx.x * (CYCLIC ? 1024 : chunk), end = CYCLIC ? cells : min(first + chunk, cells);
    for (int i = first + threadIdx.x; i < end; i += CYCLIC ? gridDim.x * 1024 : 1024) {
        float temperature = temperatures[i], fuel = 1;
        int substeps = temperature > 1.75f ? 96 : 24;
        float dt = 1.f / substeps;
#pragma unroll 4
        for (int substep = 0; substep < substeps; ++substep) {
            float burnt = dt * fuel * __expf(__fdividef(-2, temperature));
            fuel -= burnt, temperature += 3 * burnt;
        }
        out[i] = temperature;
    }
}
