// The most that one 2-opt move saves on each delivery tour. Savings are not negative, so order as integers.
constexpr int STOPS = 512, FARTHEST = HALF_THE_PAIRS ? STOPS / 2 : STOPS - 2;

__device__ float apart(float2 a, float2 b) {
    float squared = (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y), root;
    if (!FAST) return sqrtf(squared);
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(squared));
    return root;
}

extern "C" __global__ void __launch_bounds__(STOPS)
    two_opt_savings(const float2* places, const int* tours, int* savings) {
    __shared__ float2 in_order[STOPS];
    const int* tour = tours + blockIdx.x * STOPS;
    if (STAGED) {
        in_order[threadIdx.x] = places[tour[threadIdx.x]];
        __syncthreads();
    }
    auto stop = [&](unsigned ahead) {
        unsigned position = (threadIdx.x + ahead) % STOPS;
        return STAGED ? in_order[position] : places[tour[position]];
    };
    float2 from = stop(0), to = stop(1), other_from = stop(2);
    float leg = apart(from, to), best = 0;
#pragma unroll 4
    for (int ahead = 2; ahead <= FARTHEST; ++ahead) {
        float2 other_to = stop(ahead + 1);
        best = fmaxf(best, leg + apart(other_from, other_to) - apart(from, other_from) - apart(to, other_to));
        other_from = other_to;
    }
    int of_warp = __reduce_max_sync(~0u, __float_as_int(best));
    if (threadIdx.x % 32 == 0) atomicMax(&savings[blockIdx.x], of_warp);
}
