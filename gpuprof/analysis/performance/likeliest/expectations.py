"""The signs that each cause should leave, by how the hardware works, and the metrics that would count it."""

from typing import NamedTuple

from gpuprof.causes import Cause


class Expectation(NamedTuple):
    there: tuple[str, ...]  # signs
    absent: tuple[str, ...]
    metrics: tuple[str, ...]  # catalogue keys


def _expect(there: str, absent: str, *metrics: str) -> Expectation:
    return Expectation(tuple(filter(None, there.split(", "))), tuple(absent.split(", ")), metrics)


_REQUESTS = ("global_load_requests", "global_load_sectors", "global_store_requests", "global_store_sectors")
# Those that only hide latency leave every unit the work that it had.
_SAME_WORK = "less DRAM, less L2, far less L1, far less SM, DRAM busy, SM busy, L1 busy, fewer launches"

EXPECTATIONS = {
    Cause.COALESCING: _expect(
        "less L1, far less L1, fewer excess sectors, fewer sectors a request, fewer replays",
        "SM busy, less of all traffic, more room, fewer launches, padded shared memory, fewer spills, "
        "all idle",
        *_REQUESTS,
    ),
    Cause.VECTORIZATION: _expect(
        "less SM, fewer instructions, fewer accesses, wider accesses, fewer requests",
        "less DRAM, less L2, far less L1, fewer excess sectors, new shared memory, less shared memory, "
        "fewer launches",
        *_REQUESTS,
    ),
    Cause.SHARED_MEMORY_TILING: _expect(
        "new shared memory, less L1",
        "fewer launches, less shared memory, small grid, all idle, fewer replays, more warps, far faster",
        "shared_loads",
        "global_load_requests",
    ),
    Cause.REGISTER_TILING: _expect(
        "fewer threads, more registers, less L1, fewer instructions, fewer accesses",
        "more threads, fewer registers, fewer launches, small grid, DRAM busy, fewer FLOPs",
        "shared_loads",
        "global_load_requests",
    ),
    Cause.BANK_CONFLICTS: _expect(
        "had shared memory, less L1, L1 busy, fewer excess wavefronts, fewer replays",
        "less DRAM, less L2, less SM, fewer threads, more threads, fewer instructions, fewer accesses",
        "bank_conflicts",
        "shared_pipe_wavefronts",
    ),
    Cause.ASYNC_PIPELINING: _expect(
        "had shared memory",
        "less DRAM, less L2, far less L1, far less SM, fewer threads, more threads, less shared memory",
        "async_copies",
        "stall_long_scoreboard",
    ),
    Cause.TENSOR_CORES: _expect(
        "less SM, less L1, fewer instructions, tensor cores come",
        "DRAM busy, far less DRAM, all idle, fewer launches, less of everything, same registers",
        "tensor_busy",
    ),
    Cause.OCCUPANCY: _expect(
        "more room, more warps",
        f"{_SAME_WORK}, small grid, fewer threads, fewer instructions",
        "registers",
        "achieved_occupancy",
    ),
    Cause.GRID_SIZE: _expect(
        "more SMs at work, nothing busy",
        f"{_SAME_WORK}, same grid, more room",
        "active_cycles",
        "elapsed_cycles",
    ),
    Cause.LOAD_BALANCE: _expect(
        "more SMs at work, nothing busy, idle SMs",
        f"{_SAME_WORK}, small grid, more room",
        "active_cycles",
        "elapsed_cycles",
    ),
    Cause.DIVERGENCE: _expect(
        "less SM, SM busy, fewer instructions, fuller warps, same grid",
        "less DRAM, less L2, DRAM busy, L2 busy, fewer launches",
        "active_lanes",
    ),
    Cause.REGISTER_SPILLS: _expect(
        "less L1, less L2, fewer accesses, fewer spills",
        "fewer launches, new shared memory, SM busy, all idle",
        "local_load_requests",
        "local_store_requests",
    ),
    Cause.ATOMICS: _expect(
        "less L1, fewer atomics",
        "less DRAM, DRAM busy, L2 busy, SM busy, small grid, less of everything",
        "global_reduction_sectors",
        "global_atomic_sectors",
        "shared_atomics",
    ),
    Cause.PRECISION: _expect(
        "",
        "fewer launches, more threads, more room, new shared memory, far less L1, far less L2, all idle",
        "fp64_busy",
        "dram_read_bytes",
    ),
    Cause.CHEAPER_MATH: _expect(
        "less SM, fewer instructions, same grid, same shared memory",
        "less DRAM, less L2, less L1, DRAM busy, L1 busy, fewer accesses, fuller warps, fewer launches",
        "instructions",
        "special_busy",
    ),
    Cause.SYNCHRONIZATION: _expect(
        "had shared memory, waits at barriers, less L1, less SM, fewer accesses",
        "less DRAM, less L2, DRAM busy, more threads, fewer threads, far faster, fewer replays, "
        "new shared memory, more shared memory, fewer launches",
        "stall_barrier",
        "barrier_unit_busy",
    ),
    Cause.INSTRUCTION_PARALLELISM: _expect(
        "nothing busy",
        f"{_SAME_WORK}, more room, more warps, more SMs at work, more threads, fewer registers, "
        "more shared memory, far faster",
        "stall_long_scoreboard",
        "stall_wait",
    ),
    Cause.CACHE_LOCALITY: _expect(
        "less DRAM, DRAM busy, L2 busy, same grid, waits for loads",
        "less L1, less SM, fewer launches, fewer instructions, fewer accesses, fewer excess sectors",
        "dram_read_bytes",
        "l2_hit_rate",
    ),
    Cause.FUSION: _expect(
        "fewer launches, less DRAM", "more SMs at work, all idle", "dram_read_bytes", "dram_write_bytes"
    ),
    Cause.LESS_WORK: _expect(
        "less SM, less L1, fewer instructions, fewer accesses, fewer FLOPs",
        "less of everything, new shared memory, more registers, all idle, fewer excess sectors",
        "instructions",
        "global_load_requests",
    ),
    Cause.PROBLEM_SIZE: _expect(
        "less of everything, less of all traffic, less DRAM, less SM, less L1, same registers, "
        "same shared memory",
        "fewer launches, larger blocks, more room, more threads, more registers, fewer registers",
        "instructions",
        "dram_read_bytes",
    ),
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
