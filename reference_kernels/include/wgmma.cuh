// Asynchronous tensor-core products by a warpgroup, with operands read from shared memory (sm_90a).
//
// One product is d (64 x N, FP32) += a (64 x 16) b (16 x N). Warp w of the four has rows 16w to 16w + 15,
// and d[j] holds columns 8j to 8j + 7, in the fragment layout of mma.cuh. The order of calls is
// wgmma_fence, any number of wgmma, wgmma_commit, and later wgmma_wait and pin_registers.
#pragma once
#include "swizzle.cuh"

constexpr int WARPGROUP = 4 * WARP;

// Which axis of B is contiguous in shared memory: K for a tile stored [n][k], MN for one stored [k][n].
enum class Major { K, MN };

// Describes an operand made of panels: rows of 64 elements in the 128-byte swizzle, aligned to 1024 bytes.
// `start` is the unswizzled address of its first element, in a row that is a multiple of 8. So the next
// 16 of k are 16 elements on if it is K-major, and 16 rows on if it is MN-major. Only an MN-major operand
// spans panels, `panel_bytes` apart.
DEVICE u64 wgmma_descriptor(const bf16* start, u32 panel_bytes = 0) {
  constexpr u64 EIGHT_ROWS_BYTES = 8 * PANEL * sizeof(bf16), SWIZZLE_128 = 1;
  const u32 low = (shared_address(start) & 0x3ffff) / 16 | panel_bytes / 16 << 16;
  return low | EIGHT_ROWS_BYTES / 16 << 32 | SWIZZLE_128 << 62;
}

// Orders earlier accesses to the registers of d and a before the products that follow.
DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for all but the latest PENDING committed groups.
template <int PENDING>
DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// The compiler does not know that wgmma finishes late. This keeps it from moving a use of d across a wait.
template <int FRAGMENTS>
DEVICE void pin_registers(float (&d)[FRAGMENTS][4]) {
#pragma unroll
  for (int j = 0; j < FRAGMENTS; ++j)
    asm volatile("" : "+f"(d[j][0]), "+f"(d[j][1]), "+f"(d[j][2]), "+f"(d[j][3])::"memory");
}

// Moves registers between warpgroups: a multiple of 8 for each thread, from 24 to 256. The kernel needs
// __launch_bounds__(threads, 1), and each role must be one branch of a single if.
template <int REGISTERS>
DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS>
DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// PTX names every accumulator register. These macros spell the lists for each N.
#define WGMMA_TEN(t) \
  ",%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define WGMMA_FIRST_30 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" WGMMA_TEN(1) WGMMA_TEN(2)
#define WGMMA_FIRST_60 WGMMA_FIRST_30 WGMMA_TEN(3) WGMMA_TEN(4) WGMMA_TEN(5)
#define WGMMA_FIRST_90 WGMMA_FIRST_60 WGMMA_TEN(6) WGMMA_TEN(7) WGMMA_TEN(8)
#define WGMMA_SLOTS_64 WGMMA_FIRST_30 ",%30,%31"
#define WGMMA_SLOTS_128 WGMMA_FIRST_60 ",%60,%61,%62,%63"
#define WGMMA_SLOTS_192 WGMMA_FIRST_90 ",%90,%91,%92,%93,%94,%95"
#define WGMMA_SLOTS_224 WGMMA_FIRST_90 WGMMA_TEN(9) WGMMA_TEN(10) ",%110,%111"
#define WGMMA_SLOTS_256 \
  WGMMA_FIRST_90 WGMMA_TEN(9) WGMMA_TEN(10) WGMMA_TEN(11) ",%120,%121,%122,%123,%124,%125,%126,%127"
#define WGMMA_D_8(j) "+f"(d[j][0]), "+f"(d[j][1]), "+f"(d[j][2]), "+f"(d[j][3])
#define WGMMA_D_32(j) WGMMA_D_8(j), WGMMA_D_8(j + 1), WGMMA_D_8(j + 2), WGMMA_D_8(j + 3)
#define WGMMA_D_64(j) WGMMA_D_32(j), WGMMA_D_32(j + 4)
#define WGMMA_D_128(j) WGMMA_D_64(j), WGMMA_D_64(j + 8)
#define WGMMA_D_192(j) WGMMA_D_128(j), WGMMA_D_64(j + 16)
#define WGMMA_D_224(j) WGMMA_D_192(j), WGMMA_D_32(j + 24)
#define WGMMA_D_256(j) WGMMA_D_128(j), WGMMA_D_128(j + 16)

// Defines wgmma(d, a, b, accumulate) for one N, where a is a descriptor or a fragment in registers.
// Without `accumulate` it overwrites d. The other arguments number the asm operands that follow d.
#define DEFINE_WGMMA(N, B, ACCUMULATE, B_MAJOR, A0, A1, A2, A3)                                      \
  template <Major MAJOR = Major::K>                                                                  \
  DEVICE void wgmma(float (&d)[N / 8][4], u64 a, u64 b, bool accumulate = true) {                    \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %" #ACCUMULATE ", 0;"                               \
                 "wgmma.mma_async.sync.aligned.m64n" #N "k16.f32.bf16.bf16 {" WGMMA_SLOTS_##N "}, %" \
                 #A0 ", %" #B ", p, 1, 1, 0, %" #B_MAJOR "; }"                                       \
                 : WGMMA_D_##N(0)                                                                    \
                 : "l"(b), "r"(u32(accumulate)), "n"(int(MAJOR)), "l"(a));                           \
  }                                                                                                  \
  template <Major MAJOR = Major::K>                                                                  \
  DEVICE void wgmma(float (&d)[N / 8][4], const u32 (&a)[4], u64 b, bool accumulate = true) {        \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %" #ACCUMULATE ", 0;"                               \
                 "wgmma.mma_async.sync.aligned.m64n" #N "k16.f32.bf16.bf16 {" WGMMA_SLOTS_##N "}, "  \
                 "{%" #A0 ", %" #A1 ", %" #A2 ", %" #A3 "}, %" #B ", p, 1, 1, %" #B_MAJOR "; }"      \
                 : WGMMA_D_##N(0)                                                                    \
                 : "l"(b), "r"(u32(accumulate)), "n"(int(MAJOR)), "r"(a[0]), "r"(a[1]), "r"(a[2]),   \
                   "r"(a[3]));                                                                       \
  }

DEFINE_WGMMA(64, 32, 33, 34, 35, 36, 37, 38)
DEFINE_WGMMA(128, 64, 65, 66, 67, 68, 69, 70)
DEFINE_WGMMA(192, 96, 97, 98, 99, 100, 101, 102)
DEFINE_WGMMA(224, 112, 113, 114, 115, 116, 117, 118)
DEFINE_WGMMA(256, 128, 129, 130, 131, 132, 133, 134)
