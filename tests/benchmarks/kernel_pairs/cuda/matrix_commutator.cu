// The commutator AB - BA of two square matrices. A thread makes one element.
constexpr int TILE = 32;

extern "C" __global__ void __launch_bounds__(TILE * TILE, 2)
    commute(const float* __restrict__ a, const float* __restrict__ b, float* out) {
    __shared__ __align__(16) float a_rows[TILE][TILE], b_rows[TILE][TILE], a_columns[TILE][TILE], b_columns[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float forward = 0, backward = 0;
    if (TILED) {
#pragma unroll 1
        for (int first = 0; first < SIZE; first += TILE) {
            int along = row * SIZE + first + x, down = (first + y) * SIZE + column;
            a_rows[y][x] = a[along], b_rows[y][x] = b[along];
            a_columns[y][x] = a[down], b_columns[y][x] = b[down];
            __syncthreads();
#pragma unroll 8
            for (int k = 0; k < TILE; ++k) {
                forward += a_rows[y][k] * b_columns[k][x];
                backward += b_rows[y][k] * a_columns[k][x];
            }
            __syncthreads();
        }
    } else {
#pragma unroll 4
        for (int k = 0; k < SIZE; ++k) {
            forward += a[row * SIZE + k] * b[k * SIZE + column];
            backward += b[row * SIZE + k] * a[k * SIZE + column];
        }
    }
    out[row * SIZE + column] = forward - backward;
}
