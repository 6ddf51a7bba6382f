// The red half of a Gauss-Seidel sweep on a periodic grid. SPLIT stores all red points before all black ones.
constexpr int NX = 4096;

extern "C" __global__ void relax_red(float* potential, const float* __restrict__ charge, int rows) {
    auto slot = [&](int x, int y) {
        x &= NX - 1, y &= rows - 1;
        return SPLIT ? ((x + y & 1) * rows + y) * (NX / 2) + x / 2 : y * NX + x;
    };
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * NX / 2; i += gridDim.x * blockDim.x) {
        int y = i / (NX / 2), x = 2 * (i % (NX / 2)) + (y & 1);
        potential[slot(x, y)] = 0.25f * (potential[slot(x - 1, y)] + potential[slot(x + 1, y)] +
                                         potential[slot(x, y - 1)] + potential[slot(x, y + 1)] + charge[slot(x, y)]);
    }
}
