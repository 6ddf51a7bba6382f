// The heat that a column of air radiates to space in four bands, with absorption tabulated by temperature.
constexpr int LEVELS = 64, BANDS = 4, BINS = 32;
__constant__ float constant_absorption[BANDS * BINS];

extern "C" __global__ void outgoing(const float* __restrict__ temperatures, const float* __restrict__ humidities,
                                    const float* __restrict__ absorption, float* out, int columns) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    float radiance[BANDS] = {};
#pragma unroll 4
    for (int level = 0; level < LEVELS; ++level) {
        float temperature = temperatures[BY_COLUMN ? column * LEVELS + level : level * columns + column];
        float humidity = humidities[level * columns + column];
        float squared = temperature * temperature, emitted = 5.67e-8f / BANDS * squared * squared;
        int bin = 0.25f * temperature - 45;
#pragma unroll
        for (int band = 0; band < BANDS; ++band) {
            float depth = humidity * (CONSTANT ? constant_absorption : absorption)[band * BINS + bin];
            radiance[band] = emitted + (radiance[band] - emitted) * __expf(-depth);
        }
    }
    out[column] = radiance[0] + radiance[1] + radiance[2] + radiance[3];
}
