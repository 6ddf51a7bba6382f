// Counts how often each key occurs.
extern "C" __global__ void wide_histogram(const int4* keys, int* counts, int groups_per_thread, int bins) {
    extern __shared__ int private_counts[];
    if (PRIVATIZED) {
        for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) private_counts[bin] = 0;
        __syncthreads();
    }
    int* tally = PRIVATIZED ? private_counts : counts;
    int thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
#pragma unroll 1
    for (int i = 0; i < groups_per_thread; ++i) {
        int4 four = keys[INTERLEAVED ? i * threads + thread : thread * groups_per_thread + i];
        atomicAdd(&tally[four.x], 1);
        atomicAdd(&tally[four.y], 1);
        atomicAdd(&tally[four.z], 1);
        atomicAdd(&tally[four.w], 1);
    }
    if (PRIVATIZED) {
        __syncthreads();
        for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
            atomicAdd(&counts[bin], private_counts[bin]);
    }
}
