// A linear layer on Hopper: gemm_bf16's clustered.cu, and an epilogue. As in overlapped.cu the producer has a
// warpgroup, whose registers here hold what the epilogue has fetched.
#include "../gemm_bf16/multicast.cuh"
#include "finish.cuh"

extern "C" __global__ void __launch_bounds__(MULTIPLYING_WARPS * WARP + WARPGROUP, 1)
    __cluster_dims__(CLUSTER)
    layer_hopper_linear(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap w,
                        int m, int n, int k, const EPILOGUE epilogue, Squares squares) {
  extern __shared__ __align__(1024) Stage stages[];
  __shared__ Ring<CLUSTER> ring;
  const ClusterOrder order(m, n);
  const int steps = ceil_div(k, BLOCK_K);
  u32 turn = 0;

  ring.init();
  cluster_sync_relaxed();

  if (warp_index() < MULTIPLYING_WARPS) {
    grow_registers<232>();
    WarpgroupTile tile;
    for (int index = blockIdx.x / CLUSTER; index < order.count(); index += gridDim.x / CLUSTER) {
      const auto [row0, col0] = order.corner(index);
      const Finish<BLOCK_N> finish(epilogue, squares, m, n, k, row0 + 16 * tile.warp, col0);
      ring.multiply(tile, stages, turn, steps);
      finish.apply(tile.sum);
    }
  } else {
    shrink_registers<40>();
    if (is_producer()) produce(ring, stages, a, w, order, steps);
  }
}
