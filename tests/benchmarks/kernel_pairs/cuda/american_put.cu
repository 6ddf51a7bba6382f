// A block walks one option's binomial tree back from expiry, with a thread for each node.
using real = REAL;
constexpr int NODES = 1024;

extern "C" __global__ void __launch_bounds__(NODES)
    american_put(const float* strikes, float* prices, float jump, float up_weight, float down_weight) {
    __shared__ real values[2][NODES + 1];
    int node = threadIdx.x;
    real strike = strikes[blockIdx.x], rise = exp(real(jump)), spot = exp(real(jump) * (2 * node - (NODES - 1)));
    real value = fmax(strike - spot, real(0));
    if (node < 2) values[node][NODES] = 0;
#pragma unroll 2
    for (int level = NODES - 2; level >= 0; --level) {
        real* row = values[TWO_BUFFERS ? level & 1 : 0];
        row[node] = value;
        __syncthreads();
        real above = row[node + 1];
        if (!TWO_BUFFERS) __syncthreads();
        spot = RUNNING_SPOT ? spot * rise : exp(real(jump) * (2 * node - level));
        value = fmax(up_weight * above + down_weight * value, strike - spot);
    }
    if (node == 0) prices[blockIdx.x] = value;
}
