// Rotary position embedding of queries, which arrive by token and are wanted by head.
#include "packed.cuh"

constexpr int HEADS = 32, GROUPS = 16, PAIRS = 4;

__device__ int by_head(int index, int tokens) {
    return (index / GROUPS % HEADS * tokens + index / (GROUPS * HEADS)) * GROUPS + index % GROUPS;
}

extern "C" __global__ void rotate_heads(const __half* queries, const float2* turns, __half* out, int tokens,
                                        float base) {
    int index = thread_in_grid(), token = index / (GROUPS * HEADS), group = index % GROUPS;
    auto query = load_packed<2 * PAIRS>(queries, index);
    Packed<float2, PAIRS> turn;
    if (TABULATED) turn = load_packed<PAIRS>(turns, token * GROUPS + group);
#pragma unroll
    for (int i = 0; i < PAIRS; ++i) {
        float &cosine = turn.at[i].x, &sine = turn.at[i].y;
        if (!TABULATED)
            sincosf(token / powf(base, float(group * PAIRS + i) / (GROUPS * PAIRS)), &sine, &cosine);
        float x = query.at[2 * i], y = query.at[2 * i + 1];
        query.at[2 * i] = x * cosine - y * sine;
        query.at[2 * i + 1] = x * sine + y * cosine;
    }
    store_packed(out, BY_HEAD ? by_head(index, tokens) : index, query);
}

extern "C" __global__ void permute_heads(const uint4* from, uint4* to, int tokens) {
    to[by_head(thread_in_grid(), tokens)] = from[thread_in_grid()];
}
