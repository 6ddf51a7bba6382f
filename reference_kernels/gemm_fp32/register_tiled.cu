// From shared_tiled.cu: a thread computes THREAD_M x THREAD_N of C in registers, so that a value read from
// shared memory serves a whole row or column of FMAs. A block computes BLOCK_M x BLOCK_N of C, BLOCK_K of k
// at a time.
#include "../include/common.cuh"

constexpr int DOWN = BLOCK_M / THREAD_M, ACROSS = BLOCK_N / THREAD_N, THREADS = DOWN * ACROSS;

struct Stage {
  float a[BLOCK_K][A_PITCH];  // transposed, so that a thread's rows lie side by side
  float b[BLOCK_K][BLOCK_N];
};

DEVICE void copy_or_zero(float* shared, const float* global, bool inside) { *shared = inside ? *global : 0; }

// A thread's share of the copying: some rows of A, then some of B. It keeps a pointer into each, and moves
// them along k from one stage to the next.
struct Loader {
  static constexpr int A_ACROSS = 8, A_DOWN = THREADS / A_ACROSS;
  static constexpr int B_DOWN = 8, B_ACROSS = THREADS / B_DOWN;
  static constexpr int A_ROWS = BLOCK_M / A_DOWN, ROWS = A_ROWS + BLOCK_K / B_DOWN;

  const int a_row = threadIdx.x / A_ACROSS, a_col = threadIdx.x % A_ACROSS;
  const int b_row = threadIdx.x / B_ACROSS, b_col = threadIdx.x % B_ACROSS;
  const int n;
  int k_left;
  const float* from[ROWS];

  DEVICE Loader(const float* a, const float* b, int m, int n, int k) : n(n), k_left(k) {
    // Rows beyond the edge repeat the last one: their results are never stored.
    for (int i = 0; i < A_ROWS; ++i)
      from[i] = a + min(blockIdx.y * BLOCK_M + a_row + i * A_DOWN, m - 1) * k + a_col;
    for (int i = A_ROWS; i < ROWS; ++i)
      from[i] = b + (b_row + (i - A_ROWS) * B_DOWN) * n + blockIdx.x * BLOCK_N + b_col;
  }

  DEVICE void load_row(Stage& stage, int i) {
    if (i < A_ROWS) {
#pragma unroll
      for (int j = 0; j < BLOCK_K; j += A_ACROSS)
        copy_or_zero(&stage.a[a_col + j][a_row + i * A_DOWN], from[i] + j, a_col + j < k_left);
      from[i] += BLOCK_K;
    } else {
      const int row = b_row + (i - A_ROWS) * B_DOWN;
#pragma unroll
      for (int j = 0; j < BLOCK_N; j += B_ACROSS)
        copy_or_zero(&stage.b[row][b_col + j], from[i] + j,
                     row < k_left && blockIdx.x * BLOCK_N + b_col + j < n);
      from[i] += BLOCK_K * n;
    }
    if (i == ROWS - 1) k_left -= BLOCK_K;
  }

  DEVICE void load(Stage& stage) {
#pragma unroll
    for (int i = 0; i < ROWS; ++i) load_row(stage, i);
  }
};

// A column of A and a row of B: THREAD_M + THREAD_N loads that feed THREAD_M x THREAD_N FMAs.
struct Operands {
  float a[THREAD_M], b[THREAD_N];
};

// A thread's results lie DOWN rows and ACROSS columns apart, so that neighbours read neighbouring banks.
struct ThreadTile {
  // The first term is zero. Without it the compiler leaves more FMAs with all their operands in one register
  // bank, and the next steps would be credited with mending that.
  const int row = threadIdx.x / THREADS * BLOCK_M + threadIdx.x % THREADS / ACROSS;
  const int col = threadIdx.x % ACROSS;
  float sum[THREAD_M][THREAD_N] = {};

  DEVICE Operands read(const Stage& stage, int k) const {
    Operands operands;
#pragma unroll
    for (int i = 0; i < THREAD_M; ++i) operands.a[i] = stage.a[k][row + i * DOWN];
#pragma unroll
    for (int j = 0; j < THREAD_N; ++j) operands.b[j] = stage.b[k][col + j * ACROSS];
    return operands;
  }

  // In a zigzag, so that each FMA shares an operand with the one before and need not read it again.
  DEVICE void add_outer_product(const Operands& operands) {
#pragma unroll
    for (int j = 0; j < THREAD_N; ++j)
#pragma unroll
      for (int turn = 0; turn < THREAD_M; ++turn) {
        const int i = j % 2 ? THREAD_M - 1 - turn : turn;
        sum[i][j] += operands.a[i] * operands.b[j];
      }
  }

  DEVICE void store(float* c, int m, int n) const {
#pragma unroll
    for (int i = 0; i < THREAD_M; ++i)
#pragma unroll
      for (int j = 0; j < THREAD_N; ++j) {
        const int c_row = blockIdx.y * BLOCK_M + row + i * DOWN;
        const int c_col = blockIdx.x * BLOCK_N + col + j * ACROSS;
        if (c_row < m && c_col < n) c[c_row * n + c_col] = sum[i][j];
      }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    sgemm_register_tiled(const float* __restrict__ a, const float* __restrict__ b, float* c,
                         int m, int n, int k) {
  extern __shared__ __align__(16) Stage stages[];
  ThreadTile tile;
  Loader loader(a, b, m, n, k);

  for (int step = 0; step < ceil_div(k, BLOCK_K); ++step) {
    loader.load(stages[0]);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < BLOCK_K; ++i) tile.add_outer_product(tile.read(stages[0], i));
    __syncthreads();
  }
  tile.store(c, m, n);
}
