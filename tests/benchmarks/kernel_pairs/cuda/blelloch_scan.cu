// Exclusive prefix sums of segments of 1024, by a sweep up a tree and a sweep down it.
constexpr int THREADS = 512, LENGTH = 2 * THREADS;

__device__ int padded(unsigned index) { return PAD ? index + index / 32 : index; }

// The right child that this thread has at a level, or none: an index beyond the segment.
__device__ int right_child(int span) {
    int ordinal = threadIdx.x + 1;
    if (PACKED) return 2 * span * ordinal - 1;
    return (ordinal & (span - 1)) == 0 ? 2 * ordinal - 1 : LENGTH;
}

extern "C" __global__ void __launch_bounds__(THREADS) blelloch_scan(const int* values, int* sums) {
    __shared__ int tree[LENGTH + LENGTH / 32];
    int thread = threadIdx.x, index = blockIdx.x * LENGTH + thread;
    tree[padded(thread)] = values[index];
    tree[padded(thread + THREADS)] = values[index + THREADS];
#pragma unroll 1
    for (int span = 1; span < THREADS; span *= 2) {
        __syncthreads();
        int right = right_child(span);
        if (right < LENGTH) tree[padded(right)] += tree[padded(right - span)];
    }
    __syncthreads();
    if (thread == 0) tree[padded(LENGTH - 1)] = 0;
#pragma unroll 1
    for (int span = THREADS; span > 0; span >>= 1) {
        __syncthreads();
        int right = right_child(span);
        if (right < LENGTH) {
            int left_sum = tree[padded(right - span)], before = tree[padded(right)];
            tree[padded(right - span)] = before;
            tree[padded(right)] = before + left_sum;
        }
    }
    __syncthreads();
    sums[index] = tree[padded(thread)];
    sums[index + THREADS] = tree[padded(thread + THREADS)];
}
