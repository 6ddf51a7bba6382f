// Descrambles the soft bits of a retransmission, and adds them to those of the earlier attempts.
#include "packed.cuh"

using Soft = Packed<STORED, WIDTH>;

__device__ Soft descrambled(Soft soft, const unsigned* sequence, unsigned group) {
    unsigned flips = sequence[group * WIDTH / 32] >> group * WIDTH % 32;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
        float value = soft.at[i];
        unsigned flip = flips >> i & 1;
        soft.at[i] = BY_XOR ? __uint_as_float(__float_as_uint(value) ^ flip << 31) : flip ? -value : value;
    }
    return soft;
}

extern "C" __global__ void descramble(const STORED* received, const unsigned* sequence, STORED* plain) {
    int group = thread_in_grid();
    store_packed(plain, group, descrambled(load_packed<WIDTH>(received, group), sequence, group));
}

extern "C" __global__ void harq_combining(const STORED* received, const unsigned* sequence, STORED* buffer) {
    int group = thread_in_grid();
    Soft fresh = load_packed<WIDTH>(received, group), kept = load_packed<WIDTH>(buffer, group);
    if (FUSED) fresh = descrambled(fresh, sequence, group);
#pragma unroll
    for (int i = 0; i < WIDTH; ++i)
        kept.at[i] = fminf(fmaxf(float(kept.at[i]) + float(fresh.at[i]), -20), 20);
    store_packed(buffer, group, kept);
}
