// Moves the values above a threshold to the front of their row, in order.
constexpr int THREADS = 256, WARPS = THREADS / 32;

struct Kept {
    int before, total;
};

__device__ Kept count_by_ballot(bool keep) {
    __shared__ int of_warps[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    unsigned votes = __ballot_sync(~0u, keep);
    if (lane == 0) of_warps[warp] = __popc(votes);
    __syncthreads();
    int count = lane < WARPS ? of_warps[lane] : 0, in_warp = __popc(votes & ((1u << lane) - 1));
    return {__reduce_add_sync(~0u, lane < warp ? count : 0) + in_warp, __reduce_add_sync(~0u, count)};
}

__device__ Kept count_by_scan(bool keep) {
    __shared__ int sums[THREADS];
    int sum = sums[threadIdx.x] = keep;
    __syncthreads();
    for (int step = 1; step < THREADS; step *= 2) {
        if (threadIdx.x >= step) sum += sums[threadIdx.x - step];
        __syncthreads();
        sums[threadIdx.x] = sum;
        __syncthreads();
    }
    return {sum - keep, sums[THREADS - 1]};
}

extern "C" __global__ void flag_values(const float4* values, int4* flags, float threshold) {
    int index = blockIdx.x * THREADS + threadIdx.x;
    float4 four = values[index];
    flags[index] = {four.x > threshold, four.y > threshold, four.z > threshold, four.w > threshold};
}

extern "C" __global__ void compact_rows(const float* values, const int* flags, float* out, int length,
                                        float threshold) {
    int row = blockIdx.x * length, written = 0;
    for (int start = 0; start < length; start += THREADS) {
        float value = __ldg(&values[row + start + threadIdx.x]);
        bool keep = FLAGGED ? flags[row + start + threadIdx.x] : value > threshold;
        Kept kept = BALLOT ? count_by_ballot(keep) : count_by_scan(keep);
        if (keep) out[row + written + kept.before] = value;
        written += kept.total;
        __syncthreads();
    }
}
