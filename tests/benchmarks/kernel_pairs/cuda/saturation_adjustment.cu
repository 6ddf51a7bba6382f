// Lifts each cloudy cell in steps, and after each finds by Newton's method the temperature at which it is saturated.
constexpr int THREADS = 512, LIFTS = 8;
constexpr float LATENT_WARMING = 2490;

__device__ float reciprocal(float x) { return FAST ? __fdividef(1, x) : 1 / x; }

__device__ float lifted(float temperature, float water) {
    float dry = temperature, pressure = 90000;
#pragma unroll 1
    for (int lift = 0; lift < LIFTS; ++lift) {
        dry -= 0.5f, pressure -= 550;
#pragma unroll
        for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
            float inverse = reciprocal(temperature - 29.65f), power = 17.67f - 4302.6f * inverse;
            float vapour = 611.2f * (FAST ? __expf(power) : expf(power));
            float saturated = 0.622f * vapour * reciprocal(pressure - 0.378f * vapour);
            float slope = 1 + LATENT_WARMING * 4302.6f * saturated * inverse * inverse;
            temperature -= (temperature - dry - LATENT_WARMING * (water - saturated)) * reciprocal(slope);
        }
    }
    return temperature;
}

extern "C" __global__ void __launch_bounds__(THREADS) adjust(const float* temperatures, const float* water, float* out) {
    __shared__ int cloudy_cells[THREADS], cloudy_count;
    int cell = blockIdx.x * THREADS + threadIdx.x, lane = threadIdx.x % 32;
    bool has_work = water[cell] > 0.011f;
    if (!has_work) out[cell] = temperatures[cell] - 0.5f * LIFTS;
    if (COMPACT) {
        if (threadIdx.x == 0) cloudy_count = 0;
        __syncthreads();
        unsigned cloudy = __ballot_sync(~0u, has_work);
        int start = __shfl_sync(~0u, lane == 0 ? atomicAdd(&cloudy_count, __popc(cloudy)) : 0, 0);
        if (has_work) cloudy_cells[start + __popc(cloudy & ((1u << lane) - 1))] = cell;
        __syncthreads();
        has_work = threadIdx.x < cloudy_count;
        if (has_work) cell = cloudy_cells[threadIdx.x];
    }
    if (has_work) out[cell] = lifted(temperatures[cell], water[cell]);
}
