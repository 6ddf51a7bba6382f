// The least hashes of each read's 12-mers. Reads are stored by position, two bits a byte.
constexpr int K = 12, HASHES = 4;
constexpr unsigned PRIME = 2147483647;

extern "C" __global__ void read_minhash(const unsigned char* __restrict__ reads, unsigned* __restrict__ sketches,
                                        int count, int length, unsigned modulus) {
    int read = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned least[HASHES], kmer = 0;
#pragma unroll
    for (int h = 0; h < HASHES; ++h) least[h] = ~0u;
    if (ROLLING)
        for (int i = 0; i < K - 1; ++i) kmer = kmer << 2 | reads[i * count + read];
#pragma unroll 1
    for (int end = K - 1; end < length; ++end) {
#pragma unroll
        for (int back = ROLLING ? 0 : K - 1; back >= 0; --back) kmer = kmer << 2 | reads[(end - back) * count + read];
        kmer &= (1 << 2 * K) - 1;
#pragma unroll
        for (int h = 0; h < HASHES; ++h) {
            unsigned long long mixed = 1ull * kmer * (1103515245u + 204081632u * h) + 12345;
            unsigned folded = unsigned(mixed & PRIME) + unsigned(mixed >> 31);
            least[h] = min(least[h], MERSENNE ? min(folded, folded - PRIME) : unsigned(mixed % modulus));
        }
    }
#pragma unroll
    for (int h = 0; h < HASHES; ++h) sketches[h * count + read] = least[h];
}
