// Combines one value from each of a block's THREADS.
#pragma once
#include "common.cuh"

// Every thread gets the result. Each place that calls this has its own `Combine`, and so its own `warps`.
template <class Combine>
DEVICE float across_block(float value, Combine combine) {
  __shared__ float warps[THREADS / WARP];
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0u, value, distance));
  if (threadIdx.x % WARP == 0) warps[threadIdx.x / WARP] = value;
  __syncthreads();
  value = warps[0];
  for (int warp = 1; warp < THREADS / WARP; ++warp) value = combine(value, warps[warp]);
  return value;
}
