"""The signs to quote for a guess. The model weighs all of them, but few show a reader the cause."""

from collections.abc import Iterable

from gpuprof.analysis.evidence import Evidence
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.likeliest.model import CHANGES_FILE, fitted
from gpuprof.analysis.performance.likeliest.sign import Seen
from gpuprof.analysis.performance.likeliest.signs import SIGNS, STATES
from gpuprof.causes import Cause

_MOST_CHANGES = 2
DOWN, UP, EITHER = 1, -1, 0

# What each cause moves, the most direct first.
MOVES: dict[Cause, dict[str, int]] = {
    Cause.COALESCING: {"excess sectors": DOWN, "sectors a request": DOWN, "l1": DOWN, "l2": DOWN},
    Cause.VECTORIZATION: {"bytes a request": UP, "load_store": DOWN, "instructions": DOWN, "threads": DOWN},
    Cause.ALIGNMENT: {"excess sectors": DOWN, "load_store": DOWN, "l1": DOWN, "instructions": DOWN},
    Cause.SHARED_MEMORY_TILING: {"shared memory": UP, "bytes loaded": DOWN, "l2": DOWN, "l1": DOWN},
    Cause.REGISTER_TILING: {"threads": DOWN, "registers": UP, "load_store": DOWN, "l1": DOWN},
    Cause.BANK_CONFLICTS: {"excess wavefronts": DOWN, "l1": DOWN},
    Cause.ASYNC_PIPELINING: {"shared memory": UP, "cycles an instruction": DOWN},
    Cause.TENSOR_CORES: {"tensor flops": UP, "instructions": DOWN, "sm": DOWN},
    Cause.OCCUPANCY: {"room": UP, "occupancy": UP, "block size": UP, "registers": DOWN},
    Cause.GRID_SIZE: {"blocks": EITHER, "SMs at work": UP, "occupancy": UP},
    Cause.LOAD_BALANCE: {"SMs at work": UP, "occupancy": UP},
    Cause.DIVERGENCE: {"lanes": UP, "instructions": DOWN, "sm": DOWN},
    Cause.REGISTER_SPILLS: {"spills": DOWN, "load_store": DOWN, "l2": DOWN, "l1": DOWN},
    Cause.ATOMICS: {"atomics": DOWN, "shared atomics": DOWN, "l2": DOWN, "l1": DOWN},
    Cause.PRECISION: {"fp64 flops": DOWN, "dram": DOWN, "sm": DOWN, "l2": DOWN},
    Cause.CHEAPER_MATH: {"special functions": DOWN, "instructions": DOWN, "sm": DOWN},
    Cause.SYNCHRONIZATION: {"barrier unit": DOWN, "sm": DOWN, "load_store": DOWN},
    Cause.INSTRUCTION_PARALLELISM: {"cycles an instruction": DOWN, "registers": UP, "branches": DOWN},
    Cause.CACHE_LOCALITY: {"dram": DOWN, "l2 misses": DOWN, "l1 misses": DOWN, "l2": DOWN},
    Cause.CONSTANT_MEMORY: {"barrier unit": DOWN, "requests": DOWN, "sm": DOWN, "l1": DOWN},
    Cause.FUSION: {"launches": DOWN, "dram": DOWN},
    Cause.LAYOUT: {"launches": DOWN, "dram": DOWN},
    Cause.DEBUG_BUILD: {"instructions": DOWN, "sm": DOWN},
    Cause.LESS_WORK: {"instructions": DOWN, "sm": DOWN, "dram": DOWN, "l1": DOWN},
    Cause.PROBLEM_SIZE: {"threads": DOWN, "dram": DOWN, "instructions": DOWN, "sm": DOWN},
}


def telling_changes(change: Change, seen: Seen, cause: Cause) -> list[Evidence]:
    moved = (name for name, way in MOVES[cause].items() if name in seen and seen[name] * way >= 0)
    return _in_words(moved, change)[:_MOST_CHANGES]


def telling_state(change: Change, seen: Seen, cause: Cause) -> list[Evidence]:
    """The one way in which the slower version is most like those that had this cause."""
    support = fitted(CHANGES_FILE).support(seen, cause)
    usual = (name for name in STATES if support.get(name, 0) > 0)
    return _in_words(sorted(usual, key=lambda name: -support[name]), change)[:1]


def _in_words(names: Iterable[str], change: Change) -> list[Evidence]:
    return [words for name in names if (words := SIGNS[name].words(change)) and words.is_known]
