// The end of a product: its EPILOGUE, and its part in a fused RMSNorm.
#pragma once
#include "epilogues.cuh"

// RMSNorm scales whole rows, so it can come after the product as well as before it. All that it needs is
// each row's sum of squares, and the product that made the row can add those up. Either may be null.
struct Squares {
  const float* of_input;
  float* of_output;
};

// For a warp's 16 rows, from (row0, col0) on. A lane's sums are pairs that lie 8 apart, but the rows of W
// were shuffled when the layer was loaded, so that they belong side by side in the result.
template <int FRAGMENTS>
DEVICE void finish(const float (&sum)[FRAGMENTS][4], const EPILOGUE& epilogue, Squares squares, int m, int n,
                   int k, int row0, int col0) {
  constexpr int RUNS = 2 * FRAGMENTS / RUN;
  const int lane = threadIdx.x % WARP;
  const auto col = [&](int run) { return col0 + (4 * run + lane % 4) * RUN; };
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = row0 + 8 * half + lane / 4;
    float added = 0.0f;
    if (row < m) {
      Run fetched[RUNS];
#pragma unroll
      for (int r = 0; r < RUNS; ++r) epilogue.fetch(fetched[r], row, col(r), n);
      const float scale = squares.of_input ? inverse_rms(__ldg(squares.of_input + row), k) : 1.0f;
#pragma unroll
      for (int r = 0; r < RUNS; ++r) {
        Run run;
#pragma unroll
        for (int i = 0; i < RUN; ++i) run[i] = scale * sum[(r * RUN + i) / 2][2 * half + i % 2];
        epilogue.apply(run, fetched[r], row, col(r), n);
        if constexpr (EPILOGUE::FEEDS_A_NORM) added += sum_of_squares(run);
      }
    }
    if (EPILOGUE::FEEDS_A_NORM && squares.of_output) {
      added += __shfl_xor_sync(~0u, added, 1);
      added += __shfl_xor_sync(~0u, added, 2);
      if (row < m && lane % 4 == 0) atomicAdd(squares.of_output + row, added);
    }
  }
}
