// The mean of 64 features over 16 neighbours, with 16 lanes to a node. Rows off the alignment load one by one.
#include "packed.cuh"

constexpr int WIDTH = PITCH % 4 ? 1 : 4;

extern "C" __global__ void neighbour_mean(const int* order, const int* neighbours, const STORED* features,
                                          STORED* out) {
    int node = order[thread_in_grid() / 16], lane = threadIdx.x % 16;
    float sums[4] = {};
#pragma unroll 4
    for (int k = 0; k < 16; ++k) {
        const STORED* row = features + neighbours[node * 16 + k] * PITCH;
        for (int part = 0; part < 4 / WIDTH; ++part) {
            auto values = load_packed<WIDTH>(row, part * 16 + lane);
            for (int i = 0; i < WIDTH; ++i) sums[part + i] += float(values.at[i]);
        }
    }
    for (int part = 0; part < 4 / WIDTH; ++part) {
        Packed<STORED, WIDTH> means;
        for (int i = 0; i < WIDTH; ++i) means.at[i] = sums[part + i] / 16;
        store_packed(out + node * 64, part * 16 + lane, means);
    }
}
