// Turns a square image by a quarter. Without MIRROR it only transposes. Blocks are 32 x 8.
extern "C" __global__ void turn(const float* __restrict__ image, float* __restrict__ out, int size, int pitch) {
    __shared__ float tile[32][32 + PAD];
    int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
    auto target = [&](int row, int column) { return (MIRROR ? size - 1 - column : column) * pitch + row; };
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        int y = threadIdx.y + 8 * i;
        float value = image[(top + y) * pitch + left + x];
        if (TILED) tile[y][x] = value;
        else out[target(top + y, left + x)] = value;
    }
    if (!TILED) return;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        int y = threadIdx.y + 8 * i;
        out[target(top + x, left + y)] = tile[x][y];
    }
}

extern "C" __global__ void mirror(const float4* image, float4* out, int size, int quads) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    out[(size - 1 - y) * quads + x] = image[y * quads + x];
}
