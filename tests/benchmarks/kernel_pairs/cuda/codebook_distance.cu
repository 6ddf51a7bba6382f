// Each point's distance to the nearest of 256 codes. Points are stored by dimension.
#include "ptx_wrappers.cuh"

constexpr int THREADS = 128, CODES = 256, DIMENSIONS = 16;

extern "C" __global__ void codebook_distance(const float* __restrict__ points, const float* __restrict__ codebook,
                                             float* __restrict__ out, int count) {
    int first = blockIdx.x * THREADS * POINTS + threadIdx.x;
#if HALF
    __shared__ __align__(16) half_pair codes[CODES / 2][DIMENSIONS];  // two codes a word
    for (int i = threadIdx.x; i < CODES / 2 * DIMENSIONS; i += THREADS)
        codes[i / DIMENSIONS][i % DIMENSIONS] = pack(codebook[i], codebook[i + CODES / 2 * DIMENSIONS]);
    __syncthreads();
    half_pair own[POINTS][DIMENSIONS], nearest[POINTS];
#pragma unroll
    for (int p = 0; p < POINTS; ++p) {
        nearest[p] = pack(6e4f, 6e4f);
#pragma unroll
        for (int d = 0; d < DIMENSIONS; ++d) {
            float x = points[d * count + first + p * THREADS];
            own[p][d] = pack(x, x);
        }
    }
#pragma unroll 2
    for (int c = 0; c < CODES / 2; ++c)
#pragma unroll
        for (int p = 0; p < POINTS; ++p) {
            half_pair squared = 0;
#pragma unroll
            for (int d = 0; d < DIMENSIONS; ++d) {
                half_pair gap = subtract_pairs(own[p][d], codes[c][d]);
                squared = fma_pairs(gap, gap, squared);
            }
            nearest[p] = min_pairs(nearest[p], squared);
        }
#pragma unroll
    for (int p = 0; p < POINTS; ++p) out[first + p * THREADS] = sqrtf(fminf(unpack(nearest[p]).x, unpack(nearest[p]).y));
#else
    __shared__ __align__(16) float codes[CODES][DIMENSIONS], half_norms[CODES];
    for (int i = threadIdx.x; i < CODES * DIMENSIONS; i += THREADS) codes[i / DIMENSIONS][i % DIMENSIONS] = codebook[i];
    __syncthreads();
    if (EXPANDED) {
        for (int c = threadIdx.x; c < CODES; c += THREADS) {
            float norm = 0;
            for (int d = 0; d < DIMENSIONS; ++d) norm += codes[c][d] * codes[c][d];
            half_norms[c] = norm / 2;
        }
        __syncthreads();
    }
    float own[POINTS][DIMENSIONS], nearest[POINTS];
#pragma unroll
    for (int p = 0; p < POINTS; ++p) {
        nearest[p] = 1e30f;
#pragma unroll
        for (int d = 0; d < DIMENSIONS; ++d) own[p][d] = points[d * count + first + p * THREADS];
    }
#pragma unroll 2
    for (int c = 0; c < CODES; ++c)
#pragma unroll
        for (int p = 0; p < POINTS; ++p) {
            float measure = EXPANDED ? half_norms[c] : 0;
#pragma unroll
            for (int d = 0; d < DIMENSIONS; ++d) {
                float gap = own[p][d] - codes[c][d];
                measure = EXPANDED ? fmaf(-own[p][d], codes[c][d], measure) : fmaf(gap, gap, measure);
            }
            nearest[p] = fminf(nearest[p], ROOT_EACH ? sqrtf(measure) : measure);
        }
#pragma unroll
    for (int p = 0; p < POINTS; ++p) {
        if (EXPANDED) {
            nearest[p] *= 2;
#pragma unroll
            for (int d = 0; d < DIMENSIONS; ++d) nearest[p] += own[p][d] * own[p][d];
        }
        out[first + p * THREADS] = ROOT_EACH ? nearest[p] : sqrtf(fmaxf(nearest[p], 0.f));
    }
#endif
}
