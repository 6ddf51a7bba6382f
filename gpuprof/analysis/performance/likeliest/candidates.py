"""The causes that may be guessed: what rules each out, and the metrics that would count it."""

from gpuprof.analysis.performance.likeliest.sign import Seen, squashed
from gpuprof.analysis.performance.thresholds import SLIGHT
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
    Cause.LAYOUT: ("dram_read_bytes", "dram_write_bytes"),
    Cause.DEBUG_BUILD: ("instructions", "stall_wait"),
    Cause.LESS_WORK: ("instructions", "global_load_requests"),
    Cause.PROBLEM_SIZE: ("instructions", "dram_read_bytes"),
    Cause.ALIGNMENT: _REQUESTS,
    Cause.CONSTANT_MEMORY: ("barrier_unit_busy", "global_load_requests"),
}

# A cause is ruled out where it is known that none of these counts moved its way: 1 is down, and -1 up.
NEEDS: dict[Cause, dict[str, int]] = {
    Cause.FUSION: {"launches": 1},
    Cause.LAYOUT: {"launches": 1},
    Cause.SHARED_MEMORY_TILING: {"shared memory": -1},
    Cause.BANK_CONFLICTS: {"excess wavefronts": 1},
    Cause.REGISTER_SPILLS: {"load_store": 1},
    Cause.ATOMICS: {"l2": 1, "l1": 1},
    Cause.DIVERGENCE: {"lanes": -1},
    Cause.OCCUPANCY: {"occupancy": -1, "block size": -1},
    Cause.LESS_WORK: {"sm": 1},
    Cause.PROBLEM_SIZE: {"sm": 1},
}


def is_possible(cause: Cause, seen: Seen) -> bool:
    needs = NEEDS.get(cause, {})
    return not needs or any(seen.get(sign, way) * way > squashed(SLIGHT) for sign, way in needs.items())
