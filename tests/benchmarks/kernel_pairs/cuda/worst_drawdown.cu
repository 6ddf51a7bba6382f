// The deepest fall of a price from its running peak. A block takes a path, and a thread two days.
constexpr int THREADS = 512;

__device__ __forceinline__ float warp_max(float x) {
#pragma unroll
    for (int step = 16; step; step /= 2) x = fmaxf(x, __shfl_xor_sync(~0u, x, step));
    return x;
}

__device__ __forceinline__ float peak_before(float peak) {
    __shared__ float peaks[THREADS];
    int t = threadIdx.x, lane = t % 32;
    if (SHUFFLE) {
#pragma unroll
        for (int step = 1; step < 32; step *= 2) peak = fmaxf(peak, __shfl_up_sync(~0u, peak, step));
        if (lane == 31) peaks[t / 32] = peak;
        __syncthreads();
        float in_warp = __shfl_up_sync(~0u, peak, 1);
        return fmaxf(warp_max(lane < t / 32 ? peaks[lane] : 0), lane ? in_warp : 0);
    }
    peaks[t] = peak;
    __syncthreads();
    for (int step = 1; step < THREADS; step *= 2) {
        if (t >= step) peak = fmaxf(peak, peaks[t - step]);
        __syncthreads();
        peaks[t] = peak;
        __syncthreads();
    }
    return t ? peaks[t - 1] : 0;
}

// Only the first thread's result counts.
__device__ __forceinline__ float deepest(float fall) {
    __shared__ float falls[THREADS];
    int t = threadIdx.x;
    if (SHUFFLE) {
        fall = warp_max(fall);
        if (t % 32 == 0) falls[t / 32] = fall;
        __syncthreads();
        return t < 32 ? warp_max(falls[t % (THREADS / 32)]) : 0;
    }
    falls[t] = fall;
    for (int step = THREADS / 2; step; step /= 2) {
        __syncthreads();
        if (t < step) falls[t] = fall = fmaxf(fall, falls[t + step]);
    }
    return fall;
}

extern "C" __global__ void worst_drawdown(const float2* __restrict__ log_prices, float* __restrict__ out) {
    float2 own = log_prices[blockIdx.x * THREADS + threadIdx.x];
    float peak = fmaxf(peak_before(fmaxf(own.x, own.y)), own.x);
    float fall = deepest(peak - fminf(own.x, own.y));
    if (threadIdx.x == 0) out[blockIdx.x] = 1 - __expf(-fall);
}
