// Mott's trimming of sequencing reads: the score and end of the stretch that most exceeds a quality cutoff.
constexpr int THREADS = 128, WORDS = 32;

extern "C" __global__ void __launch_bounds__(THREADS)
    quality_trimming(const unsigned* qualities, int2* stretches, int pitch, int cutoff) {
    const unsigned* reads = qualities + blockIdx.x * THREADS * WORDS;
#if STAGED
    extern __shared__ unsigned staged[];
#pragma unroll 8
    for (int i = 0; i < WORDS; ++i) {
        int row = i * (THREADS / WORDS) + threadIdx.x / WORDS;
        staged[row * pitch + threadIdx.x % WORDS] = reads[i * THREADS + threadIdx.x];
    }
    __syncthreads();
    const unsigned* read = staged + threadIdx.x * pitch;
#else
    const unsigned* read = reads + threadIdx.x * WORDS;
#endif
    int score = 0, best = 0;  // the best score, with its end in the lowest byte
#pragma unroll
    for (int word = 0; word < WORDS; ++word) {
        unsigned four = read[word];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            score = max(score + int(four >> 8 * i & 255) - cutoff, 0);
            best = max(best, score * 256 + 4 * word + i);
        }
    }
    stretches[blockIdx.x * THREADS + threadIdx.x] = {best >> 8, best & 255};
}
