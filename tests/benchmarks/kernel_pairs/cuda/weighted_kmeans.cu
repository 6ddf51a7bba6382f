// One step of k-means on weighted points in space: each block's moments and mass for each nearest centre.
constexpr int CENTRES = 32, THREADS = 4 * CENTRES, POINTS_EACH = 16;

__constant__ float fixed_centres[3 * CENTRES];

extern "C" __global__ void __launch_bounds__(THREADS)
    weighted_kmeans(const float4* __restrict__ points, const float* __restrict__ centres, float* __restrict__ out) {
    extern __shared__ float sums[];
    int t = threadIdx.x;
    for (int copy = 0; copy < COPIES; ++copy) sums[copy * THREADS + t] = 0;
    __syncthreads();
    auto coordinate = [&](int i) { return CONSTANT ? fixed_centres[i] : centres[i]; };
#pragma unroll 1
    for (int turn = 0; turn < POINTS_EACH; ++turn) {
        float4 point = points[(blockIdx.x * POINTS_EACH + turn) * THREADS + t];
        float least = 1e30f;
        int nearest = 0;
#pragma unroll(CONSTANT ? CENTRES : 8)
        for (int c = 0; c < CENTRES; ++c) {
            float dx = point.x - coordinate(3 * c), dy = point.y - coordinate(3 * c + 1);
            float dz = point.z - coordinate(3 * c + 2), square = fmaf(dz, dz, fmaf(dy, dy, dx * dx));
            if (square < least) least = square, nearest = c;
        }
        float* own = &sums[4 * nearest * COPIES + t % COPIES];
        atomicAdd(own, point.w * point.x);
        atomicAdd(own + COPIES, point.w * point.y);
        atomicAdd(own + 2 * COPIES, point.w * point.z);
        atomicAdd(own + 3 * COPIES, point.w);
    }
    __syncthreads();
    float total = 0;
#pragma unroll 4
    for (int copy = 0; copy < COPIES; ++copy) total += sums[t * COPIES + (copy + t) % COPIES];
    out[blockIdx.x * THREADS + t] = total;
}
