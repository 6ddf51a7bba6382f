// Takes the bias and the dark current out of a telescope's exposures, and applies the flat field.
constexpr int THREADS = 256, RUN = 4;

extern "C" __global__ void calibrate(const REAL* __restrict__ counts, const REAL* __restrict__ bias,
                                     const REAL* __restrict__ dark, const REAL* __restrict__ flat,
                                     REAL* __restrict__ out, int pixels) {
    int exposure = EXPOSURES_FIRST ? blockIdx.x : blockIdx.y, patch = EXPOSURES_FIRST ? blockIdx.y : blockIdx.x;
    REAL seconds = 30 * (exposure + 1);
#pragma unroll
    for (int k = 0; k < RUN; ++k) {
        int pixel = (patch * RUN + k) * THREADS + threadIdx.x, at = exposure * pixels + pixel;
        out[at] = (counts[at * FIELDS] - bias[pixel] - seconds * dark[pixel]) * flat[pixel];
    }
}
