// From per_tensor.cu: each stage's sums are promoted to FP32. They take the registers in which a finished
// tile waited, so a tile is now stored before the next begins.
#include "../gemm_bf16/multicast.cuh"
#include "../gemm_bf16/outbox.cuh"
#include "promotion.cuh"

extern "C" __global__ void __launch_bounds__(MULTIPLYING_WARPS * WARP + WARPGROUP, 1)
    __cluster_dims__(CLUSTER)
    gemm_promoted(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap w,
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
    const float scale = *a_scales * *w_scales;
    Outbox outbox(c, stages + STAGES);
    for (int index = blockIdx.x / CLUSTER; index < order.count(); index += gridDim.x / CLUSTER) {
      const auto [row0, col0] = order.corner(index);
      PromotedTile tile;
      tile.multiply(ring, stages, turn, steps, [&](bool) { return Factors{scale, scale, scale, scale}; });
      outbox.take(tile, row0, col0);
      outbox.send_all();
    }
    tma_store_wait<0>();
  } else {
    shrink_registers<40>();
    if (is_producer()) produce(ring, stages, a, w, order, steps);
  }
}
