// Parallel X-rays through a volume [y][x][slice], interpolated along x in each row, by Joseph's method.
constexpr int SIDE = 256, SLICES = 64;

extern "C" __global__ void joseph_projection(const float* volume, const float* angles, float* sinogram) {
    int slice = blockIdx.x * blockDim.x + threadIdx.x, ray = blockIdx.y * blockDim.y + threadIdx.y;
    float angle = angles[blockIdx.z], sum = 0;
    float slope = FAST ? __tanf(angle) : tanf(angle);
    float stretch = FAST ? __fdividef(1, __cosf(angle)) : 1 / cosf(angle);
    float entry = (ray - SIDE / 2) * stretch + SIDE / 2 - slope * (SIDE / 2);
#pragma unroll 4
    for (int y = 0; y < SIDE; ++y) {
        float x = fminf(fmaxf(entry + slope * y, 0), SIDE - 2);
        int left = x;
        const float* at = volume + ((y * SIDE + left) * SLICES + slice);
        sum += at[0] + (x - left) * (at[SLICES] - at[0]);
    }
    sinogram[(blockIdx.z * SIDE + ray) * SLICES + slice] = sum * stretch;
}
