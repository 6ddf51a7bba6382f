// A block transforms 1024 complex samples in shared memory, with a thread for each butterfly.
constexpr int BITS = 10, POINTS = 1 << BITS, THREADS = POINTS / 2;

__device__ __forceinline__ int slot(int i) { return PADDED ? i + (i >> 5) : i; }

extern "C" __global__ void radix2_fft(const float2* __restrict__ frames, float2* __restrict__ spectra) {
    extern __shared__ float scratch[];
    float *re = scratch, *im = scratch + slot(POINTS);
    int t = threadIdx.x, start = blockIdx.x * POINTS;
#pragma unroll
    for (int half = 0; half < POINTS; half += THREADS) {
        float2 sample = frames[start + half + t];
        int to = slot(__brev(half + t) >> (32 - BITS));
        re[to] = sample.x, im[to] = sample.y;
    }
    __syncthreads();
#pragma unroll
    for (int stage = 0; stage < BITS; ++stage) {
        int span = 1 << stage, k = t & (span - 1), low = slot(2 * t - k), high = slot(2 * t - k + span);
        float angle = -3.14159265f / span * k, sine, cosine;
        if (FAST) __sincosf(angle, &sine, &cosine);
        else sincosf(angle, &sine, &cosine);
        float x = cosine * re[high] - sine * im[high], y = sine * re[high] + cosine * im[high];
        float low_re = re[low], low_im = im[low];
        re[low] = low_re + x, im[low] = low_im + y;
        re[high] = low_re - x, im[high] = low_im - y;
        __syncthreads();
    }
#pragma unroll
    for (int half = 0; half < POINTS; half += THREADS)
        spectra[start + half + t] = make_float2(re[slot(half + t)], im[slot(half + t)]);
}
