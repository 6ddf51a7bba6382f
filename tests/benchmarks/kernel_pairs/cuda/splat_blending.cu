// Blends each 16 x 16 tile's list of Gaussians, front to back. Lists are whole batches long.
constexpr int BATCH = 128;
struct alignas(16) Splat {
    float x, y, xx, xy, yy, opacity, brightness, depth;
};

extern "C" __global__ void __launch_bounds__(256)
    splat_blending(const Splat* splats, const int* lists, const int* starts, const int* order, float2* out) {
    __shared__ Splat batch[BATCH];
    int tile = order[blockIdx.x], end = starts[tile + 1];
    float x = threadIdx.x % 16, y = threadIdx.x / 16, clear = 1, brightness = 0, depth = 0;
    for (int first = starts[tile]; first < end; first += BATCH) {
        if (STOP_EARLY) {
            if (__syncthreads_and(clear < 1e-4f)) break;
        } else if (STAGED)
            __syncthreads();
        if (STAGED) {
            if (threadIdx.x < BATCH) batch[threadIdx.x] = splats[lists[first + threadIdx.x]];
            __syncthreads();
        }
#pragma unroll 4
        for (int i = 0; i < BATCH; ++i) {
            Splat splat = STAGED ? batch[i] : splats[lists[first + i]];
            float dx = x - splat.x, dy = y - splat.y;
            float falloff = __expf(-dx * (splat.xx * dx + splat.xy * dy) - splat.yy * dy * dy);
            float share = clear * fminf(splat.opacity * falloff, 0.99f);
            brightness += share * splat.brightness;
            depth += share * splat.depth;
            clear -= share;
        }
    }
    out[tile * 256 + threadIdx.x] = {brightness, depth};
}
