// A CSR matrix times a vector, with LANES threads to a row.
extern "C" __global__ void csr_product(const int* starts, const INDEX* columns, const REAL* values, const REAL* x,
                                       REAL* out) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / LANES, lane = thread % LANES;
    REAL sum = 0;
    int end = starts[row + 1];
#pragma unroll 1
    for (int first = starts[row] + lane; first < end; first += 4 * LANES) {
        REAL entries[4];
        INDEX at[4];
#pragma unroll
        for (int j = 0; j < 4; ++j) {
            int i = first + j * LANES;
            entries[j] = i < end ? values[i] : 0, at[j] = i < end ? columns[i] : row;
        }
#pragma unroll
        for (int j = 0; j < 4; ++j) sum += entries[j] * x[at[j]];
    }
    for (int step = LANES / 2; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (lane == 0) out[row] = sum;
}
