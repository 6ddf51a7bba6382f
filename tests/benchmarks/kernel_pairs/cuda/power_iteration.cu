// The leading eigenvector of each of many band matrices. A block takes a matrix at a time, and a thread a row.
constexpr int SIZE = 256, REACH = 6, DIAGONALS = 2 * REACH + 1, ITERATIONS = 48;
constexpr int UNROLLED = IN_REGISTERS ? DIAGONALS : 1;

__device__ float block_sum(float value) {
    __shared__ __align__(16) float partial[SIZE];
    if (SHUFFLES) {
        for (int offset = 16; offset; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
        if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
        __syncthreads();
        float sum = 0;
        for (int warp = 0; warp < SIZE / 32; ++warp) sum += partial[warp];
        return sum;
    }
    partial[threadIdx.x] = value;
    __syncthreads();
    for (int offset = blockDim.x / 2; offset; offset /= 2) {
        if (threadIdx.x < offset) partial[threadIdx.x] += partial[threadIdx.x + offset];
        __syncthreads();
    }
    return partial[0];
}

extern "C" __global__ void __launch_bounds__(SIZE) iterate(const float* __restrict__ bands, float* out, int matrices) {
    __shared__ float vector[SIZE + 2 * REACH];
    int row = threadIdx.x;
    if (row < REACH) vector[row] = vector[REACH + SIZE + row] = 0;
    for (int matrix = blockIdx.x; matrix < matrices; matrix += gridDim.x) {
        float entries[DIAGONALS], own = 1;
#pragma unroll
        for (int d = 0; d < DIAGONALS; ++d) entries[d] = bands[(matrix * DIAGONALS + d) * SIZE + row];
#pragma unroll 1
        for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
            vector[REACH + row] = own;
            __syncthreads();
            own = 0;
#pragma unroll UNROLLED
            for (int d = 0; d < DIAGONALS; ++d) own += entries[d] * vector[row + d];
            own *= rsqrtf(block_sum(own * own));
        }
        out[matrix * SIZE + row] = own;
    }
}
