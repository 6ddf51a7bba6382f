// Copies through the registers: the thread stalls until the floats arrive.
#pragma once
#include "stage.cuh"

template <int N>
DEVICE void copy_or_zero(float* shared, const float* global, bool inside) {
  *reinterpret_cast<Floats<N>*>(shared) = inside ? *reinterpret_cast<const Floats<N>*>(global) : Floats<N>{};
}
