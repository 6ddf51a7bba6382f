// x * tanh(softplus(x)), on WIDTH elements a thread.
#include "ptx_wrappers.cuh"

struct __align__(sizeof(STORED) * WIDTH) Vector { STORED values[WIDTH]; };

__device__ __forceinline__ float mish(float x) {
    if (!FAST) return x * tanhf(log1pf(expf(x)));
    float grown = __expf(fminf(x, 20.f)), n = grown * (grown + 2);
    return x * __fdividef(n, n + 2);
}

extern "C" __global__ void mish_activation(const Vector* __restrict__ x, Vector* __restrict__ out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Vector vector = x[i];
#pragma unroll
    for (int e = 0; e < WIDTH; ++e) narrow(vector.values[e], mish(widen(vector.values[e])));
    out[i] = vector;
}
