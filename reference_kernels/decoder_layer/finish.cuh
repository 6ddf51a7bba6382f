// The end of a product: its EPILOGUE, and its part in a fused RMSNorm.
#pragma once
#include "epilogues.cuh"

// RMSNorm scales whole rows, so it can come after the product as well as before it. All that it needs is
// each row's sum of squares, and the product that made the row can add those up. Either may be null.
struct Squares {
  const float* of_input;
  float* of_output;
};

// For a warp's 16 rows and COLS columns, from (row0, col0) on. A lane's sums are pairs that lie 8 apart, but
// the rows of W were shuffled when the layer was loaded, so that they belong side by side in the result.
template <int COLS>
class Finish {
 public:
  // Fetches all that it will need. Made before the product, it waits for none of that afterwards.
  DEVICE Finish(const EPILOGUE& epilogue, Squares squares, int m, int n, int k, int row0, int col0)
      : epilogue(epilogue), of_output(squares.of_output), m(m), n(n), row0(row0), col0(col0) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int within = min(row(half), m - 1);
      scale[half] = squares.of_input ? inverse_rms(__ldg(squares.of_input + within), k) : 1.0f;
#pragma unroll
      for (int r = 0; r < RUNS; ++r) epilogue.fetch(fetched[half][r], within, col(r), n);
    }
  }

  DEVICE void apply(const float (&sum)[COLS / 8][4]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float squares = row(half) < m ? apply_to_row(sum, half) : 0.0f;
      if (EPILOGUE::FEEDS_A_NORM && of_output) {
        squares += __shfl_xor_sync(~0u, squares, 1);
        squares += __shfl_xor_sync(~0u, squares, 2);
        if (row(half) < m && threadIdx.x % 4 == 0) atomicAdd(of_output + row(half), squares);
      }
    }
  }

 private:
  static constexpr int RUNS = COLS / 4 / RUN;  // of a lane, in each of its two rows

  const EPILOGUE& epilogue;
  float* of_output;
  int m, n, row0, col0;
  float scale[2];
  Run fetched[2][RUNS];

  DEVICE int row(int half) const { return row0 + 8 * half + threadIdx.x % WARP / 4; }

  // Of each 32 columns a lane has 8. A warp with only 16 columns has half of them, and a RUN of 4.
  DEVICE int col(int run) const { return (col0 / 32 + run) * 32 + threadIdx.x % 4 * 8 + col0 % 32 / 4; }

  // Returns the sum of the results' squares.
  DEVICE float apply_to_row(const float (&sum)[COLS / 8][4], int half) const {
    float squares = 0.0f;
#pragma unroll
    for (int r = 0; r < RUNS; ++r) {
      Run run;
#pragma unroll
      for (int i = 0; i < RUN; ++i) run[i] = scale[half] * sum[(r * RUN + i) / 2][2 * half + i % 2];
      epilogue.apply(run, fetched[half][r], row(half), col(r), n);
      squares += sum_of_squares(run);
    }
    return squares;
  }
};
