// CRC-32 of cells of 64 bytes, each after HEADER words. Shared memory has COPIES copies of the table.
#include "packed.cuh"

constexpr int WORDS = 16, WIDTH = HEADER % 4 ? 1 : 4;

extern "C" __global__ void cell_checksums(const unsigned* __restrict__ cells, const unsigned* __restrict__ remainders,
                                          unsigned* out, int count) {
    __shared__ unsigned table[256][COPIES];
    for (int i = threadIdx.x; i < 256 * COPIES; i += blockDim.x) table[i / COPIES][i % COPIES] = remainders[i / COPIES];
    __syncthreads();
    for (int cell = thread_in_grid(); cell < count; cell += gridDim.x * blockDim.x) {
        unsigned crc = ~0u;
#pragma unroll
        for (int part = 0; part < WORDS / WIDTH; ++part) {
            auto words = load_packed<WIDTH>(cells + cell * (HEADER + WORDS) + HEADER, part);
#pragma unroll
            for (int byte = 0; byte < 4 * WIDTH; ++byte) {
                if (byte % 4 == 0) crc ^= words.at[byte / 4];
                crc = crc >> 8 ^ table[crc & 255][threadIdx.x % COPIES];
            }
        }
        out[cell] = ~crc;
    }
}
