// Resamples by 4 / 3. Neighbouring outputs use different phases of the filter.
constexpr int THREADS = 256, ROUNDS = 4, UP = 4, DOWN = 3, TAPS = 32;

__constant__ float phases[UP][TAPS];

extern "C" __global__ void polyphase_resampler(const float* __restrict__ signal, const float* __restrict__ filter,
                                               float* __restrict__ out) {
    __shared__ float staged[UP][TAPS + PAD];
    if (STAGED) {
        if (threadIdx.x < UP * TAPS) staged[threadIdx.x / TAPS][threadIdx.x % TAPS] = filter[threadIdx.x];
        __syncthreads();
    }
#pragma unroll 1
    for (int round = 0; round < ROUNDS; ++round) {
        int i = (blockIdx.x * ROUNDS + (BACKWARDS ? ROUNDS - 1 - round : round)) * THREADS + threadIdx.x;
        int phase = i * DOWN % UP, first = i * DOWN / UP;
        float sum = 0;
#pragma unroll
        for (int t = 0; t < TAPS; ++t) sum += (STAGED ? staged[phase][t] : phases[phase][t]) * signal[first + t];
        out[i] = sum;
    }
}
