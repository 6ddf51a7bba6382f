// Sums amounts by one of 32 keys. A block of 128 threads writes its own partial sums for 16384 rows.
#include "packed.cuh"

constexpr int GROUPS = 32, THREADS = 128, COPIES = ATOMIC ? 1 : THREADS;

__device__ int slot(int copy, int group) { return BY_THREAD ? copy * GROUPS + group : group * COPIES + copy; }

extern "C" __global__ void group_sums(const unsigned char* keys, const int* amounts, int* partials) {
    __shared__ int sums[GROUPS * COPIES];
    for (int i = threadIdx.x; i < GROUPS * COPIES; i += THREADS) sums[i] = 0;
    __syncthreads();
#pragma unroll 4
    for (int pass = 0; pass < 32; ++pass) {
        int quad = (blockIdx.x * 32 + pass) * THREADS + threadIdx.x;
        auto key = load_packed<4>(keys, quad);
        auto amount = load_packed<4>(amounts, quad);
        for (int i = 0; i < 4; ++i)
            if (ATOMIC) atomicAdd(sums + key.at[i], amount.at[i]);
            else sums[slot(threadIdx.x, key.at[i])] += amount.at[i];
    }
    __syncthreads();
    if (threadIdx.x >= GROUPS) return;
    int sum = 0;
    for (int copy = 0; copy < COPIES; ++copy) sum += sums[slot((copy + threadIdx.x) % COPIES, threadIdx.x)];
    partials[blockIdx.x * GROUPS + threadIdx.x] = sum;
}
