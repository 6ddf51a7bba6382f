"""What even a short profile shows of a change. Each sign is more or less clearly there, or unknown."""

from dataclasses import replace

from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.facts import NAN, Facts, first_known, ratio
from gpuprof.analysis.performance.likeliest.sign import (
    BUSY,
    IDLE,
    Sign,
    busy,
    keeps_pace,
    moves,
    outruns,
    pipe_goes,
    rises,
    slower,
    stalls,
    stays,
    together,
)
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRONG

_FAR = 4  # times
_FEW_WARPS = 0.3  # of those that an SM can hold


def _busy_time(label: str, unit: str) -> Quantity:
    def time_ns(kernel: Facts) -> float:
        active = first_known(kernel.active_share, 1) if unit in ("l1", "load_store") else 1
        return kernel.busy(unit) * active * kernel.time_ns

    return Quantity(f"the busy time of {label}", Unit.NANOSECONDS, time_ns)


_DRAM, _L2, _L1, _SM = (
    _busy_time(*names)
    for names in (("DRAM", "dram"), ("L2", "l2"), ("L1", "l1"), ("the SMs' busiest unit", "sm"))
)
_TIME = Quantity("the time", Unit.NANOSECONDS, lambda k: k.time_ns)
_ACCESSES = _busy_time("the load and store pipe", "load_store")
_ROOM = Quantity(
    "theoretical occupancy", Unit.SHARE, lambda k: first_known(k.room, k.mean("theoretical_occupancy") / 100)
)
_SECTORS_A_REQUEST = Quantity(
    "sectors for each request", Unit.COUNT, lambda k: ratio(k.global_sectors, k.global_requests)
)
_WAVES = Quantity("waves", Unit.NUMBER, lambda k: first_known(k.waves, k.mean("waves")))


def _busiest(kernel: Facts) -> float:
    known = [load for unit in ("sm", "memory", "dram", "l2") if (load := kernel.busy(unit)) >= 0]
    return max(known) if len(known) > 1 else NAN


def _block_starts(kernel: Facts) -> float:
    return min(kernel.block_start_load, 1)


def _loads_beside_l1(kernel: Facts) -> float:
    """A details page counts loads of constants in that pipe, and they do not pass through L1."""
    return kernel.busy("load_store") - kernel.busy("l1")


def _fewer_misses(hit_rate: Quantity) -> Sign:
    return replace(moves(hit_rate, CLEAR), measure=lambda c: c.drop(lambda k: 1 - min(hit_rate(k), 1)))


