// Sums a radio telescope's channels along the delays of eight trial dispersion measures.
constexpr int THREADS = 256, CHANNELS = 64, TRIALS = 8, MARGIN = 64, STAGED = 16;

__device__ int delay(int trial, int channel) { return trial * channel * channel >> 9; }

extern "C" __global__ void direct(const float* __restrict__ power, float* out, int samples) {
    int trial = TRIALS_FIRST ? blockIdx.x : blockIdx.y;
    int time = (TRIALS_FIRST ? blockIdx.y : blockIdx.x) * THREADS + threadIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int first = 0; first < CHANNELS; first += AT_ONCE) {
#pragma unroll
        for (int k = 0; k < AT_ONCE; ++k) sum += power[(first + k) * (samples + MARGIN) + time + delay(trial, first + k)];
    }
    out[trial * samples + time] = sum;
}

extern "C" __global__ void staged(const float* __restrict__ power, float* out, int samples) {
    __shared__ float window[STAGED][THREADS + MARGIN];
    int time = blockIdx.x * THREADS + threadIdx.x;
    float sums[TRIALS] = {};
#pragma unroll
    for (int first = 0; first < CHANNELS; first += STAGED) {
#pragma unroll
        for (int k = 0; k < STAGED; ++k) {
            const float* from = power + (first + k) * (samples + MARGIN) + time;
            window[k][threadIdx.x] = from[0];
            if (threadIdx.x < MARGIN) window[k][THREADS + threadIdx.x] = from[THREADS];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < STAGED; ++k)
#pragma unroll
            for (int trial = 0; trial < TRIALS; ++trial) sums[trial] += window[k][threadIdx.x + delay(trial, first + k)];
        __syncthreads();
    }
#pragma unroll
    for (int trial = 0; trial < TRIALS; ++trial) out[trial * samples + time] = sums[trial];
}
