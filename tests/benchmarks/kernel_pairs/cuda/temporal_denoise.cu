// Averages each pixel over five frames, and trusts a frame less the more it differs from the middle one.
#include "packed.cuh"

extern "C" __global__ void temporal_denoise(const __half* video, __half* out, int groups, int frames) {
    int chunks = groups / 256;
    int frame = TIME_FIRST ? blockIdx.x % frames : blockIdx.x / chunks;
    int chunk = TIME_FIRST ? blockIdx.x / frames : blockIdx.x % chunks;
    int index = frame * groups + chunk * 256 + threadIdx.x;
    Packed<__half, WIDTH> window[5], cleaned;
#pragma unroll
    for (int t = 0; t < 5; ++t) window[t] = load_packed<WIDTH>(video, index + t * groups);
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
        float middle = window[2].at[i], shift = 0, total = 1;
#pragma unroll
        for (int t = 0; t < 5; ++t) {
            if (t == 2) continue;
            float difference = float(window[t].at[i]) - middle, trust = __saturatef(1 - 2 * fabsf(difference));
            shift += trust * difference;
            total += trust;
        }
        cleaned.at[i] = middle + (FAST ? __fdividef(shift, total) : shift / total);
    }
    store_packed(out, index, cleaned);
}
