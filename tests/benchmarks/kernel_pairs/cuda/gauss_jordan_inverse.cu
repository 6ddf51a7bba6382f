// Inverts diagonally dominant 8 x 8 blocks for a preconditioner, one to a thread. Each entry has its own plane.
constexpr int SIZE = 8;

extern "C" __global__ void invert(const float* __restrict__ blocks, float* __restrict__ out) {
    int block = blockIdx.x * blockDim.x + threadIdx.x;
    float a[SIZE][SIZE];
#pragma unroll
    for (int entry = 0; entry < SIZE * SIZE; ++entry) a[entry / SIZE][entry % SIZE] = blocks[entry * PITCH + block];
#pragma unroll
    for (int pivot = 0; pivot < SIZE; ++pivot) {
        float inverse = __fdividef(1, a[pivot][pivot]);
        a[pivot][pivot] = 1;
#pragma unroll
        for (int column = 0; column < SIZE; ++column) a[pivot][column] *= inverse;
#pragma unroll
        for (int row = 0; row < SIZE; ++row) {
            if (row == pivot) continue;
            float factor = a[row][pivot];
            a[row][pivot] = 0;
#pragma unroll
            for (int column = 0; column < SIZE; ++column) a[row][column] -= factor * a[pivot][column];
        }
    }
#pragma unroll
    for (int entry = 0; entry < SIZE * SIZE; ++entry) out[entry * PITCH + block] = a[entry / SIZE][entry % SIZE];
}
