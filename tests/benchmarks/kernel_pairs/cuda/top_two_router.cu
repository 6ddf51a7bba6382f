// Each token's two best of 64 experts and their gates, and a running count of each expert's tokens.
constexpr int EXPERTS = 64;

extern "C" __global__ void top_two_router(const float* __restrict__ logits, float4* out, int* loads, int tokens) {
    __shared__ int block_loads[EXPERTS];
    if (BLOCK_COUNTS) {
        if (threadIdx.x < EXPERTS) block_loads[threadIdx.x] = 0;
        __syncthreads();
    }
    int token = blockIdx.x * blockDim.x + threadIdx.x, first = 0, second = 0;
    float best = -1e30f, next = -1e30f;
#pragma unroll 16
    for (int expert = 0; expert < EXPERTS; ++expert) {
        float logit = logits[BY_EXPERT ? expert * tokens + token : token * EXPERTS + expert];
        second = logit > best ? first : logit > next ? expert : second;
        first = logit > best ? expert : first;
        next = fmaxf(next, fminf(best, logit));
        best = fmaxf(best, logit);
    }
    float gate = FAST ? __fdividef(1, 1 + __expf(next - best)) : 1 / (1 + expf(next - best));
    out[token] = make_float4(first, second, gate, 1 - gate);
    atomicAdd((BLOCK_COUNTS ? block_loads : loads) + first, 1);
    atomicAdd((BLOCK_COUNTS ? block_loads : loads) + second, 1);
    if (BLOCK_COUNTS) {
        __syncthreads();
        if (threadIdx.x < EXPERTS) atomicAdd(&loads[threadIdx.x], block_loads[threadIdx.x]);
    }
}
