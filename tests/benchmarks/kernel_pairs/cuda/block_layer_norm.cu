// A block normalises a row of 1024.
constexpr int WIDTH = 1024, ITEMS = WIDTH / THREADS;

__device__ __forceinline__ float warp_sum(float x) {
#pragma unroll
    for (int step = 16; step; step /= 2) x += __shfl_xor_sync(~0u, x, step);
    return x;
}

__device__ __forceinline__ float block_sum(float x, float* partial) {
    int t = threadIdx.x;
    if (SHUFFLE) {
        x = warp_sum(x);
        if (t % 32 == 0) partial[t / 32] = x;
        __syncthreads();
        float sum = 0;
#pragma unroll
        for (int warp = 0; warp < THREADS / 32; ++warp) sum += partial[warp];
        return sum;
    }
    partial[t] = x;
    __syncthreads();
    for (int step = blockDim.x / 2; step; step /= 2) {
        if (t < step) partial[t] += partial[t + step];
        __syncthreads();
    }
    return partial[0];
}

extern "C" __global__ void block_layer_norm(const float* __restrict__ x, const float* __restrict__ gain,
                                            float* __restrict__ out) {
    extern __shared__ __align__(16) float scratch[];
    int start = blockIdx.x * WIDTH + threadIdx.x;
    float values[ITEMS], sum = 0, squares = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) sum += values[i] = x[start + i * THREADS];
    float mean = block_sum(sum, scratch) / WIDTH;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) squares += (values[i] - mean) * (values[i] - mean);
    float variance = block_sum(squares, scratch + THREADS) / WIDTH + 1e-5f;
    float scale = RSQRT ? rsqrtf(variance) : 1 / sqrtf(variance);
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) out[start + i * THREADS] = (values[i] - mean) * scale * gain[threadIdx.x + i * THREADS];
}
