// A linear layer on Hopper: gemm_bf16's clustered.cu, and an epilogue.
#include "../gemm_bf16/multicast.cuh"
#include "finish.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) __cluster_dims__(CLUSTER)
    layer_hopper_linear(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap w, int m, int n,
                        int k, const EPILOGUE epilogue, Squares squares) {
  extern __shared__ __align__(1024) Stage stages[];
  __shared__ Ring<CLUSTER> ring;
  const ClusterOrder order(m, n);
  const int steps = ceil_div(k, BLOCK_K);
  u32 turn = 0;

  ring.init();
  cluster_sync_relaxed();

  if (warp_index() < MULTIPLYING_WARPS) {
    WarpgroupTile tile;
    for (int index = blockIdx.x / CLUSTER; index < order.count(); index += gridDim.x / CLUSTER) {
      const auto [row0, col0] = order.corner(index);
      ring.multiply(tile, stages, turn, steps);
      finish(tile.sum, epilogue, squares, m, n, k, row0 + 16 * tile.warp, col0);
    }
  } else if (is_producer()) {
    produce(ring, stages, a, w, order, steps);
  }
}
