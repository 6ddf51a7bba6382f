// One D2Q9 lattice Boltzmann step on a periodic lattice. Direction q moves by (q % 3 - 1, q / 3 - 1).
constexpr int NX = 2048, NY = 1024;

__device__ int slot(int cell, int q) { return BY_CELL ? cell * 9 + q : q * NX * NY + cell; }

__device__ int upstream(int cell, int q) {
    return slot((cell / NX + 1 - q / 3 & NY - 1) * NX + (cell + 1 - q % 3 & NX - 1), q);
}

extern "C" __global__ void stream(const REAL* __restrict__ lattice, REAL* __restrict__ out) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
    for (int q = 0; q < 9; ++q) out[slot(cell, q)] = lattice[upstream(cell, q)];
}

extern "C" __global__ void collide(const REAL* lattice, REAL* out, float tau) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    REAL f[9], density = 0, ux = 0, uy = 0, rate = 1 / tau;
#pragma unroll
    for (int q = 0; q < 9; ++q) {
        f[q] = lattice[FUSED ? upstream(cell, q) : slot(cell, q)];
        density += f[q], ux += (q % 3 - 1) * f[q], uy += (q / 3 - 1) * f[q];
    }
    ux /= density, uy /= density;
#pragma unroll
    for (int q = 0; q < 9; ++q) {
        REAL weight = q == 4 ? 4. / 9 : q % 2 ? 1. / 9 : 1. / 36, along = 3 * ((q % 3 - 1) * ux + (q / 3 - 1) * uy);
        REAL excess = f[q] - weight * density * (1 + along + along * along / 2 - REAL(1.5) * (ux * ux + uy * uy));
        out[slot(cell, q)] = f[q] - (DIVIDE ? excess / tau : excess * rate);
    }
}
