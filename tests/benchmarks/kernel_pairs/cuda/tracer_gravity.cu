// The pull of all massive bodies (x, y, z, mass) on each of a few tracers.
constexpr int TILE = 1024, UNROLLED = UNROLL;

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    tracer_gravity(const float4* __restrict__ tracers, const float4* __restrict__ bodies,
                   float4* __restrict__ out, int count) {
    __shared__ float4 staged[TILE];
    int i = blockIdx.x * THREADS + threadIdx.x;
    float4 own = tracers[i], pull = {};
    for (int start = 0; start < count; start += TILE) {
        if (STAGED) {
            __syncthreads();
#pragma unroll
            for (int j = 0; j < TILE; j += THREADS) staged[j + threadIdx.x] = bodies[start + j + threadIdx.x];
            __syncthreads();
        }
#pragma unroll UNROLLED
        for (int j = 0; j < TILE; ++j) {
            float4 body = STAGED ? staged[j] : bodies[start + j];
            float x = body.x - own.x, y = body.y - own.y, z = body.z - own.z;
            float squared = 0.01f + x * x + y * y + z * z, inverse = RSQRT ? rsqrtf(squared) : 1 / sqrtf(squared);
            float strength = body.w * inverse * inverse * inverse;
            pull.x += strength * x, pull.y += strength * y, pull.z += strength * z;
        }
    }
    out[i] = pull;
}
