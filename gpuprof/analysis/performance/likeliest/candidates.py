"""The causes that may be guessed: the signs that each needs, and the metrics that would count it."""

from gpuprof.analysis.performance.likeliest.sign import THERE, Seen
from gpuprof.causes import Cause

_REQUESTS = ("global_load_requests", "global_load_sectors", "global_store_requests", "global_store_sectors")

DECIDED_BY: dict[Cause, tuple[str, ...]] = {
    Cause.COALESCING: _REQUESTS,
    Cause.VECTORIZATION: _REQUESTS,
    Cause.SHARED_MEMORY_TILING: ("shared_loads", "global_load_requests"),
    Cause.REGISTER_TILING: ("shared_loads", "global_load_requests"),
    Cause.BANK_CONFLICTS: ("bank_conflicts", "shared_pipe_wavefronts"),
    Cause.ASYNC_PIPELINING: ("async_copies", "stall_long_scoreboard"),
    Cause.TENSOR_CORES: ("tensor_busy",),
    Cause.OCCUPANCY: ("registers", "achieved_occupancy"),
    Cause.GRID_SIZE: ("active_cycles", "elapsed_cycles"),
    Cause.LOAD_BALANCE: ("active_cycles", "elapsed_cycles"),
    Cause.DIVERGENCE: ("active_lanes",),
    Cause.REGISTER_SPILLS: ("local_load_requests", "local_store_requests"),
    Cause.ATOMICS: ("global_reduction_sectors", "global_atomic_sectors", "shared_atomics"),
    Cause.PRECISION: ("fp64_busy", "dram_read_bytes"),
    Cause.CHEAPER_MATH: ("instructions", "special_busy"),
    Cause.SYNCHRONIZATION: ("stall_barrier", "barrier_unit_busy"),
    Cause.INSTRUCTION_PARALLELISM: ("stall_long_scoreboard", "stall_wait"),
    Cause.CACHE_LOCALITY: ("dram_read_bytes", "l2_hit_rate"),
    Cause.FUSION: ("dram_read_bytes", "dram_write_bytes"),
    Cause.LESS_WORK: ("instructions", "global_load_requests"),
    Cause.PROBLEM_SIZE: ("instructions", "dram_read_bytes"),
    Cause.ALIGNMENT: _REQUESTS,
    Cause.CONSTANT_MEMORY: ("barrier_unit_busy", "global_load_requests"),
}

# A cause is ruled out where all the signs of one of these groups are known to be missing.
NEEDS: dict[Cause, list[tuple[str, ...]]] = {
    Cause.COALESCING: [("less L1", "less L2")],
    Cause.VECTORIZATION: [("fewer requests", "fewer shared loads"), ("fewer accesses",)],
    Cause.SHARED_MEMORY_TILING: [("new shared memory", "more shared memory")],
    Cause.REGISTER_TILING: [("fewer threads", "more registers")],
    Cause.BANK_CONFLICTS: [("had shared memory",), ("less L1",), ("fewer excess wavefronts",)],
    Cause.ASYNC_PIPELINING: [("had shared memory", "new shared memory")],
    Cause.OCCUPANCY: [("more room", "more warps", "larger blocks")],
    Cause.GRID_SIZE: [("more SMs at work", "more warps", "fewer threads", "more threads")],
    Cause.LOAD_BALANCE: [("more SMs at work", "more warps")],
    Cause.DIVERGENCE: [("fuller warps",)],
    Cause.REGISTER_SPILLS: [("fewer accesses",), ("less L1",), ("less SM",)],
    Cause.ATOMICS: [
        ("fewer atomics", "fewer shared loads"),
        ("had shared memory", "nothing busy", "L2 busy"),
    ],
    Cause.SYNCHRONIZATION: [("had shared memory", "waits at barriers", "waits for its writes")],
    Cause.CACHE_LOCALITY: [("less DRAM", "less L2"), ("more L2 hits", "more L1 hits")],
    Cause.FUSION: [("fewer launches",)],
    Cause.LESS_WORK: [("fewer instructions",), ("less SM",)],
    Cause.PROBLEM_SIZE: [("less SM",), ("fewer instructions",)],
}
# Or where this one is there.
EXCLUDED_BY = {
    Cause.TENSOR_CORES: "streams",
    Cause.LOAD_BALANCE: "small grid",
    Cause.CACHE_LOCALITY: "fewer excess sectors",
    Cause.CHEAPER_MATH: "FP64 goes",
    Cause.REGISTER_TILING: "fewer launches",
    Cause.ATOMICS: "fewer excess sectors",
}


def is_possible(cause: Cause, seen: Seen) -> bool:
    has_its_needs = all(any(seen.get(sign, 1) >= THERE for sign in group) for group in NEEDS.get(cause, ()))
    return has_its_needs and seen.get(EXCLUDED_BY.get(cause, ""), 0) < THERE
