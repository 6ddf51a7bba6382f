// The infectiousness that its visitors bring to each home or workplace. Some lanes share a run of visits.
#include "packed.cuh"

extern "C" __global__ void venue_exposure(const int* starts, const int* venue_of_run, const int* visitors,
                                          const float* shedding, float* exposures, int runs) {
    unsigned thread = thread_in_grid();
    int run = thread / LANES, lane = thread % LANES;
    int begin = starts[min(run, runs)], end = starts[min(run + 1, runs)];
    int venue = venue_of_run[min(run, runs - 1)];
    float exposure = 0;
#pragma unroll 1
    for (int visit = begin + lane; visit < end; visit += LANES) exposure += shedding[visitors[visit]];
#pragma unroll
    for (int step = LANES / 2; step; step /= 2) exposure += __shfl_xor_sync(~0u, exposure, step);
    if (lane == 0 && run < runs) atomicAdd(&exposures[venue], exposure);
}
