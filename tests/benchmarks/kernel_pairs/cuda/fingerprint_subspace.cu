// Projects each voxel's MR fingerprint, in half precision, on 32 basis signals. Four warps take 128 voxels.
#include "block_products.cuh"
constexpr int VOXELS = 128, RANK = 32, WORDS = 16, PITCH = WORDS + 4;

extern "C" __global__ void __launch_bounds__(128)
    fingerprint_subspace(const unsigned* signals, const unsigned* basis, float* out, int words) {
    __shared__ __align__(16) unsigned voxels[STAGES][VOXELS][PITCH], vectors[STAGES][RANK][PITCH];
    int top = blockIdx.x * VOXELS, warp_top = threadIdx.x / 32 * 32;
    WarpProduct<float> product;
    auto load = [&](int tile, int stage) {
        int row = threadIdx.x / 4, k = threadIdx.x % 4 * 4, start = row * words + tile * WORDS + k;
        copy<(STAGES > 1)>((uint4*)&vectors[stage][row][k], (const uint4*)&basis[start]);
#pragma unroll
        for (int first = 0; first < VOXELS; first += 32)
            copy<(STAGES > 1)>((uint4*)&voxels[stage][first + row][k],
                               (const uint4*)&signals[(top + first) * words + start]);
    };
    for_each_tile<STAGES>(words / WORDS, load, [&](int, int stage) {
        product.add<TENSOR, WORDS>(voxels[stage] + warp_top, vectors[stage]);
    });
    product.store(out + (top + warp_top) * RANK, RANK, 1);
}
