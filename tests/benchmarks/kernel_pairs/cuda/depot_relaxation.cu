// One Bellman-Ford sweep of the travel times from 32 depots. A warp has a junction, and a lane a depot.
#include "packed.cuh"

constexpr int ROADS = 8, DEPOTS = 32, UNROLL = ROADS_AT_ONCE;

extern "C" __global__ void depot_relaxation(
    const int* worklist, const int2* roads, const float* times, float* relaxed) {
    int junction = worklist[thread_in_grid() / DEPOTS], depot = threadIdx.x % DEPOTS;
    float best = times[junction * DEPOTS + depot];
#pragma unroll UNROLL
    for (int i = 0; i < ROADS; ++i) {
        auto [neighbour, seconds] = roads[junction * ROADS + i];
        best = fminf(best, times[neighbour * DEPOTS + depot] + seconds);
    }
    relaxed[junction * DEPOTS + depot] = best;
}
