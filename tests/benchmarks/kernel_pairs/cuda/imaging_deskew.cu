// Rotates a square image about its centre, with bilinear sampling.
extern "C" __global__ void deskew(const float* __restrict__ image, float* out, int size, float angle, float sine,
                                  float cosine) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!HOST_ANGLE) sincosf(angle, &sine, &cosine);
    float centre = 0.5f * size, dx = x - centre, dy = y - centre;
    float u = fminf(fmaxf(centre + cosine * dx - sine * dy, 0), size - 2);
    float v = fminf(fmaxf(centre + sine * dx + cosine * dy, 0), size - 2);
    int column = u, row = v;
    const float* corner = image + row * size + column;
    float upper = corner[0] + (u - column) * (corner[1] - corner[0]);
    float lower = corner[size] + (u - column) * (corner[size + 1] - corner[size]);
    out[y * size + x] = upper + (v - row) * (lower - upper);
}
