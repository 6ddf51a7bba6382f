// Forms a radar image 512 pixels wide: each pixel sums every pulse's echo at its range, with the phase undone.
constexpr int BINS = 1024;
struct alignas(16) Antenna {
    REAL x, y, z, centre_range;
};

extern "C" __global__ void __launch_bounds__(1024)
    sar_backprojection(const float2* echoes, const Antenna* track, float2* image, int pixels, int pulses) {
    for (int pixel = blockIdx.x * 1024 + threadIdx.x; pixel < pixels; pixel += gridDim.x * 1024) {
        REAL x = (pixel % 512 - 256) * REAL(0.0625), y = (pixel / 512 - 256) * REAL(0.0625);
        float2 sum = {};
#pragma unroll 4
        for (int pulse = 0; pulse < pulses; ++pulse) {
            Antenna at = track[pulse];
            REAL range = sqrt((at.x - x) * (at.x - x) + (at.y - y) * (at.y - y) + at.z * at.z) - at.centre_range;
            REAL place = range * 8 + BINS / 2;
            int bin = place;
            float share = place - bin, phase = range * 20, sine, cosine;
            if (FAST)
                __sincosf(phase, &sine, &cosine);
            else
                sincosf(phase, &sine, &cosine);
            const float2* echo = echoes + (pulse * BINS + bin);
            float2 near = echo[0], far = echo[1];
            float real = near.x + share * (far.x - near.x), imaginary = near.y + share * (far.y - near.y);
            sum.x += real * cosine - imaginary * sine;
            sum.y += real * sine + imaginary * cosine;
        }
        image[pixel] = sum;
    }
}
