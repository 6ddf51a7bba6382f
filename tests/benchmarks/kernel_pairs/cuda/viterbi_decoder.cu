// Decodes frames of the rate 1/2 convolutional code with 64 states. A warp has a frame, a lane a butterfly.
constexpr int WARPS = 4;

__device__ void exchange() { BLOCK_BARRIERS ? __syncthreads() : __syncwarp(); }

extern "C" __global__ void viterbi_decoder(const short2* soft, unsigned* decoded, int length, int capacity) {
    extern __shared__ unsigned long long all_decisions[];
    __shared__ __align__(8) int all_metrics[WARPS][64];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, frame = blockIdx.x * WARPS + warp;
    unsigned long long* decisions = all_decisions + warp * capacity;
    int* metrics = all_metrics[warp];
    int first_sign = 1 - 2 * (__popc(2 * lane & 0171) & 1);
    int second_sign = 1 - 2 * (__popc(2 * lane & 0133) & 1);
    int low = lane ? -100000 : 0, high = -100000;
    for (int start = 0; start < length; start += 32) {
        int pairs = reinterpret_cast<const int*>(soft)[frame * length + start + lane];
#pragma unroll 8
        for (int t = 0; t < 32; ++t) {
            int pair = __shfl_sync(~0u, pairs, t);
            int branch = first_sign * short(pair) + second_sign * (pair >> 16);
            metrics[lane] = low;
            metrics[lane + 32] = high;
            exchange();
            auto [even, odd] = reinterpret_cast<int2*>(metrics)[lane];
            exchange();
            low = max(even + branch, odd - branch);
            high = max(even - branch, odd + branch);
            unsigned long long upper = __ballot_sync(~0u, high != even - branch);
            unsigned lower = __ballot_sync(~0u, low != even + branch);
            if (lane == 0) decisions[start + t] = upper << 32 | lower;
        }
    }
    if (lane) return;
    unsigned state = 0;
    for (int word = length / 32 - 1; word >= 0; --word) {
        unsigned bits = 0;
#pragma unroll
        for (int t = 31; t >= 0; --t) {
            bits = bits << 1 | state >> 5;
            state = (state << 1 & 63) | (decisions[32 * word + t] >> state & 1);
        }
        decoded[frame * (length / 32) + word] = bits;
    }
}
