"""What even a short profile shows of a change. A page lacks the signs of the counters that it lacks."""

from dataclasses import replace

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import NAN, Facts, first_known, ratio
from gpuprof.analysis.performance.likeliest.sign import Sign, fall, moves, outruns, size, slower, squashed
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.quantities import Formula, Quantity
from gpuprof.analysis.performance.thresholds import LEADING_STALL

_UNITS = {
    "dram": "DRAM",
    "l2": "L2",
    "l1": "L1",
    "memory": "the memory system",
    "sm": "the SMs",
    "issue": "instruction issue",
    "load_store": "the load and store pipe",
}
_PIPES = {
    "fp64": "the FP64 pipe",
    "tensor": "the tensor cores",
    "fma": "the FP32 pipe",
    "alu": "the integer pipe",
}
_STALLS = {
    "long_scoreboard": "for global memory",
    "short_scoreboard": "for shared memory or special functions",
    "mio_throttle": "to issue shared accesses or special functions",
    "lg_throttle": "to issue global accesses",
    "barrier": "at barriers",
    "wait": "for arithmetic",
}
_REMARKED_PIPE = 0.2  # of its peak
_AT_ALL = 1.02  # for what is exact: padding, or another build, moves it too little to show otherwise


def _load(unit: str) -> Formula:
    """Over the whole launch. ncu gives those of an SM's parts for the time in which it had warps."""
    if unit == "memory":
        return _memory_load
    is_of_an_sm = unit in ("l1", "issue", "load_store")
    return lambda k: k.busy(unit) * (first_known(k.active_share, 1) if is_of_an_sm else 1)


def _memory_load(kernel: Facts) -> float:
    """gpuprof does not collect ncu's overall figure, which is about that of the busiest level."""
    levels = [_load(level)(kernel) for level in ("dram", "l2", "l1")]
    return first_known(kernel.busy("memory"), max(levels) if sum(levels) >= 0 else NAN)


def _busy_time(unit: str) -> Quantity:
    return Quantity(
        f"the busy time of {_UNITS[unit]}", Unit.NANOSECONDS, lambda k: _load(unit)(k) * k.time_ns
    )


def _busiest(kernel: Facts) -> float:
    return max(_load(unit)(kernel) for unit in ("sm", "memory"))


def _nothing_busy(change: Change) -> Evidence | None:
    load = Amount("Busiest unit", _busiest(change.worse), Unit.SHARE)
    return Evidence("the slower one keeps no unit over {} busy", load) if load.value < LIMITING / 2 else None


def _if_remarked(kernel: Facts, share: float, least: float) -> float:
    """ncu's remarks name only the stalls and the pipe that lead, so the others count as none."""
    return share if share >= least else 0 if share >= 0 or kernel.has_remarks else NAN


def _stall(state: str) -> Formula:
    return lambda k: _if_remarked(k, k.stall_share(state), LEADING_STALL)


def _pipe(name: str) -> Formula:
    return lambda k: _if_remarked(k, k.busy(name), max(_REMARKED_PIPE, *map(k.busy, _PIPES)))


def _misses(level: str) -> Quantity:
    def share(kernel: Facts) -> float:
        return max(1 - kernel.mean(f"{level}_hit_rate") / 100, 0.01)

    return Quantity(f"the share of misses in {level.upper()}", Unit.SHARE, share)


def _wavefront_excess(kernel: Facts) -> float:
    return 1 if kernel.shared_passes == 0 else kernel.wavefront_excess


