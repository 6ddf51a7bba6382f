// 3 x 3 max pooling with stride 2 over 64 channels, stored last. Pixels are `pitch` channels apart.
#include "packed.cuh"

constexpr int SIDE = 112, POOLED = SIDE / 2, LANES = 64 / WIDTH;

extern "C" __global__ void branch_max_pool(const half* __restrict__ maps, half* out, int pitch, int pooled) {
    unsigned i = thread_in_grid(), pixel = i / LANES, side = KNOWN_SIDE ? POOLED : pooled;
    int x = pixel % side, y = pixel / side % side, image = pixel / side / side;
    Packed<half, WIDTH> best;
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
        int row = max(2 * y + tap / 3 - 1, 0), column = max(2 * x + tap % 3 - 1, 0);
        auto seen = load_packed<WIDTH>(maps + ((image * SIDE + row) * SIDE + column) * pitch, i % LANES);
#pragma unroll
        for (int c = 0; c < WIDTH / 2; ++c)
            ((half2*)best.at)[c] = tap ? __hmax2(((half2*)best.at)[c], ((half2*)seen.at)[c]) : ((half2*)seen.at)[c];
    }
    store_packed<WIDTH>(out, i, best);
}
