// Puts the soft bits of each polar codeword in bit-reversed order, scaled by the codeword's channel gain.
constexpr int BITS = 10, LENGTH = 1 << BITS, THREADS = 128, PER_THREAD = LENGTH / THREADS;
enum Staging { direct, plain, padded, swizzled };

__device__ unsigned slot(unsigned i) {
    return STAGING == padded ? i + i / 32 : STAGING == swizzled ? i ^ i / 32 : i;
}

extern "C" __global__ void polar_reordering(
    const float* __restrict__ soft, const float* __restrict__ gains, float* __restrict__ out) {
    __shared__ float staged[LENGTH + LENGTH / 32];
    const float* codeword = soft + blockIdx.x * LENGTH;
    float gain = gains[blockIdx.x];
    if (STAGING != direct) {
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) {
            unsigned from = i * THREADS + threadIdx.x;
            staged[slot(from)] = codeword[from];
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        unsigned to = i * THREADS + threadIdx.x, from = __brev(to) >> (32 - BITS);
        out[blockIdx.x * LENGTH + to] = gain * (STAGING == direct ? codeword[from] : staged[slot(from)]);
    }
}
