// Decodes IMA ADPCM, a call per thread. Calls are interleaved by words of eight codes, and by their samples.
#include "packed.cuh"

constexpr int STEPS = 89;
__constant__ int constant_steps[STEPS];

extern "C" __global__ void adpcm_decoder(
    const unsigned* __restrict__ codes, const int* first_indices, const int* steps,
    short* __restrict__ samples, int calls, int words) {
    __shared__ int shared_steps[STEPS];
    if (!CONSTANT) {
        if (threadIdx.x < STEPS) shared_steps[threadIdx.x] = steps[threadIdx.x];
        __syncthreads();
    }
    int call = thread_in_grid(), index = first_indices[call], level = 0;
    unsigned next = codes[call];
    for (int word = 0; word < words; ++word) {
        unsigned eight = next;
        if (word + 1 < words) next = codes[(word + 1) * calls + call];
        Packed<short, 8> decoded;
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            int code = eight >> 4 * i, size = code & 7;
            int change = (2 * size + 1) * (CONSTANT ? constant_steps[index] : shared_steps[index]) >> 3;
            level = min(max(level + (code & 8 ? -change : change), -32768), 32767);
            index = min(max(index + (size < 4 ? -1 : 2 * size - 6), 0), STEPS - 1);
            if (PACKED_STORES)
                decoded.at[i] = level;
            else
                samples[8 * (word * calls + call) + i] = level;
        }
        if (PACKED_STORES) store_packed(samples, word * calls + call, decoded);
    }
}
