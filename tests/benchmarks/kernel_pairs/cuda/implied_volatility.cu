// Inverts Black's formula by bisection, for a forward of 1.
using real = REAL;

__device__ __forceinline__ float normal_cdf(float x) {
    if (!POLYNOMIAL) return normcdff(x);
    float t = __fdividef(1, 1 + 0.2316419f * fabsf(x));  // Abramowitz and Stegun, 26.2.17
    float series = t * (0.31938153f + t * (-0.35656378f + t * (1.7814779f + t * (-1.8212560f + t * 1.3302744f))));
    float tail = 0.39894228f * __expf(-0.5f * x * x) * series;
    return x > 0 ? 1 - tail : tail;
}

__device__ __forceinline__ double normal_cdf(double x) { return normcdf(x); }

template <bool Call>
__device__ __forceinline__ real solve(real strike, real years, real quote) {
    real moneyness = -log(strike), root = sqrt(years), low = 0.01f, high = 2;
#pragma unroll 1
    for (int step = 0; step < 16; ++step) {
        real middle = (low + high) / 2, spread = middle * root, d1 = moneyness / spread + spread / 2, d2 = d1 - spread;
        real price = Call ? normal_cdf(d1) - strike * normal_cdf(d2) : strike * normal_cdf(-d2) - normal_cdf(-d1);
        if (price > quote) high = middle;
        else low = middle;
    }
    return (low + high) / 2;
}

extern "C" __global__ void implied_volatility(const float* strikes, const float* years, const float* quotes,
                                              const bool* is_call, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    real strike = strikes[i], quote = quotes[i];
    if (PARITY)
        out[i] = solve<true>(strike, years[i], is_call[i] ? quote : quote + 1 - strike);
    else if (is_call[i])
        out[i] = solve<true>(strike, years[i], quote);
    else
        out[i] = solve<false>(strike, years[i], quote);
}
