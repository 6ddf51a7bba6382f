// For each slice of a radiotherapy plan, how much of an organ gets each dose. A block takes a slice.
constexpr int BINS = 128;
constexpr float SCALE = FIXED_POINT ? 16384 : 1;

extern "C" __global__ void __launch_bounds__(1024, 2)
    dose_volumes(const float2* doses, const float2* shares, float* volumes, int pairs) {
    __shared__ SUM counts[BINS * COPIES];
    for (int i = threadIdx.x; i < BINS * COPIES; i += blockDim.x) counts[i] = 0;
    __syncthreads();
    auto add = [&](float dose, float share) {
        atomicAdd(&counts[min(max(int(dose), 0), BINS - 1) * COPIES + threadIdx.x % COPIES], SUM(share * SCALE));
    };
#pragma unroll 1
    for (int i = threadIdx.x; i < pairs; i += blockDim.x) {
        float2 dose = doses[blockIdx.x * pairs + i], share = shares[blockIdx.x * pairs + i];
        add(dose.x, share.x);
        add(dose.y, share.y);
    }
    __syncthreads();
    if (threadIdx.x < BINS) {
        float volume = 0;
        for (int c = 0; c < COPIES; ++c) volume += counts[threadIdx.x * COPIES + (threadIdx.x + c) % COPIES];
        volumes[blockIdx.x * BINS + threadIdx.x] = volume / SCALE;
    }
}
