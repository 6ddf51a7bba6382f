// A fourth-order Laplacian of a slab with helical sides and two ghost planes at each end.
// Blocks are 32 x 8, and a thread makes RUN planes.
constexpr int NX = 2048, PLANE = NX * 1536;

extern "C" __global__ void laplacian(const float* __restrict__ field, float* __restrict__ out) {
    int x = (DEPTH_FIRST ? blockIdx.y : blockIdx.x) * 32 + threadIdx.x;
    int y = (DEPTH_FIRST ? blockIdx.z : blockIdx.y) * 8 + threadIdx.y;
    int first = (DEPTH_FIRST ? blockIdx.x : blockIdx.z) * RUN * PLANE + y * NX + x;
    float column[RUN + 4];
#pragma unroll
    for (int i = 0; i < RUN + 4; ++i) column[i] = field[first + i * PLANE];
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
        const float* centre = field + first + (i + 2) * PLANE;
        auto ring = [&](int d) {
            return centre[-d] + centre[d] + centre[-d * NX] + centre[d * NX] + column[i + 2 - d] + column[i + 2 + d];
        };
        out[first + i * PLANE] = -7.5f * column[i + 2] + 4.f / 3 * ring(1) - 1.f / 12 * ring(2);
    }
}
