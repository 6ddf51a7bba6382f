// RUN neighbouring values of one row: what an epilogue works on, and one access to memory.
#pragma once
#include "../include/bf16.cuh"

template <int N>
using Floats = float[N];
using Run = Floats<RUN>;

template <int N>
struct alignas(4 * N) Words {
  u32 at[N];
};

// Through the read-only path, so that the compiler may start a load ahead of earlier stores.
template <int N>
DEVICE Words<N> load_words(const void* from) {
  static_assert(N == 2 || N == 4);
  if constexpr (N == 2) {
    const uint2 words = __ldg(static_cast<const uint2*>(from));
    return {words.x, words.y};
  } else {
    const uint4 words = __ldg(static_cast<const uint4*>(from));
    return {words.x, words.y, words.z, words.w};
  }
}

DEVICE void load(Run& run, const bf16* from) {
  const auto words = load_words<RUN / 2>(from);
#pragma unroll
  for (int i = 0; i < RUN; i += 2) {
    const float2 pair = unpack_bf16(words.at[i / 2]);
    run[i] = pair.x, run[i + 1] = pair.y;
  }
}

DEVICE void load(Run& run, const float* from) {
#pragma unroll
  for (int first = 0; first < RUN; first += 4) {
    const auto words = load_words<4>(from + first);
#pragma unroll
    for (int i = 0; i < 4; ++i) run[first + i] = __uint_as_float(words.at[i]);
  }
}

template <int N>
DEVICE void store(bf16* to, const Floats<N>& values) {
  Words<N / 2> words;
#pragma unroll
  for (int i = 0; i < N; i += 2) words.at[i / 2] = pack_bf16(values[i], values[i + 1]);
  *reinterpret_cast<Words<N / 2>*>(to) = words;
}

struct e4m3 {
  unsigned char bits;
};

// Rounds to nearest even, and saturates. The variants that come here need sm_89.
DEVICE void store(e4m3* to, const Run& run) {
#if __CUDA_ARCH__ >= 890
  Words<RUN / 4> words;
#pragma unroll
  for (int i = 0; i < RUN; i += 4)
    asm("{ .reg .b16 low, high; cvt.rn.satfinite.e4m3x2.f32 low, %2, %1;"
        "cvt.rn.satfinite.e4m3x2.f32 high, %4, %3; mov.b32 %0, {low, high}; }"
        : "=r"(words.at[i / 4])
        : "f"(run[i]), "f"(run[i + 1]), "f"(run[i + 2]), "f"(run[i + 3]));
  *reinterpret_cast<Words<RUN / 4>*>(to) = words;
#endif
}

DEVICE float sum_of_squares(const Run& run) {
  float sum = 0.0f;
#pragma unroll
  for (const float value : run) sum += value * value;
  return sum;
}

// What RMSNorm multiplies a row by. Its gains are already in the weights that follow it.
DEVICE float inverse_rms(float squares, int width) { return rsqrtf(squares / width + 1e-5f); }
