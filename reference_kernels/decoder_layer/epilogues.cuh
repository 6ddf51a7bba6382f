// What follows each of the layer's four products. An epilogue is applied to runs of the product's result:
// either by pointwise.cu, as a pass of its own, or fused, while the result is still in registers.
//
// fetch() reads what else a run needs. It stands apart so that the loads can start long before they are
// used. Python passes an epilogue by value, as fields of 64 bits.
#pragma once
#include "run.cuh"

using i64 = long long;

struct Epilogue {
  static constexpr bool FEEDS_A_NORM = false;

  DEVICE void fetch(Run&, int, int, int) const {}
};

struct Store : Epilogue {
  bf16* out;

  DEVICE void apply(Run& run, const Run&, int row, int col, int n) const { store(out + row * n + col, run); }
};

// After QKV: RoPE turns neighbouring pairs of the queries and keys. Queries go to [sequence][head][token],
// and keys and values to [sequence][key heads, then value heads][position], in either format or in both.
struct Rotate : Epilogue {
  static constexpr int HEAD_SIZE = 128;
  const float* turns;  // [token][HEAD_SIZE]: the cosine and sine of each pair's angle
  bf16 *queries, *cache;
  e4m3* fp8_cache;
  i64 heads, tokens, positions;  // of a sequence: the new ones, and all

  DEVICE void fetch(Run& turn, int row, int col, int) const {
    load(turn, turns + row % u32(tokens) * HEAD_SIZE + col % HEAD_SIZE);
  }

  DEVICE void apply(Run& run, const Run& turn, int row, int col, int) const {
    const int sequence = row / u32(tokens), token = row % u32(tokens), key_heads = int(heads) / GROUP;
    const int head = col / HEAD_SIZE, cached_head = head - int(heads);
    if (cached_head < key_heads) {
#pragma unroll
      for (int i = 0; i < RUN; i += 2) {
        const float x = run[i], y = run[i + 1];
        run[i] = x * turn[i] - y * turn[i + 1], run[i + 1] = x * turn[i + 1] + y * turn[i];
      }
    }
    if (cached_head < 0) {
      const int place = (sequence * int(heads) + head) * int(tokens) + token;
      store(queries + place * HEAD_SIZE + col % HEAD_SIZE, run);
    } else {
      const i64 place = (sequence * 2 * key_heads + cached_head + 1) * positions - tokens + token;
      if (cache) store(cache + place * HEAD_SIZE + col % HEAD_SIZE, run);
      if (fp8_cache) store(fp8_cache + place * HEAD_SIZE + col % HEAD_SIZE, run);
    }
  }
};

// After the output and down projections.
struct AddResidual : Epilogue {
  static constexpr bool FEEDS_A_NORM = true;
  const bf16* residual;
  bf16* out;

  DEVICE void fetch(Run& earlier, int row, int col, int n) const { load(earlier, residual + row * n + col); }

  DEVICE void apply(Run& run, const Run& earlier, int row, int col, int n) const {
#pragma unroll
    for (int i = 0; i < RUN; ++i) run[i] += earlier[i];
    store(out + row * n + col, run);
  }
};

// x times its sigmoid, by the hardware's tanh: one special function, where exp and a division are two.
DEVICE float silu(float x) {
  float tanh;
  asm("tanh.approx.f32 %0, %1;" : "=f"(tanh) : "f"(0.5f * x));
  return 0.5f * x * tanh + 0.5f * x;
}

// After the gate and up projections, whose outputs alternate.
struct SwiGlu : Epilogue {
  bf16* out;

  DEVICE void apply(Run& run, const Run&, int row, int col, int n) const {
    Floats<RUN / 2> gated;
#pragma unroll
    for (int i = 0; i < RUN; i += 2) gated[i / 2] = silu(run[i]) * run[i + 1];
    store(out + (row * n + col) / 2, gated);
  }
};