# A block of under 32 threads does not diverge by leaving the rest of its warp empty.
_LANES = Quantity(
    "the share of a warp's threads that are active", Unit.SHARE, lambda k: k.lanes / k.warp_threads
)
_BUSY = {unit: _busy_time(unit) for unit in _UNITS}
_MOVING = _BUSY | {
    # In ncu's default sections.
    "time": Quantity("the time", Unit.NANOSECONDS, lambda k: k.time_ns),
    "launches": q.LAUNCHES,
    "blocks": q.BLOCKS,
    "block size": q.BLOCK_THREADS,
    "threads": q.THREADS,
    "registers": q.REGISTERS,
    "shared memory": q.SHARED_BYTES,
    "room": Quantity(
        "theoretical occupancy",
        Unit.SHARE,
        lambda k: first_known(k.room, k.mean("theoretical_occupancy") / 100),
    ),
    "occupancy": q.ACHIEVED_OCCUPANCY,
    "SMs at work": q.SMS_AT_WORK,
    "waves": Quantity("waves", Unit.NUMBER, lambda k: first_known(k.waves, k.mean("waves"))),
    # On a details page.
    "instructions": q.INSTRUCTIONS,
    "threads' instructions": q.THREAD_INSTRUCTIONS,
    "branches": Quantity("branches", Unit.COUNT, lambda k: k.total("branches")),
    "lanes": _LANES,
    "cycles an instruction": q.CYCLES_PER_INSTRUCTION,
    "excess sectors": replace(q.SECTOR_EXCESS, label="global sectors"),
    "excess wavefronts": Quantity("shared wavefronts", Unit.TIMES_IDEAL, _wavefront_excess),
    "spills": q.LOCAL_REQUESTS,
    "l1 misses": _misses("l1"),
    "l2 misses": _misses("l2"),
    # In a list of metrics, or on a raw page.
    "requests": q.GLOBAL_REQUESTS,
    "bytes a request": q.BYTES_PER_REQUEST,
    "sectors a request": q.SECTORS_PER_REQUEST,
    "bytes loaded": q.LOADED_BYTES,
    "bytes stored": q.STORED_BYTES,
    "bytes from dram": q.DRAM_READS,
    "shared loads": q.SHARED_LOADS,
    "shared stores": Quantity("shared stores", Unit.COUNT, lambda k: k.total("shared_stores")),
    "atomics": q.ATOMIC_UPDATES,
    "shared atomics": Quantity("shared atomics", Unit.COUNT, lambda k: k.total("shared_atomics")),
    "flops": q.FLOPS,
    "fp64 flops": q.FP64_FLOPS,
    "tensor flops": q.TENSOR_FLOPS,
    "halves": Quantity("conversions of halves", Unit.COUNT, lambda k: k.operations("hadd")),
    "special functions": Quantity("special functions", Unit.COUNT, lambda k: k.special_functions),
    "barrier unit": Quantity(
        "the barrier unit's cycles", Unit.COUNT, lambda k: k.pipe_cycles("barrier_unit")
    ),
}
# Whether one count fell more than another tells wider accesses from fewer, and so on.
_AGAINST = {
    "dram": ("time",),
    "l2": ("dram",),
    "l1": ("time", "dram", "l2", "sm"),
    "sm": ("time", "dram"),
    "load_store": ("dram", "l1", "instructions", "branches"),
    "instructions": ("dram", "l2", "sm", "threads", "branches"),
    "shared memory": ("block size",),
    "flops": ("instructions", "bytes loaded"),
    "bytes loaded": ("bytes from dram",),
}

# What the slower version was like.
STATES: dict[str, Sign] = {
    **{f"{unit} load": slower(_load(unit), f"keeps {name} {{}} busy") for unit, name in _UNITS.items()},
    **{f"{pipe} load": slower(_pipe(pipe), f"keeps {name} {{}} busy") for pipe, name in _PIPES.items()},
    **{
        state: slower(_stall(state), f"waits {words} for {{}} of its time")
        for state, words in _STALLS.items()
    },
    "nothing busy": replace(size(_busiest, 0.2, 3), words=_nothing_busy),
    "l1 over sm": size(lambda k: ratio(_load("l1")(k), _load("sm")(k)), 1, 2),
    "l2 over dram": size(lambda k: ratio(_load("l2")(k), _load("dram")(k)), 1.5, 2),
    "block starts": slower(lambda k: k.block_start_load, "starts blocks at {} of the highest rate"),
    "idle SMs": slower(lambda k: 1 - k.active_share, "leaves SMs idle for {} of the time"),
    "idle lanes": slower(lambda k: 1 - _LANES(k), "leaves {} of a warp's threads idle"),
    "wasted sectors": slower(lambda k: 1 - ratio(1, k.sector_excess), "wastes {} of its sectors"),
    "wasted wavefronts": slower(
        lambda k: 1 - ratio(1, _wavefront_excess(k)), "wastes {} of its shared wavefronts"
    ),
    "had room": slower(_MOVING["room"]),
    "had occupancy": slower(q.ACHIEVED_OCCUPANCY),
    "filled its room": slower(lambda k: ratio(q.ACHIEVED_OCCUPANCY(k), _MOVING["room"](k))),
    "had waves": size(_MOVING["waves"], 2, 20),
    "had registers": size(q.REGISTERS, 48, 4),
    "had threads": size(q.BLOCK_THREADS, 128, 8),
    "had shared memory": size(q.SHARED_BYTES, 2048, 50),
}
SIGNS: dict[str, Sign] = {
    **{name: moves(quantity) for name, quantity in _MOVING.items()},
    **{
        f"{one} against {other}": outruns(_MOVING[one], _MOVING[other])
        for one, others in _AGAINST.items()
        for other in others
    },
    "other registers": Sign(lambda c: abs(squashed(fall(q.REGISTERS, c), _AT_ALL))),
    "other blocks": Sign(lambda c: abs(squashed(fall(q.BLOCKS, c), _AT_ALL))),
    "padding": Sign(lambda c: squashed(fall(q.SHARED_BYTES, c), _AT_ALL)),
    "asynchronous loads": Sign(lambda c: c.better.async_share - c.worse.async_share),
    **STATES,
}
