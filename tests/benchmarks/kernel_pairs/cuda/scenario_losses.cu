// A portfolio's loss in each scenario, to second order. Moves are stored by risk factor.

extern "C" __global__ void scenario_losses(const float* __restrict__ moves, const float2* __restrict__ greeks,
                                           float* __restrict__ losses, int scenarios, int factors) {
    int scenario = blockIdx.x * blockDim.x + threadIdx.x;
    SUM loss = 0;
#pragma unroll 1
    for (int first = 0; first < factors; first += BATCH) {
        float batch[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; ++i) batch[i] = moves[(first + i) * scenarios + scenario];
#pragma unroll
        for (int i = 0; i < BATCH; ++i) {
            float2 greek = greeks[first + i];
            float move = batch[i];
            loss -= move * (greek.x + greek.y * move);
        }
    }
    losses[scenario] = loss;
}
