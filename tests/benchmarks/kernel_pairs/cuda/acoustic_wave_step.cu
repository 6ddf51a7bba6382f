// One time step of the acoustic wave equation, of eighth order in space. Only `current` has a halo.
constexpr int SIDE = 256, RADIUS = 4, MARGIN = 32, ROW = SIDE + MARGIN, PLANE = ROW * (SIDE + 2 * RADIUS);

extern "C" __global__ void __launch_bounds__(256)
    acoustic_wave_step(const float* __restrict__ current, const float* __restrict__ previous,
                       const float* __restrict__ courant_squared, float* __restrict__ next) {
    constexpr float weights[] = {-205.f / 72, 8.f / 5, -1.f / 5, 8.f / 315, -1.f / 560};
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int top = blockIdx.z * DEPTH;
    const float* above = current + top * PLANE + (y + RADIUS) * ROW + MARGIN + x;
    float column[DEPTH + 2 * RADIUS];
#pragma unroll
    for (int z = 0; z < DEPTH + 2 * RADIUS; ++z) column[z] = above[z * PLANE];
#pragma unroll
    for (int z = 0; z < DEPTH; ++z) {
        const float* here = above + (z + RADIUS) * PLANE;
        float pressure = column[z + RADIUS], laplacian = 3 * weights[0] * pressure;
#pragma unroll
        for (int r = 1; r <= RADIUS; ++r) {
            float in_plane = here[-r] + here[r] + here[-r * ROW] + here[r * ROW];
            laplacian += weights[r] * (in_plane + column[z + RADIUS - r] + column[z + RADIUS + r]);
        }
        int point = ((top + z) * SIDE + y) * SIDE + x;
        next[point] = 2 * pressure - previous[point] + courant_squared[point] * laplacian;
    }
}
