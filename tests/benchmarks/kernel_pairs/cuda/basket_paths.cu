// Monte Carlo payoffs of an Asian call on a basket of correlated assets.
constexpr int ASSETS = 24, UNROLLED = ROLLED ? 1 : ASSETS;

__constant__ float cholesky[ASSETS][ASSETS];

__device__ __forceinline__ float uniform(unsigned& state) {
    state = state * 1664525u + 1013904223u;
    return 2 - __uint_as_float(0x3f800000u | state >> 9);  // in (0, 1]
}

extern "C" __global__ void basket_paths(const unsigned* seeds, float* payoffs, int dates, float drift) {
    int path = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state = seeds[path];
    float logs[ASSETS] = {}, shocks[ASSETS], total = 0;
#pragma unroll 1
    for (int date = 0; date < dates; ++date) {
#pragma unroll UNROLLED
        for (int a = 0; a < ASSETS; a += 2) {
            float u = uniform(state), angle = 6.2831853f * (uniform(state) - 0.5f), sine, cosine;
            float squared = fmaxf(-2 * (FAST ? __logf(u) : logf(u)), 1e-12f);
            float radius = FAST ? squared * rsqrtf(squared) : sqrtf(squared);
            if (FAST) __sincosf(angle, &sine, &cosine);
            else sincospif(angle * 0.31830989f, &sine, &cosine);
            shocks[a] = radius * cosine, shocks[a + 1] = radius * sine;
        }
#pragma unroll
        for (int a = 0; a < ASSETS; ++a) {
            logs[a] += drift;
#pragma unroll
            for (int b = 0; b < (TRIANGULAR ? a + 1 : ASSETS); ++b) logs[a] += cholesky[a][b] * shocks[b];
        }
#pragma unroll UNROLLED
        for (int a = 0; a < ASSETS; ++a) total += FAST ? __expf(logs[a]) : expf(logs[a]);
    }
    payoffs[path] = fmaxf(total / (ASSETS * dates) - 0.9f, 0.f);
}
