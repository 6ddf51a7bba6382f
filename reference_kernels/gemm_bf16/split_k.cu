// From specialized.cu: where C has fewer tiles than the GPU has SMs, a cluster of SPLIT blocks takes each
// tile, and a block one part of k. They add up their sums through each other's shared memory.
#include "ring.cuh"

constexpr int OWNED = BLOCK_N / 8 / SPLIT;  // fragments of each warp that one block adds up and stores
using Inbox = float4[SPLIT][OWNED][MULTIPLYING_WARPS * WARP];
static_assert(sizeof(Inbox) <= STAGES * sizeof(Stage), "the inbox takes the stages' place");

DEVICE void send(const WarpgroupTile& tile, Inbox& inbox) {
#pragma unroll
  for (int j = 0; j < BLOCK_N / 8; ++j)
    store_in(j / OWNED, &inbox[cluster_rank()][j % OWNED][threadIdx.x], tile.sum[j]);
}

DEVICE void add_up(float (&total)[OWNED][4], const Inbox& inbox) {
#pragma unroll
  for (int j = 0; j < OWNED; ++j)
#pragma unroll
    for (int rank = 0; rank < SPLIT; ++rank) {
      const float4 part = inbox[rank][j][threadIdx.x];
      total[j][0] += part.x, total[j][1] += part.y, total[j][2] += part.z, total[j][3] += part.w;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) __cluster_dims__(1, 1, SPLIT)
    gemm_split_k(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap w, bf16* c,
                 int m, int n, int k) {
  extern __shared__ __align__(1024) Stage stages[];
  __shared__ Ring<> ring;
  const int row0 = blockIdx.y * BLOCK_M, col0 = blockIdx.x * BLOCK_N;
  const int steps = ceil_div(k, SPLIT * BLOCK_K), k0 = cluster_rank() * steps * BLOCK_K;
  const bool multiplies = warp_index() < MULTIPLYING_WARPS;
  WarpgroupTile tile;
  u32 turn = 0;

  ring.init();
  __syncthreads();

  if (multiplies) {
    ring.multiply(tile, stages, turn, steps);
  } else if (is_producer()) {
    for (int step = 0; step < steps; ++step, ++turn) {
      Mbarrier& landed = ring.acquire(turn);
      tma_load(stages[turn % STAGES].a, a, landed, row0, k0 + step * BLOCK_K);
      tma_load(stages[turn % STAGES].w, w, landed, col0, k0 + step * BLOCK_K);
    }
  }

  Inbox& inbox = reinterpret_cast<Inbox&>(stages[0]);
  cluster_sync();  // every block has finished with its stages
  if (multiplies) send(tile, inbox);
  cluster_sync();
  if (multiplies) {
    float total[OWNED][4] = {};
    add_up(total, inbox);
    store_fragments(total, c, m, n, row0 + 16 * tile.warp, col0 + 8 * OWNED * cluster_rank());
  }
}
