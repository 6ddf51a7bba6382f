// From gemm_bf16/overlapped.cu: A and W are E4M3, each divided by one scale, which the results get back.
#include "../gemm_bf16/multicast.cuh"
#include "../gemm_bf16/outbox.cuh"
#include "fp8_products.cuh"

extern "C" __global__ void __launch_bounds__(MULTIPLYING_WARPS * WARP + WARPGROUP, 1)
    __cluster_dims__(CLUSTER)
    gemm_per_tensor(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap w,
                    const __grid_constant__ TensorMap c, int m, int n, int pairs, const float* a_scales,
                    const float* w_scales) {
  extern __shared__ __align__(1024) Stage stages[];
  __shared__ Ring<CLUSTER> ring;
  const ClusterOrder order(m, n);
  const int steps = max(ceil_div(pairs, BLOCK_K), PANELS);  // one for each panel: TMA pads k with zeros
  u32 turn = 0;

  ring.init();
  cluster_sync_relaxed();

  if (warp_index() < MULTIPLYING_WARPS) {
    grow_registers<232>();
    const float scale = *a_scales * *w_scales;
    Fp8Tile tile;
    Outbox outbox(c, stages + STAGES);
    for (int index = blockIdx.x / CLUSTER; index < order.count(); index += gridDim.x / CLUSTER) {
      const auto [row0, col0] = order.corner(index);
#pragma unroll
      for (int panel = 0; panel < PANELS; ++panel) {
        ring.consume(tile, stages, turn, panel);
        outbox.send(panel);
      }
      ring.multiply(tile, stages, turn, steps, PANELS);
      tile.scale(scale);
      outbox.take(tile, row0, col0);
    }
    outbox.send_all();
    tma_store_wait<0>();
  } else {
    shrink_registers<40>();
    if (is_producer()) produce(ring, stages, a, w, order, steps);
  }
}
