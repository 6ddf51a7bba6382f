// Transposes a matrix in tiles of 32 x 32.
constexpr int TILE = 32;

__device__ int place(int row, int column) {
    return SWIZZLE ? row * TILE + (column ^ row) : row * (TILE + 1) + column;
}

extern "C" __global__ void tile_transpose(const float* __restrict__ from, float* __restrict__ to, int rows,
                                          int columns) {
    __shared__ float tile[TILE * (TILE + 1)];
    int x = threadIdx.x, top = blockIdx.y * TILE, left = blockIdx.x * TILE;
#pragma unroll
    for (int down = 0; down < TILE; down += BLOCK_ROWS) {
        int y = threadIdx.y + down;
        float value = from[(top + y) * columns + left + x];
        if (STAGED)
            tile[place(y, x)] = value;
        else
            to[(left + x) * rows + top + y] = value;
    }
    if (!STAGED) return;
    __syncthreads();
#pragma unroll
    for (int down = 0; down < TILE; down += BLOCK_ROWS) {
        int y = threadIdx.y + down;
        to[(left + y) * rows + top + x] = tile[place(x, y)];
    }
}
