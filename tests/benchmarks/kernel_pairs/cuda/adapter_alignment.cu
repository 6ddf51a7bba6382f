// The Smith-Waterman score, with affine gaps, of each read against one adapter of 32 bases.
constexpr int BASES = 32, OPEN = 5, EXTEND = 1, UNROLLED = UNROLL;

extern "C" __global__ void adapter_alignment(const unsigned char* __restrict__ reads, const int* __restrict__ profile,
                                             int* __restrict__ scores, int count, int length) {
    __shared__ int matches[BASES][4];
    if (threadIdx.x < BASES * 4) matches[threadIdx.x / 4][threadIdx.x % 4] = profile[threadIdx.x];
    __syncthreads();
    int read = blockIdx.x * blockDim.x + threadIdx.x;
    int row[BASES] = {}, gaps[BASES] = {}, best = 0;
    auto base_at = [&](int position) { return reads[BY_POSITION ? position * count + read : read * length + position]; };
    int next = base_at(0);
#pragma unroll 1
    for (int position = 0; position < length; ++position) {
        int base = next;
        next = base_at(min(position + 1, length - 1));
        int diagonal = 0, left = 0, gap = 0;
#pragma unroll UNROLLED
        for (int j = 0; j < BASES; ++j) {
            gaps[j] = max(gaps[j] - EXTEND, row[j] - OPEN);
            gap = max(gap - EXTEND, left - OPEN);
            left = max(max(diagonal + matches[j][base], 0), max(gaps[j], gap));
            diagonal = row[j], row[j] = left;
            best = max(best, left);
        }
    }
    scores[read] = best;
}
