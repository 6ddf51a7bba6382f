// From promoted.cu: a scale for each 128 values in a row of A, and for each 128 x 128 of W, so that an outlier
// costs only its own block any range. Promotion already multiplies each stage's sums, and now by these.
#include "../gemm_bf16/multicast.cuh"
#include "../gemm_bf16/outbox.cuh"
#include "promotion.cuh"

// Those of one stage, for this lane's two rows. A's are stored [step][m], and W's [strip][step].
struct Scales {
  float a[2], w[STRIPS];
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
      const int row = row0 + 16 * tile.warp + threadIdx.x % WARP / 4, strip0 = col0 / STRIP;
      const auto scales_of = [&](int step) {
        Scales scales;
        for (int half = 0; half < 2; ++half)
          scales.a[half] = __ldg(a_scales + step * m + min(row + 8 * half, m - 1));
        for (int strip = 0; strip < STRIPS; ++strip)
          scales.w[strip] = __ldg(w_scales + min(strip0 + strip, (n - 1) / STRIP) * steps + step);
        return scales;
      };
      Scales next = scales_of(0);
      for (int step = 0; step < steps; ++step, ++turn) {
        const Scales scales = next;
        next = scales_of(min(step + 1, steps - 1));  // a stage ahead, which hides the loads
        tile.consume(ring, stages, turn, [&](int strip, int half) { return scales.a[half] * scales.w[strip]; });
      }
      outbox.take(tile, row0, col0);
      outbox.send_all();
    }
    tma_store_wait<0>();
  } else {
    shrink_registers<40>();
    if (is_producer()) produce(ring, stages, a, w, order, steps);
  }
}
