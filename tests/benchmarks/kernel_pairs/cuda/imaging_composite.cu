// Blends one RGBA8 layer over another.
#include "packed.cuh"

__device__ unsigned blend(unsigned top, unsigned bottom, unsigned alpha) {
    unsigned sum = top * alpha + bottom * (255 - alpha);
    return SHIFTS ? (sum + 1 + (sum >> 8)) >> 8 : sum / 255;
}

extern "C" __global__ void composite_bytes(const unsigned char* top, const unsigned char* bottom,
                                           unsigned char* out) {
    int first = 4 * thread_in_grid();
    unsigned alpha = top[first + 3];
    for (int i = 0; i < 4; ++i) out[first + i] = blend(top[first + i], bottom[first + i], alpha);
}

extern "C" __global__ void composite(const unsigned* top, const unsigned* bottom, unsigned* out) {
    auto over = load_packed<PIXELS>(top, thread_in_grid()), under = load_packed<PIXELS>(bottom, thread_in_grid());
    Packed<unsigned, PIXELS> mixed = {};
    for (int i = 0; i < PIXELS; ++i)
        for (int bit = 0; bit < 32; bit += 8)
            mixed.at[i] |= blend(over.at[i] >> bit & 255, under.at[i] >> bit & 255, over.at[i] >> 24) << bit;
    store_packed(out, thread_in_grid(), mixed);
}
