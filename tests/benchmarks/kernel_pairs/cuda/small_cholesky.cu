// A thread solves one positive definite 8 x 8 system: its packed lower triangle, then its right side.
constexpr int N = 8, TRIANGLE = N * (N + 1) / 2, FIELDS = TRIANGLE + N, UNROLLED = ROLLED ? 1 : FIELDS;

__device__ __forceinline__ int at(int row, int column) { return row * (row + 1) / 2 + column; }

__device__ __forceinline__ float over(float x, float pivot) { return FAST ? __fdividef(x, pivot) : x / pivot; }

extern "C" __global__ void small_cholesky(const float* __restrict__ systems, float* __restrict__ out, int count) {
    int system = blockIdx.x * blockDim.x + threadIdx.x;
    float a[FIELDS];  // the right side is the factor's row N
#pragma unroll
    for (int i = 0; i < FIELDS; ++i) a[i] = systems[INTERLEAVED ? i * count + system : system * FIELDS + i];
#pragma unroll UNROLLED
    for (int j = 0; j < N; ++j)
#pragma unroll UNROLLED
        for (int i = ROLLED ? j : 0; i <= N; ++i) {
            if (i < j) continue;
            float rest = a[at(i, j)];
#pragma unroll UNROLLED
            for (int k = 0; k < (ROLLED ? j : N); ++k)
                if (k < j) rest -= a[at(i, k)] * a[at(j, k)];
            a[at(i, j)] = i == j ? sqrtf(rest) : over(rest, a[at(j, j)]);
        }
#pragma unroll
    for (int i = N - 1; i >= 0; --i) {
#pragma unroll
        for (int k = 0; k < N; ++k)
            if (k > i) a[at(N, i)] -= a[at(k, i)] * a[at(N, k)];
        out[i * count + system] = a[at(N, i)] = over(a[at(N, i)], a[at(i, i)]);
    }
}
