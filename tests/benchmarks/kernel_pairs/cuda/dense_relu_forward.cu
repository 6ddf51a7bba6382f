// out = relu(x @ weights + bias). A block makes 64 x 64 elements, and a thread TILE x TILE of them.
constexpr int SIDE = 64, DEPTH = 16, SPAN = SIDE / TILE, THREADS = SPAN * SPAN;

extern "C" __global__ void __launch_bounds__(THREADS, 1024 / THREADS * (TILE == 2 ? 2 : 1))
    dense_relu_forward(const float* __restrict__ x, const float* __restrict__ weights, const float* __restrict__ bias,
                       float* __restrict__ out, int inputs, int outputs) {
    __shared__ float xs[DEPTH][SIDE + PAD], ws[DEPTH][SIDE + 2];
    int tx = threadIdx.x % SPAN, ty = threadIdx.x / SPAN, top = blockIdx.y * SIDE, left = blockIdx.x * SIDE;
    float sums[TILE][TILE] = {};
#pragma unroll 1
    for (int start = 0; start < inputs; start += DEPTH) {
#pragma unroll
        for (int part = 0; part < SIDE * DEPTH / THREADS; ++part) {
            int n = part * THREADS + threadIdx.x;
            xs[n % DEPTH][n / DEPTH] = x[(top + n / DEPTH) * inputs + start + n % DEPTH];
            int k = ALONG_ROWS ? n / SIDE : n % DEPTH, column = ALONG_ROWS ? n % SIDE : n / DEPTH;
            ws[k][column] = weights[(start + k) * outputs + left + column];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; ++k)
#pragma unroll
            for (int i = 0; i < TILE; ++i)
#pragma unroll
                for (int j = 0; j < TILE; ++j) sums[i][j] += xs[k][ty + i * SPAN] * ws[k][tx + j * SPAN];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < TILE; ++i)
#pragma unroll
        for (int j = 0; j < TILE; ++j) {
            int column = left + tx + j * SPAN;
            out[(top + ty + i * SPAN) * outputs + column] = fmaxf(sums[i][j] + bias[column], 0);
        }
}
