// dx = dy @ weights in FP32 or TF32. A block of four warps makes 64 x 64 elements.
#include "block_products.cuh"

constexpr int SIDE = 64, DEPTH = 16;

__device__ __forceinline__ void mma_tf32(float (&sum)[4], const float (&a)[4], const float (&b)[2]) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])), "r"(__float_as_uint(a[2])),
          "r"(__float_as_uint(a[3])), "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
}

extern "C" __global__ void __launch_bounds__(128)
    dense_input_gradient(const float* __restrict__ dy, const float* __restrict__ weights, float* __restrict__ dx,
                         int inputs, int outputs) {
    __shared__ __align__(16) float dys[STAGES][SIDE][DEPTH + PAD], ws[STAGES][DEPTH][SIDE + 2 * PAD];
    int top = blockIdx.y * SIDE, left = blockIdx.x * SIDE;
    int warp_top = threadIdx.x / 64 * 32, warp_left = threadIdx.x / 32 % 2 * 32;
    WarpProduct<float> product;
    auto load = [&](int tile, int stage) {
#pragma unroll
        for (int part = 0; part < 2; ++part) {
            int n = 4 * (part * 128 + threadIdx.x), start = tile * DEPTH;
            copy<(STAGES > 1)>((float4*)&dys[stage][n / DEPTH][n % DEPTH],
                               (const float4*)&dy[(top + n / DEPTH) * outputs + start + n % DEPTH]);
            copy<(STAGES > 1)>((float4*)&ws[stage][n / SIDE][n % SIDE],
                               (const float4*)&weights[(start + n / SIDE) * inputs + left + n % SIDE]);
        }
    };
    for_each_tile<STAGES>(outputs / DEPTH, load, [&](int, int stage) {
#pragma unroll
        for (int k = 0; k < DEPTH; k += TENSOR ? 8 : 1)
#pragma unroll
            for (int n = 0; n < 8; ++n) {
                int i = n / 4, j = n % 4;
                auto a = [&](int e, int depth) { return dys[stage][warp_top + product.row(i, e)][depth]; };
                auto b = [&](int depth, int column) { return ws[stage][depth][warp_left + column]; };
                if (TENSOR) {
                    int own = k + product.member, column = 8 * j + product.group;
                    mma_tf32(product.sums[i][j], {a(0, own), a(2, own), a(0, own + 4), a(2, own + 4)},
                             {b(own, column), b(own + 4, column)});
                } else {
#pragma unroll
                    for (int e = 0; e < 4; ++e) product.sums[i][j][e] += a(e, k) * b(k, product.column(j, e));
                }
            }
    });
    product.store(&dx[(top + warp_top) * inputs + left + warp_left], inputs, 1);
}
