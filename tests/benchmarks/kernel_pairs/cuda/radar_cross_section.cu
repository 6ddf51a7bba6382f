// The echo of a faceted body by physical optics, for each look direction and at four frequencies.
// A facet is its centre, and its normal scaled by its area. Wave numbers are in half turns.
#include "packed.cuh"

constexpr int FACETS = 1024, BANDS = 4;

extern "C" __global__ void __launch_bounds__(1024)
    radar_cross_section(const float4* facets, const float4* looks, float* echoes, float lowest,
                        float spacing) {
    __shared__ float4 centres[FACETS], normals[FACETS];
    for (int facet = threadIdx.x; facet < FACETS; facet += blockDim.x) {
        centres[facet] = facets[facet];
        normals[facet] = facets[FACETS + facet];
    }
    __syncthreads();
    float4 look = looks[thread_in_grid()];
    float real[BANDS] = {}, imaginary[BANDS] = {};
#pragma unroll 4
    for (int facet = 0; facet < FACETS; ++facet) {
        float4 normal = normals[facet];
        float seen = fmaxf(normal.x * look.x + normal.y * look.y + normal.z * look.z, 0);
        if (SKIP_UNLIT && seen == 0) continue;
        float4 centre = centres[facet];
        float range = centre.x * look.x + centre.y * look.y + centre.z * look.z;
#pragma unroll
        for (int band = 0; band < BANDS; ++band) {
            float wave_number = lowest + band * spacing, sine, cosine;
            if (FAST)
                __sincosf(3.14159265f * wave_number * range, &sine, &cosine);
            else
                sincospif(wave_number * range, &sine, &cosine);
            real[band] += seen * cosine;
            imaginary[band] += seen * sine;
        }
    }
    Packed<float, BANDS> power;
#pragma unroll
    for (int band = 0; band < BANDS; ++band)
        power.at[band] = real[band] * real[band] + imaginary[band] * imaginary[band];
    store_packed(echoes, thread_in_grid(), power);
}
