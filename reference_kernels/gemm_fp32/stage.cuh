// register_tiled.cu's copying of A and B to shared memory, for the kernels after it, and with B in vectors.
#pragma once
#include "../include/common.cuh"

constexpr int THREADS = BLOCK_M / THREAD_M * (BLOCK_N / THREAD_N);

// VECTOR is 1 or 4. One 16-byte access does the work of four, which leaves the issue slots to the FMAs.
template <int N>
struct alignas(4 * N) Floats {
  float at[N];
};
using Vector = Floats<VECTOR>;

struct Stage {
  float a[BLOCK_K][A_PITCH];  // transposed, so that a thread's rows lie side by side
  float b[BLOCK_K][BLOCK_N];
};

// The kernel includes a header that says how.
template <int N>
DEVICE void copy_or_zero(float* shared, const float* global, bool inside);

// A thread's share of the copying: some rows of A, then some of B. It keeps a pointer into each, and moves
// them along k from one stage to the next. Beyond the end of k it reads nothing, and writes zeros.
struct Loader {
  static constexpr int A_ACROSS = 8;  // threads along a row of A: the 32 bytes that memory delivers at once
  static constexpr int B_ACROSS = (THREADS / 8 < BLOCK_N / VECTOR) ? THREADS / 8 : BLOCK_N / VECTOR;
  static constexpr int A_DOWN = THREADS / A_ACROSS, B_DOWN = THREADS / B_ACROSS;
  static constexpr int A_ROWS = BLOCK_M / A_DOWN, ROWS = A_ROWS + BLOCK_K / B_DOWN;
  static_assert(BLOCK_M % A_DOWN == 0 && BLOCK_K % A_ACROSS == 0, "threads must share A's tile evenly");
  static_assert(BLOCK_K % B_DOWN == 0 && BLOCK_N % (B_ACROSS * VECTOR) == 0, "and B's");

  const int a_row = threadIdx.x / A_ACROSS, a_col = threadIdx.x % A_ACROSS;
  const int b_row = threadIdx.x / B_ACROSS, b_col = threadIdx.x % B_ACROSS * VECTOR;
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
        copy_or_zero<1>(&stage.a[a_col + j][a_row + i * A_DOWN], from[i] + j, a_col + j < k_left);
      from[i] += BLOCK_K;
    } else {
      const int row = b_row + (i - A_ROWS) * B_DOWN;
#pragma unroll
      for (int j = 0; j < BLOCK_N; j += B_ACROSS * VECTOR)
        copy_or_zero<VECTOR>(&stage.b[row][b_col + j], from[i] + j,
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
