// The 8 x 8 DCT of a video's luma. Eight threads share a block of pixels, and a warp takes four blocks.
#include "ptx_wrappers.cuh"
__constant__ float basis[8][4];
struct Line {
    float at[8];
};

__device__ __noinline__ Line transform(PASSED line) {
    Line spectrum = {};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        float even = line.at[i] + line.at[7 - i], odd = line.at[i] - line.at[7 - i];
#pragma unroll
        for (int k = 0; k < 8; ++k) spectrum.at[k] += basis[k][i] * (k % 2 ? odd : even);
    }
    return spectrum;
}

extern "C" __global__ void intra_transform(const unsigned char* luma, half_bits* coefficients, int width) {
    __shared__ float tiles[8][8][32 + PAD];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, member = lane % 8, left = lane - member;
    int corner = blockIdx.y * 8 * width + blockIdx.x * 256 + warp * 32;
    Line line;
#pragma unroll
    for (int i = 0; i < 8; ++i)
        line.at[i] = luma[corner + (COLUMNS_FIRST ? i * width + lane : member * width + left + i)] - 128;
    Line spectrum = transform(line);
#pragma unroll
    for (int i = 0; i < 8; ++i) tiles[warp][i][lane] = spectrum.at[i];
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 8; ++i) line.at[i] = tiles[warp][member][left + i];
    spectrum = transform(line);
#pragma unroll
    for (int i = 0; i < 8; ++i) narrow(coefficients[corner + i * width + lane], spectrum.at[i]);
}
