// The largest reading of each sensor. A block of 256 threads takes one sensor's segment, a multiple of 1024 long.
extern "C" __global__ void segment_peaks(const int* order, const int* starts, const float* readings, float* out) {
    __shared__ float of_warps[8];
    int segment = order[blockIdx.x], end = starts[segment + 1];
    float peak = -1e30f;
#pragma unroll 1
    for (int i = starts[segment] + threadIdx.x; i < end; i += 256 * LOADS)
#pragma unroll
        for (int j = 0; j < LOADS; ++j) peak = fmaxf(peak, readings[i + 256 * j]);
    for (int step = 16; step; step /= 2) peak = fmaxf(peak, __shfl_xor_sync(~0u, peak, step));
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = peak;
    __syncthreads();
    if (threadIdx.x) return;
    for (int warp = 1; warp < 8; ++warp) peak = fmaxf(peak, of_warps[warp]);
    out[segment] = peak;
}
