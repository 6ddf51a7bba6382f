// Blood's velocity and turbulence in each pixel, from the autocorrelation of 16 ultrasound pulses.
constexpr int PULSES = 16;

extern "C" __global__ void colour_doppler(const float2* echoes, float2* flow, int pixels) {
    int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    float2 previous = {};
    float real = 0, imaginary = 0, power = 0;
#pragma unroll
    for (int pulse = 0; pulse < PULSES; ++pulse) {
        float2 echo = echoes[BY_PIXEL ? pixel * PULSES + pulse : pulse * pixels + pixel];
        real += echo.x * previous.x + echo.y * previous.y;
        imaginary += echo.y * previous.x - echo.x * previous.y;
        power += echo.x * echo.x + echo.y * echo.y;
        previous = echo;
    }
    float squared = real * real + imaginary * imaginary + 1e-20f;
    float coherence = FAST ? __fdividef(squared * rsqrtf(squared), power) : hypotf(real, imaginary) / power;
    flow[pixel] = make_float2(atan2f(imaginary, real), 1 - coherence);
}
