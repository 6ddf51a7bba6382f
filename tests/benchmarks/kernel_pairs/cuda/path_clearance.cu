// How far each collision sphere of a path segment is from the nearest point of the cloud around the segment.
// Spheres and points carry their squared norm, and points are scaled by -2. Distances order as integers do.
constexpr int SPHERES = 1024, THREADS = SPHERES / PER_THREAD, BATCH = 256;

extern "C" __global__ void __launch_bounds__(THREADS)
    path_clearance(const float4* spheres, const float4* cloud, const int3* jobs, int* clearances) {
    __shared__ float4 batch[BATCH];
    auto [segment, first, last] = jobs[blockIdx.x];
    int base = segment * SPHERES + threadIdx.x;
    float4 centres[PER_THREAD];
    float least[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        centres[i] = spheres[base + i * THREADS];
        least[i] = 1e30f;
    }
    for (int start = first; start < last; start += BATCH) {
        __syncthreads();
        if (threadIdx.x < BATCH) batch[threadIdx.x] = cloud[start + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < BATCH; ++j) {
            float4 point = batch[j];
#pragma unroll
            for (int i = 0; i < PER_THREAD; ++i) {
                float4 centre = centres[i];
                float rank = point.w + centre.x * point.x + centre.y * point.y + centre.z * point.z;
                least[i] = fminf(least[i], ONE_ROOT ? rank : sqrtf(fabsf(rank + centre.w)));
            }
        }
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        float distance = ONE_ROOT ? sqrtf(fabsf(least[i] + centres[i].w)) : least[i];
        atomicMin(&clearances[base + i * THREADS], __float_as_int(distance));
    }
}
