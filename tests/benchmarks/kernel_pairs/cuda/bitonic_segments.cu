// A block sorts a segment in shared memory.
constexpr int THREADS = 1024, KEYS = 2 * THREADS;

__device__ __forceinline__ void order(float* keys, int low, int high, bool rising) {
    float a = keys[low], b = keys[high];
    if ((a > b) == rising) keys[low] = b, keys[high] = a;
}

extern "C" __global__ void __launch_bounds__(THREADS) bitonic_segments(const float* in, float* out, int length) {
    __shared__ float keys[KEYS];
    int t = threadIdx.x, start = blockIdx.x * KEYS;
    keys[t] = in[start + t], keys[t + THREADS] = in[start + t + THREADS];
    __syncthreads();
    for (int run = 2; run <= length; run *= 2)
        for (int stride = run / 2; stride; stride >>= 1) {
            if (BY_PAIR) {
                int low = 2 * t - (MASKS ? t & (stride - 1) : t % stride);
                order(keys, low, low + stride, !(low & run));
            } else {
#pragma unroll
                for (int half = 0; half < KEYS; half += THREADS)
                    if (int i = half + t; (i ^ stride) > i) order(keys, i, i ^ stride, !(i & run));
            }
            // Up to a stride of 32, a warp keeps to its own 64 keys.
            if (WARP_SYNC && stride <= 32 && (stride > 1 || run < 64)) __syncwarp();
            else __syncthreads();
        }
    out[start + t] = keys[t], out[start + t + THREADS] = keys[t + THREADS];
}
