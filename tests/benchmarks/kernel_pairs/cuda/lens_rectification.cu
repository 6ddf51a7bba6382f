// Undistorts a burst of grey frames through one table of source positions, which have 8 fractional bits.
constexpr int WIDTH = 3840, PIXELS = WIDTH * 2160, PER_THREAD = 4, CHUNKS = PIXELS / (PER_THREAD * THREADS);

extern "C" __global__ void lens_rectification(
    const unsigned char* __restrict__ frames, const int2* __restrict__ table,
    unsigned char* __restrict__ out) {
    int frame = FRAMES_FIRST ? blockIdx.x % FRAMES : blockIdx.x / CHUNKS;
    int chunk = FRAMES_FIRST ? blockIdx.x / FRAMES : blockIdx.x % CHUNKS;
    int first = chunk * PER_THREAD * THREADS + threadIdx.x, values[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        int2 source = table[first + i * THREADS];
        const unsigned char* corner = frames + (frame * PIXELS + (source.y >> 8) * WIDTH + (source.x >> 8));
        int right = source.x & 255, below = source.y & 255;
        int top = corner[0] * (256 - right) + corner[1] * right;
        int bottom = corner[WIDTH] * (256 - right) + corner[WIDTH + 1] * right;
        values[i] = (top * (256 - below) + bottom * below) >> 16;
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) out[frame * PIXELS + first + i * THREADS] = values[i];
}