SIGNS = {
    "less DRAM": moves(_DRAM, CLEAR),
    "far less DRAM": moves(_DRAM, 2 * CLEAR),
    "less L2": moves(_L2, STRONG),
    "far less L2": moves(_L2, _FAR),
    "less L1": moves(_L1, SLIGHT),
    "far less L1": moves(_L1, _FAR),
    "less SM": moves(_SM, SLIGHT),
    "far less SM": moves(_SM, _FAR),
    "more L1": rises(_L1, CLEAR),
    "more SM": rises(_SM, CLEAR),
    "DRAM keeps pace": keeps_pace(_DRAM),
    "L1 keeps pace": keeps_pace(_L1),
    "SM keeps pace": keeps_pace(_SM),
    "fewer replays": outruns(_L1, _SM, 2, "L1's busy time {}, far more than the SMs'"),
    "a slow pipe goes": outruns(
        _SM, q.INSTRUCTIONS, CLEAR, "the SMs' busy time {}, more than their instructions"
    ),
    "more L2 hits": _fewer_misses(q.L2_HIT_RATE),
    "more L1 hits": _fewer_misses(q.L1_HIT_RATE),
    "far faster": moves(_TIME, _FAR * CLEAR),
    "less of all traffic": together("L2 and L1", (_DRAM, _L2, _L1), 2, lambda _: SLIGHT),
    "less of everything": together(
        "all other units", (_DRAM, _SM, _L2, _L1), CLEAR, lambda speedup: speedup / CLEAR
    ),
    "DRAM busy": busy("DRAM", "dram"),
    "streams": slower("keeps DRAM {} busy", Unit.SHARE, lambda k: k.busy("dram"), 0.5),
    "L2 busy": busy("L2", "l2"),
    "L1 busy": busy("L1", "l1"),
    "SM busy": busy("a unit of the SMs", "sm"),
    "computes": slower("keeps the SMs {} as busy as L1", Unit.FACTOR, lambda k: ratio(_SM(k), _L1(k)), 2),
    "loads beside L1": slower(
        "keeps its memory pipes {} busy beside L1", Unit.SHARE, _loads_beside_l1, 2 * IDLE
    ),
    "nothing busy": slower("keeps no unit over {} busy", Unit.SHARE, _busiest, 0, BUSY / STRONG),
    "all idle": slower("keeps no unit over {} busy", Unit.SHARE, _busiest, 0, IDLE / 2),
    "fewer launches": moves(q.LAUNCHES, SLIGHT),
    "fewer threads": moves(q.THREADS, STRONG),
    "more threads": rises(q.THREADS, STRONG),
    "larger blocks": rises(q.BLOCK_THREADS, STRONG),
    "more registers": rises(q.REGISTERS, CLEAR),
    "same registers": stays(q.REGISTERS, 1),
    "fewer registers": moves(q.REGISTERS, SLIGHT),
    "same grid": stays(q.BLOCKS, 1),
    "idle SMs": slower("has SMs at work for {} of the time", Unit.SHARE, q.SMS_AT_WORK, 0, BUSY),
    "same shared memory": stays(q.SHARED_BYTES, 1),
    "had shared memory": slower("has {} of shared memory a block", Unit.BYTES, q.SHARED_BYTES, 1),
    "new shared memory": moves(q.SHARED_BYTES, 0, 0),
    "padded shared memory": moves(q.SHARED_BYTES, 1 / CLEAR, 0.999),
    "more shared memory": moves(q.SHARED_BYTES, 1e-9, 1 / CLEAR),
    "less shared memory": moves(q.SHARED_BYTES, STRONG),
    "more room": rises(_ROOM, CLEAR),
    "more warps": rises(q.ACHIEVED_OCCUPANCY, STRONG),
    "more SMs at work": rises(q.SMS_AT_WORK, CLEAR),
    "few warps": slower("has an occupancy of {}", Unit.SHARE, q.ACHIEVED_OCCUPANCY, 0, _FEW_WARPS),
    "short blocks": slower("starts blocks at {} of the highest rate", Unit.SHARE, _block_starts, LIMITING),
    "small grid": slower("has blocks for {} waves", Unit.NUMBER, _WAVES, 0, 0.5),
    "fewer instructions": moves(q.INSTRUCTIONS, CLEAR),
    "far fewer instructions": moves(q.INSTRUCTIONS, _FAR),
    "more instructions": rises(q.INSTRUCTIONS, SLIGHT),
    "fewer accesses": moves(_ACCESSES, CLEAR),
    "far fewer accesses": moves(_ACCESSES, _FAR / CLEAR),
    "fuller warps": rises(q.LANES, CLEAR),
    "fewer excess sectors": moves(q.SECTOR_EXCESS, CLEAR),
    "fewer excess wavefronts": moves(q.WAVEFRONT_EXCESS, SLIGHT),
    "fewer spills": moves(q.LOCAL_REQUESTS, STRONG),
    "fewer requests": moves(q.GLOBAL_REQUESTS, CLEAR),
    "wider accesses": rises(q.BYTES_PER_REQUEST, STRONG),
    "fewer sectors a request": moves(_SECTORS_A_REQUEST, STRONG),
    "fewer shared loads": moves(q.SHARED_LOADS, CLEAR),
    "fewer atomics": moves(q.ATOMIC_UPDATES, STRONG),
    "fewer FLOPs": moves(q.FLOPS, STRONG),
    "waits for loads": stalls("for global memory", "long_scoreboard"),
    "waits for shared memory": stalls(
        "for shared memory or special functions", "short_scoreboard", "mio_throttle"
    ),
    "waits to issue accesses": stalls("to issue global accesses", "lg_throttle"),
    "waits for its writes": stalls("for its writes", "drain", "membar"),
    "waits at barriers": stalls("at barriers", "barrier"),
    "waits for arithmetic": stalls("for arithmetic", "wait", "math_pipe_throttle"),
    "FP64 goes": pipe_goes("the FP64 pipe", "fp64"),
    "tensor cores come": pipe_goes("the tensor cores", "tensor", from_faster=True),
}
