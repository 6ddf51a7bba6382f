// The inclusive prefix sums of each row of 1024.
constexpr int WIDTH = 1024, THREADS = WIDTH / ITEMS;

struct __align__(4 * ITEMS) Items { float values[ITEMS]; };

__device__ __forceinline__ float warp_scan(float x) {
#pragma unroll
    for (int step = 1; step < 32; step *= 2) {
        float earlier = __shfl_up_sync(~0u, x, step);
        if (threadIdx.x % 32 >= step) x += earlier;
    }
    return x;
}

__device__ __forceinline__ float block_scan(float x) {
    __shared__ float partial[THREADS];
    int t = threadIdx.x;
    if (SHUFFLE) {
        x = warp_scan(x);
        if (t % 32 == 31) partial[t / 32] = x;
        __syncthreads();
        if (t < 32) partial[t] = warp_scan(t < THREADS / 32 ? partial[t] : 0.f);
        __syncthreads();
        return t < 32 ? x : x + partial[t / 32 - 1];
    }
#pragma unroll
    for (int step = 1; step < THREADS; step *= 2) {
        partial[t] = x;
        __syncthreads();
        if (t >= step) x += partial[t - step];
        __syncthreads();
    }
    return x;
}

extern "C" __global__ void __launch_bounds__(THREADS) running_totals(const Items* in, Items* out) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    Items items = in[i];
#pragma unroll
    for (int e = 1; e < ITEMS; ++e) items.values[e] += items.values[e - 1];
    float own = items.values[ITEMS - 1], before = block_scan(own) - own;
#pragma unroll
    for (int e = 0; e < ITEMS; ++e) items.values[e] += before;
    out[i] = items;
}
