// A 128-tap filter. A thread makes OUTPUTS neighbouring samples: an odd number keeps lanes in different banks.
constexpr int THREADS = 256, TAPS = 128, SPAN = THREADS * OUTPUTS;

__constant__ float taps[TAPS];

extern "C" __global__ void fir_filter(const float* __restrict__ signal, float* __restrict__ out) {
    __shared__ float staged[SPAN + TAPS];
    const float* window = signal + blockIdx.x * SPAN;
    if (STAGED) {
#pragma unroll
        for (int i = 0; i < SPAN + TAPS; i += THREADS)
            if (i + threadIdx.x < SPAN + TAPS) staged[i + threadIdx.x] = window[i + threadIdx.x];
        __syncthreads();
        window = staged;
    }
    window += threadIdx.x * OUTPUTS;
    float sums[OUTPUTS] = {};
#pragma unroll
    for (int t = 0; t < TAPS; ++t)
#pragma unroll
        for (int i = 0; i < OUTPUTS; ++i) sums[i] += taps[t] * window[t + i];
#pragma unroll
    for (int i = 0; i < OUTPUTS; ++i) out[blockIdx.x * SPAN + threadIdx.x * OUTPUTS + i] = sums[i];
}
