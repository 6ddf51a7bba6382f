// Each thread resamples the observations with replacement and reports its mean.
#include "packed.cuh"

extern "C" __global__ void bootstrap_means(const float* __restrict__ sample, const long long* __restrict__ seeds,
                                           float* __restrict__ out, int size, int draws) {
    extern __shared__ __align__(16) float staged[];
    if (STAGED) {
        for (int i = threadIdx.x; i < size / COPY_WIDTH; i += blockDim.x)
            store_packed<COPY_WIDTH>(staged, i, load_packed<COPY_WIDTH>(sample, i));
        __syncthreads();
    }
    unsigned long long state = seeds[thread_in_grid()];
    float sum = 0;
#pragma unroll 4
    for (int draw = 0; draw < draws; ++draw) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        unsigned pick = MODULO ? (state >> 16) % size : __umulhi(state >> 32, size);
        sum += STAGED ? staged[pick] : sample[pick];
    }
    out[thread_in_grid()] = sum / draws;
}
