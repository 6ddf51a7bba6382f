// C (m x n) = A (m x k) times the transpose of W (n x k), as in a linear layer: BF16 in and out, FP32 sums.
// It has the shape of the register-tiled FP32 kernel, with tensor cores doing the products.
#include "warp_tile.cuh"

DEVICE void copy_chunk(bf16* shared, const bf16* global, bool inside) {
  *reinterpret_cast<uint4*>(shared) = inside ? __ldg(reinterpret_cast<const uint4*>(global)) : uint4{};
}

// Left to itself, the compiler saves registers for a third block, and then waits for a tile's loads in turn.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    gemm_mma(const bf16* a, const bf16* w, bf16* c, int m, int n, int k) {
  extern __shared__ __align__(128) Stage stages[];
  const int row0 = blockIdx.y * BLOCK_M, col0 = blockIdx.x * BLOCK_N;
  WarpTile tile;

  for (int step = 0; step < ceil_div(k, BLOCK_K); ++step) {
    stages[0].a.fill(a, m, k, row0, step * BLOCK_K, copy_chunk);
    stages[0].w.fill(w, n, k, col0, step * BLOCK_K, copy_chunk);
    __syncthreads();
    tile.add_product(stages[0]);
    __syncthreads();
  }
  tile.store(c, m, n, row0, col0);
}
