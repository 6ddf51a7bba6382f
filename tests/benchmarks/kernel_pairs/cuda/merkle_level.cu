// A level of a Merkle tree: SHA-256 of each two digests, which takes a block of data and a block of padding.
#include "packed.cuh"

__constant__ unsigned initial[8], rounds[64];

__device__ unsigned rotate(unsigned x, int by) { return __funnelshift_r(x, x, by); }

template <int UNROLL>
__device__ __forceinline__ void compress(unsigned (&state)[8], unsigned (&w)[64]) {
#pragma unroll UNROLL
    for (int i = 16; i < 64; ++i) {
        unsigned far = w[i - 15], near = w[i - 2];
        w[i] = w[i - 16] + w[i - 7] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) +
               (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
    }
    auto [a, b, c, d, e, f, g, h] = state;
#pragma unroll UNROLL
    for (int i = 0; i < 64; ++i) {
        unsigned chosen = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (e & f ^ ~e & g) + rounds[i] + w[i];
        unsigned voted = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + (a & b ^ a & c ^ b & c);
        h = g, g = f, f = e, e = d + chosen, d = c, c = b, b = a, a = chosen + voted;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

extern "C" __global__ void merkle_level(const unsigned* __restrict__ children, const unsigned* __restrict__ padding,
                                        unsigned* out) {
    int node = thread_in_grid();
    unsigned state[8], data[64], tail[64];
#pragma unroll
    for (int i = 0; i < 8; ++i) state[i] = initial[i];
#pragma unroll
    for (int part = 0; part < 16 / WIDTH; ++part) {
        auto words = load_packed<WIDTH>(children + 16 * node, part);
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) data[part * WIDTH + i] = words.at[i];
    }
    compress<UNROLLED ? 64 : 8>(state, data);
    // The compiler works out the whole schedule of a known block.
#pragma unroll
    for (int i = 0; i < 16; ++i) tail[i] = !KNOWN_PADDING ? padding[i] : i == 0 ? 1u << 31 : i == 15 ? 512 : 0;
    compress<UNROLLED ? 64 : 8>(state, tail);
    store_packed<4>(out, 2 * node, {state[0], state[1], state[2], state[3]});
    store_packed<4>(out, 2 * node + 1, {state[4], state[5], state[6], state[7]});
}
