// Runs an automaton over lines of 4-bit character classes, STRIDE characters a step and LINES lines a thread.
constexpr int STATES = 32, CHUNKS = 16, BITS = 4 * STRIDE, SYMBOLS = 1 << BITS;

extern "C" __global__ void log_automaton(const uint4* __restrict__ text, const uint4* __restrict__ transitions,
                                         int* out, int count) {
    extern __shared__ __align__(16) unsigned char table[];
    for (int i = threadIdx.x; i < STATES * SYMBOLS / 16; i += 128) ((uint4*)table)[i] = transitions[i];
    __syncthreads();
    unsigned first = blockIdx.x * 128 * LINES + threadIdx.x, states[LINES] = {};
#pragma unroll 1
    for (int chunk = 0; chunk < CHUNKS; ++chunk) {
        uint4 held[LINES];
#pragma unroll
        for (int line = 0; line < LINES; ++line) held[line] = text[chunk * count + first + 128 * line];
#pragma unroll
        for (int bit = 0; bit < 128; bit += BITS)
#pragma unroll
            for (int line = 0; line < LINES; ++line) {
                unsigned symbol = ((unsigned*)&held[line])[bit / 32] >> bit % 32 & SYMBOLS - 1;
                states[line] = table[states[line] * SYMBOLS + symbol];
            }
    }
#pragma unroll
    for (int line = 0; line < LINES; ++line) out[first + 128 * line] = states[line];
}
