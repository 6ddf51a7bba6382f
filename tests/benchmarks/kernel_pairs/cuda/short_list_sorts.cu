// Each thread sorts one short list in its own column of shared memory.
constexpr int THREADS = 128;

template <int GAP>
__device__ void insertion_pass(int* column, int length) {
    for (int next = GAP; next < length; ++next) {
        int key = column[next * THREADS], hole = next;
        for (; hole >= GAP && column[(hole - GAP) * THREADS] > key; hole -= GAP)
            column[hole * THREADS] = column[(hole - GAP) * THREADS];
        column[hole * THREADS] = key;
    }
}

extern "C" __global__ void short_list_sorts(const int* keys, const int* lengths, int* sorted, int lists) {
    extern __shared__ int columns[];
    int list = blockIdx.x * THREADS + threadIdx.x, length = lengths[list];
    int* column = columns + threadIdx.x;
#pragma unroll 8
    for (int i = 0; i < length; ++i) column[i * THREADS] = keys[i * lists + list];
    if (SHELL) {
        insertion_pass<10>(column, length);
        insertion_pass<3>(column, length);
    }
    insertion_pass<1>(column, length);
#pragma unroll 8
    for (int i = 0; i < length; ++i) sorted[i * lists + list] = column[i * THREADS];
}
