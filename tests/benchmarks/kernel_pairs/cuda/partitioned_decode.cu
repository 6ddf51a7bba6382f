// One new token of each sequence attends to its cache. Each warp leaves a partial result to merge.
#include "lane_sums.cuh"
#include "packed.cuh"

constexpr int HEADS = 8, WARPS = 4;

// A partition is its sequence, its first token and its end.
extern "C" __global__ void __launch_bounds__(32 * WARPS)
    attend_partition(const float* queries, const CACHED* keys, const CACHED* values, const int3* partitions,
                     float4* partials, float* log_totals) {
    int head = blockIdx.x, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int3 partition = partitions[blockIdx.y];
    auto query = load_packed<4>(queries, (partition.x * HEADS + head) * 32 + lane);
    float highest = -1e30f, total = 0, sum[4] = {};
#pragma unroll 1
    for (int token = partition.y + warp * BATCH; token < partition.z; token += WARPS * BATCH) {
        Packed<CACHED, 4> key[BATCH], value[BATCH];
#pragma unroll
        for (int t = 0; t < BATCH; ++t) {
            key[t] = load_packed<4>(keys, ((token + t) * HEADS + head) * 32 + lane);
            value[t] = load_packed<4>(values, ((token + t) * HEADS + head) * 32 + lane);
        }
#pragma unroll
        for (int t = 0; t < BATCH; ++t) {
            float score = 0;
            for (int i = 0; i < 4; ++i) score += query.at[i] * float(key[t].at[i]);
            score = sum_of_warp(score);
            float raised = fmaxf(highest, score);
            float kept = __expf(highest - raised), share = __expf(score - raised);
            highest = raised, total = total * kept + share;
            for (int i = 0; i < 4; ++i) sum[i] = sum[i] * kept + share * float(value[t].at[i]);
        }
    }
    int partial = (blockIdx.y * WARPS + warp) * HEADS + head;
    partials[partial * 32 + lane] = {sum[0] / total, sum[1] / total, sum[2] / total, sum[3] / total};
    if (lane == 0) log_totals[partial] = highest + __logf(total);
}

extern "C" __global__ void merge_partitions(const float* partials, const float* log_totals, const int* starts,
                                            float* out) {
    int head = blockIdx.x, sequence = blockIdx.y;
    float highest = -1e30f, total = 0, sum = 0;
#pragma unroll 4
    for (int i = starts[sequence] * WARPS; i < starts[sequence + 1] * WARPS; ++i) {
        float log_total = log_totals[i * HEADS + head], raised = fmaxf(highest, log_total);
        float kept = __expf(highest - raised), share = __expf(log_total - raised);
        highest = raised, total = total * kept + share;
        sum = sum * kept + share * partials[(i * HEADS + head) * 128 + threadIdx.x];
    }
    out[(sequence * HEADS + head) * 128 + threadIdx.x] = sum / total;
}
