// From promoted.cu: a scale for each 128 values in a row of A, and for each 128 x 128 of W, so that an
// outlier costs only its own block any range. Promotion already multiplies each stage's sums, now by these.
#include "../gemm_bf16/multicast.cuh"
#include "../gemm_bf16/outbox.cuh"
#include "promotion.cuh"

// Walks through the scales, a stage ahead of their use. A's are stored [step][m], and W's [strip][step].
// The four lanes that share two rows have four factors, and each of them loads the scales of one.
struct Scales {
  static_assert(STRIPS == 2);
  const float *a_from, *w_from;
  float a, w;
  int m;

  // Beyond the edges it repeats the last.
  DEVICE Scales(const float* a_scales, const float* w_scales, int m, int n, int steps, int row, int col0)
      : m(m) {
    const int half = threadIdx.x % 2, strip = threadIdx.x / 2 % 2;
    a_from = a_scales + min(row + 8 * half, m - 1);
    w_from = w_scales + min(col0 + strip * STRIP, n - 1) / STRIP * steps;
    a = __ldg(a_from), w = __ldg(w_from);
  }

  // Returns this stage's, and moves on to the next.
  DEVICE Factors operator()(bool is_last) {
    Factors factors;
#pragma unroll
    for (int i = 0; i < 4; ++i) factors.of[i / 2][i % 2] = __shfl_sync(~0u, a * w, i, 4);
    if (!is_last) a = __ldg(a_from += m), w = __ldg(++w_from);
    return factors;
  }
};

extern "C" __global__ void __launch_bounds__(MULTIPLYING_WARPS * WARP + WARPGROUP, 1)
    __cluster_dims__(CLUSTER)
    gemm_per_block(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap w,
                   const __grid_constant__ TensorMap c, int m, int n, int pairs, const float* a_scales,
                   const float* w_scales) {
  extern __shared__ __align__(1024) Stage stages[];
  __shared__ Ring<CLUSTER> ring;
  const ClusterOrder order(m, n);
  const int steps = ceil_div(pairs, BLOCK_K);
  u32 turn = 0;

  ring.init();
  cluster_sync_relaxed();

  if (warp_index() < MULTIPLYING_WARPS) {
    grow_registers<232>();
    Outbox outbox(c, stages + STAGES);
    for (int index = blockIdx.x / CLUSTER; index < order.count(); index += gridDim.x / CLUSTER) {
      const auto [row0, col0] = order.corner(index);
      PromotedTile tile;
      const int row = row0 + 16 * tile.warp + threadIdx.x % WARP / 4;
      tile.multiply(ring, stages, turn, steps, Scales(a_scales, w_scales, m, n, steps, row, col0));
      outbox.take(tile, row0, col0);
      outbox.send_all();
    }
    tma_store_wait<0>();
  } else {
    shrink_registers<40>();
    if (is_producer()) produce(ring, stages, a, w, order, steps);
  }
}
