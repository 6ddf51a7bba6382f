// A linear layer on any card since Ampere: gemm_bf16's pipelined.cu, and an epilogue.
#include "../include/cp_async.cuh"
#include "finish.cuh"
#include "scalar_products.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    layer_linear(const bf16* a, const bf16* w, int m, int n, int k, const EPILOGUE epilogue,
                 Squares squares) {
  extern __shared__ __align__(128) Stage stages[];
  const int row0 = blockIdx.y * BLOCK_M, col0 = blockIdx.x * BLOCK_N;
  const int steps = ceil_div(k, BLOCK_K);
  WarpTile tile;

  const auto start_loading = [&](u32 step) {
    if (step < steps) {
      stages[step % STAGES].a.fill(a, m, k, row0, step * BLOCK_K, cp_async<16>);
      stages[step % STAGES].w.fill(w, n, k, col0, step * BLOCK_K, cp_async<16>);
    }
    cp_async_commit();
  };
  for (int step = 0; step < STAGES - 1; ++step) start_loading(step);

  for (u32 step = 0; step < steps; ++step) {
    if constexpr (STAGES == 1) {  // nothing is loaded ahead
      __syncthreads();
      start_loading(step);
    }
    cp_async_wait<STAGES == 1 ? 0 : STAGES - 2>();
    __syncthreads();
    if constexpr (STAGES > 1) start_loading(step + STAGES - 1);
    TENSOR_CORES ? tile.add_product(stages[step % STAGES]) : add_scalar_product(tile, stages[step % STAGES]);
  }
#pragma unroll
  for (int i = 0; i < WARP_M / 16; ++i)
    Finish<WARP_N>(epilogue, squares, m, n, k, row0 + tile.row + 16 * i, col0 + tile.col).apply(tile.sum[i]);
}
