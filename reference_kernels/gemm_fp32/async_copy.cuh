// Copies past the registers: the thread goes on, and waits for the floats when it needs them.
#pragma once
#include "../include/cp_async.cuh"
#include "stage.cuh"

template <int N>
DEVICE void copy_or_zero(float* shared, const float* global, bool inside) {
  cp_async<4 * N>(shared, global, inside);
}
