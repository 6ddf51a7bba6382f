// The first step of a sample sort: a binary search among sorted splitters finds each key's bucket.
constexpr int BUCKETS = 2048;

__device__ unsigned padded(unsigned index) { return PAD ? index + index / 32 : index; }

extern "C" __global__ void splitter_search(const KEY* __restrict__ keys, const KEY* __restrict__ splitters,
                                           short* __restrict__ buckets, int count) {
    __shared__ KEY staged[BUCKETS + BUCKETS / 32];
    if (STAGED) {
        for (int i = threadIdx.x; i < BUCKETS; i += blockDim.x) staged[padded(i)] = splitters[i];
        __syncthreads();
    }
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        KEY key = keys[i];
        unsigned bucket = 0;
#pragma unroll
        for (unsigned step = BUCKETS / 2; step; step /= 2)
            if ((STAGED ? staged[padded(bucket + step)] : splitters[bucket + step]) <= key) bucket += step;
        buckets[i] = bucket;
    }
}
