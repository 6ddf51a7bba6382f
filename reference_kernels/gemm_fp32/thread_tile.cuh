// register_tiled.cu's multiplying and storing, for the kernels after it, and with operands in vectors.
#pragma once
#include "stage.cuh"

// A column of A and a row of B: THREAD_M + THREAD_N loads that feed THREAD_M x THREAD_N FMAs.
struct Operands {
  Vector a[THREAD_M / VECTOR], b[THREAD_N / VECTOR];
};

// Threads form teams of TEAM_M x TEAM_N, which take turns over their patch of C a vector at a time, so that
// neighbours read neighbouring banks. By default the whole block is one team.
template <int TEAM_M = BLOCK_M / THREAD_M, int TEAM_N = BLOCK_N / THREAD_N>
struct ThreadTile {
  int row, col;  // of its first element, within the block's tile
  float sum[THREAD_M][THREAD_N] = {};

  DEVICE ThreadTile() {
    constexpr int TEAMS_ACROSS = BLOCK_N / (TEAM_N * THREAD_N);
    const int team = threadIdx.x / (TEAM_M * TEAM_N), member = threadIdx.x % (TEAM_M * TEAM_N);
    const int y = member / TEAM_N, x = member % TEAM_N;
    row = team / TEAMS_ACROSS * TEAM_M * THREAD_M + y * VECTOR;
    col = team % TEAMS_ACROSS * TEAM_N * THREAD_N + x * VECTOR;
  }

  DEVICE Operands read(const Stage& stage, int k) const {
    Operands operands;
#pragma unroll
    for (int i = 0; i < THREAD_M; i += VECTOR)
      operands.a[i / VECTOR] = reinterpret_cast<const Vector&>(stage.a[k][row + i * TEAM_M]);
#pragma unroll
    for (int j = 0; j < THREAD_N; j += VECTOR)
      operands.b[j / VECTOR] = reinterpret_cast<const Vector&>(stage.b[k][col + j * TEAM_N]);
    return operands;
  }

  // In a zigzag, so that each FMA shares an operand with the one before and need not read it again.
  DEVICE void add_outer_product(const Operands& operands) {
#pragma unroll
    for (int j = 0; j < THREAD_N; ++j)
#pragma unroll
      for (int turn = 0; turn < THREAD_M; ++turn) {
        const int i = j % 2 ? THREAD_M - 1 - turn : turn;
        sum[i][j] += operands.a[i / VECTOR].at[i % VECTOR] * operands.b[j / VECTOR].at[j % VECTOR];
      }
  }

  // One float at a time. A 16-byte store would tie the sums to aligned groups of four registers, and the
  // compiler could no longer keep each out of its operands' register bank.
  DEVICE void store(float* c, int m, int n) const {
#pragma unroll
    for (int i = 0; i < THREAD_M; ++i)
#pragma unroll
      for (int j = 0; j < THREAD_N; j += VECTOR) {
        const int c_row = blockIdx.y * BLOCK_M + row + i / VECTOR * VECTOR * TEAM_M + i % VECTOR;
        const int c_col = blockIdx.x * BLOCK_N + col + j * TEAM_N;
#pragma unroll
        for (int v = 0; v < VECTOR; ++v)
          if (c_row < m && c_col + v < n) c[c_row * n + c_col + v] = sum[i][j + v];
      }
  }
};
