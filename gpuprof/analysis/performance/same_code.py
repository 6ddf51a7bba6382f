"""Whether two profiles are of the same code. The counters judge it, never the names."""

import math

from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.quantities import Formula
from gpuprof.analysis.performance.thresholds import steady
from gpuprof.analysis.resources.traffic import LINE_BYTES

# One binary's counts repeat to within this. Polling loops and retried atomics keep them from being exact.
SAME_COUNT = 1.01
# No rescheduling of a loop leaves its instructions as close as this.
_SAME_SCHEDULE = 1.001
_SAME_LANES = 1.1  # the edge of a problem idles more of a small one's threads
# How far a kind of instruction's share may differ, as a part of that share and outright: a loop's prologue
# weighs more in a short run than in a long one.
_MIX_DRIFT, _MIX_SLACK = 0.06, 0.005

_LAUNCH = ("grid_size", "block_size", "registers", "static_shared_bytes", "dynamic_shared_bytes")
_MIX: tuple[Formula, ...] = (
    lambda k: ratio(k.flops, k.lanes),
    q.GLOBAL_REQUESTS,
    lambda k: k.thread_bytes / LINE_BYTES,
    q.SHARED_LOADS,
    q.LOCAL_REQUESTS,
    lambda k: k.atomic_requests,
)
_PER_THREAD: tuple[Formula, ...] = (
    lambda k: k.total("instructions"),
    q.FLOPS,
    q.GLOBAL_REQUESTS,
    q.GLOBAL_SECTORS,
    q.L1_BYTES,
)


def same_code_and_launch(one: MeasuredKernel, other: MeasuredKernel) -> bool:
    """Whether a launch of one repeats a launch of the other: as many instructions, in the same shape."""
    ours, theirs = one["instructions"], other["instructions"]
    if not ours or not theirs or max(ours / theirs, theirs / ours) > SAME_COUNT:
        return False
    return all(one[key] == other[key] for key in _LAUNCH)


def same_schedule(one: Facts, other: Facts) -> bool:
    """Whether the compiler made the very same instructions of both, however they were launched."""
    same_count = steady(ratio(one.instructions, other.instructions), _SAME_SCHEDULE)
    return same_count and ratio(one.registers, other.registers) == 1


def same_code_at_any_size(one: Facts, other: Facts) -> bool:
    """Whether both run the same mix of instructions, on problems that may differ in size."""
    if len(one.kernels) != len(other.kernels) or abs(one.registers - other.registers) > 0:
        return False
    if not steady(first_known(ratio(one.lanes, other.lanes), 1), _SAME_LANES):
        return False
    mixes = [(ratio(part(one), one.instructions), ratio(part(other), other.instructions)) for part in _MIX]
    is_counted = one.total("instructions") > 0 and other.total("instructions") > 0  # and not only estimated
    if not is_counted or any(math.isnan(a + b) for a, b in mixes):
        return _same_for_each_thread(one, other)
    return all(abs(a - b) <= _MIX_DRIFT * max(a, b) + _MIX_SLACK for a, b in mixes)


def _same_for_each_thread(one: Facts, other: Facts) -> bool:
    """With no instruction mix to go by, each thread must do just what it did."""
    threads = ratio(one.threads, other.threads)
    shifts = (ratio(ratio(count(one), count(other)), threads) for count in _PER_THREAD)
    known = [shift for shift in shifts if not math.isnan(shift)]
    enough = len(known) > 1 or ratio(one.instructions, other.instructions) > 0
    return enough and bool(known) and all(steady(shift, SAME_COUNT) for shift in known)
