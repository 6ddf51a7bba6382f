// The lower triangle of a panel times its own transpose, in tiles of 64 x 64. A thread makes OWNED x OWNED elements.
constexpr int TILE = 64, DEPTH = 16, SIDE = TILE / OWNED, THREADS = SIDE * SIDE;

extern "C" __global__ void __launch_bounds__(THREADS, OWNED == 2 ? 2 : 4)
    rank_update(const float* __restrict__ panel, float* out, int size, int rank) {
    __shared__ float left[DEPTH][TILE + PAD], right[DEPTH][TILE + PAD];
    if (TRIANGLE && blockIdx.x > blockIdx.y) return;
    int top = blockIdx.y * TILE, start = blockIdx.x * TILE, x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    float sums[OWNED][OWNED] = {};
#pragma unroll 1
    for (int first = 0; first < rank; first += DEPTH) {
#pragma unroll
        for (int pass = 0; pass < TILE * DEPTH / THREADS; ++pass) {
            int row = pass * (THREADS / DEPTH) + threadIdx.x / DEPTH, k = threadIdx.x % DEPTH;
            left[k][row] = panel[(top + row) * rank + first + k];
            right[k][row] = panel[(start + row) * rank + first + k];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; ++k)
#pragma unroll
            for (int i = 0; i < OWNED; ++i)
#pragma unroll
                for (int j = 0; j < OWNED; ++j) sums[i][j] += left[k][y + i * SIDE] * right[k][x + j * SIDE];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < OWNED; ++i)
#pragma unroll
        for (int j = 0; j < OWNED; ++j) out[(top + y + i * SIDE) * size + start + x + j * SIDE] = sums[i][j];
}
