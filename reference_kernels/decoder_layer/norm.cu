// RMSNorm, with a block for each row.
#include "../include/block_reduce.cuh"
#include "run.cuh"

DEVICE float squares_of(const bf16* row, int width) {
  float sum = 0.0f;
  for (int col = threadIdx.x * RUN; col < width; col += THREADS * RUN) {
    Run run;
    load(run, row + col);
    sum += sum_of_squares(run);
  }
  return across_block(sum, [](float a, float b) { return a + b; });
}

extern "C" __global__ void __launch_bounds__(THREADS) layer_norm(const bf16* x, bf16* out, int width) {
  const int start = blockIdx.x * width;
  const float scale = inverse_rms(squares_of(x + start, width), width);
  for (int col = threadIdx.x * RUN; col < width; col += THREADS * RUN) {
    Run run;
    load(run, x + start + col);
#pragma unroll
    for (float& value : run) value *= scale;
    store(out + start + col, run);
  }
}

// What is left of both norms once they are fused. Within a model, the layer before would supply these sums.
extern "C" __global__ void __launch_bounds__(THREADS)
    layer_squares(const bf16* x, float* first_norm, float* second_norm, int width) {
  const float squares = squares_of(x + blockIdx.x * width, width);
  if (threadIdx.x == 0) first_norm[blockIdx.x] = squares, second_norm[blockIdx.x] = 0.0f;
}
