// The squared forecast error of additive Holt-Winters smoothing: a block for a series, a thread for a candidate.
constexpr int PERIOD = 12;

extern "C" __global__ void holt_winters(const float* __restrict__ series, const float* __restrict__ candidates,
                                        float* __restrict__ out, int months) {
    const float *observed = series + blockIdx.x * months, *rates = candidates + 3 * threadIdx.x;
    REAL alpha = rates[0], beta = rates[1], gamma = rates[2];
    REAL level = observed[0], trend = 0, squares = 0, seasons[PERIOD] = {};
    auto update = [&](int month, REAL& season) {
        level += trend;
        REAL error = observed[month] - season - level;
        level += alpha * error;
        trend += beta * error;
        season += gamma * error;
        squares += error * error;
    };
    if (BY_YEAR) {
#pragma unroll 1
        for (int start = 0; start < months; start += PERIOD)
#pragma unroll
            for (int phase = 0; phase < PERIOD; ++phase) update(start + phase, seasons[phase]);
    } else {
#pragma unroll 4
        for (int month = 0, phase = 0; month < months; ++month) {
            update(month, seasons[phase]);
            phase = phase == PERIOD - 1 ? 0 : phase + 1;
        }
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = squares / months;
}
