// Present values of annuities and term insurances, month by month under Gompertz mortality.
constexpr int TILE = 1024;

__device__ __forceinline__ REAL annuity(REAL payment, REAL hazard, REAL ageing, REAL real_discount, int months) {
    REAL alive = 1, value = 0;
#pragma unroll 12
    for (int month = 0; month < months; ++month) {
        alive -= alive * hazard;
        hazard *= ageing;
        payment *= real_discount;
        value += alive * payment;
    }
    return value;
}

__device__ __forceinline__ REAL insurance(REAL cover, REAL hazard, REAL ageing, REAL discount, int months) {
    REAL alive = 1, value = 0, worth = 1, premium = cover * hazard;
#pragma unroll 12
    for (int month = 0; month < months; ++month) {
        value += worth * alive * (cover * hazard - premium);
        alive -= alive * hazard;
        hazard *= ageing;
        worth *= discount;
    }
    return value;
}

extern "C" __global__ void __launch_bounds__(TILE)
    policy_reserves(const int* __restrict__ is_annuity, const int* __restrict__ terms,
                    const float* __restrict__ amounts, const float* __restrict__ hazards, float* __restrict__ out,
                    int tiles_each, float ageing, float discount, float indexation) {
    for (int turn = 0; turn < tiles_each; ++turn) {
        int tile = DEALT ? turn * gridDim.x + blockIdx.x : blockIdx.x * tiles_each + turn;
        int policy = tile * TILE + threadIdx.x, months = terms[policy];
        REAL amount = amounts[policy], hazard = hazards[policy];
        out[policy] = is_annuity[policy] ? annuity(amount, hazard, ageing, discount * indexation, months)
                                         : insurance(1000 * amount, hazard, ageing, discount, months);
    }
}
