// An ensemble of SEIR epidemics on 16 x 16 districts, a scenario to a block: each day's national prevalence.
// A district meets its neighbours and the nation, as much as its tier of restrictions allows on that day.
#include "lane_sums.cuh"

constexpr int DISTRICTS = 256, ROW = 16, WARPS = DISTRICTS / 32, TIERS = 8;
__constant__ float constant_contacts[DAYS * TIERS];

extern "C" __global__ void __launch_bounds__(DISTRICTS)
    district_epidemics(const float* seeds, const int* tiers, const float* contacts, float* curves) {
    // Alternate days use alternate halves, which saves a barrier.
    __shared__ __align__(16) float infectious_in[2][DISTRICTS], partial[2][TREE ? DISTRICTS : WARPS];
    unsigned district = threadIdx.x;
    int tier = tiers[district];
    float infectious = seeds[blockIdx.x * DISTRICTS + district], exposed = 0, susceptible = 1 - infectious;
#pragma unroll 2
    for (int day = 0; day < DAYS; ++day) {
        float *today = infectious_in[day % 2], *sums = partial[day % 2], national = 0;
        float contact = (CONSTANT ? constant_contacts : contacts)[day * TIERS + tier];
        today[district] = infectious;
        if constexpr (TREE) {
            sums[district] = infectious;
            __syncthreads();
#pragma unroll
            for (int reach = DISTRICTS / 2; reach; reach /= 2) {
                if (district < reach) sums[district] += sums[district + reach];
                __syncthreads();
            }
            national = sums[0];
        } else {
            float of_warp = sum_of_warp(infectious);
            if (district % 32 == 0) sums[district / 32] = of_warp;
            __syncthreads();
#pragma unroll
            for (int warp = 0; warp < WARPS; ++warp) national += sums[warp];
        }
        national /= DISTRICTS;
        if (district == 0) curves[blockIdx.x * DAYS + day] = national;
        if (FENCED) __threadfence();
        float nearby = today[(district + 1) % DISTRICTS] + today[(district - 1) % DISTRICTS] +
                       today[(district + ROW) % DISTRICTS] + today[(district - ROW) % DISTRICTS];
        float infected = susceptible * contact * (0.7f * infectious + 0.05f * nearby + 0.1f * national);
        susceptible -= infected;
        infectious += 0.25f * exposed - 0.15f * infectious;
        exposed += infected - 0.25f * exposed;
    }
}
