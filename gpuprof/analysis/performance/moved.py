"""The counters that differ most between two versions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gpuprof import units
from gpuprof.analysis.performance.facts import Facts, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import Quantity
from gpuprof.causes import Cause

_NOTICEABLE = 1.1
_SMALL_PERCENTAGE = 5  # from 0% to 0.7% is an infinite ratio, and no news


@dataclass(frozen=True)
class MovedCounter:
    label: str
    before: float
    after: float
    unit: str  # "B", "%" (from 0 to 100), "x", or nothing for a count

    @property
    def sentence(self) -> str:
        """Such as "DRAM traffic: 1.07 GB to 134 MB"."""
        return f"{self.label}: {self.shown(self.before)} to {self.shown(self.after)}"

    def shown(self, value: float) -> str:
        if self.unit == "%":
            return units.percent(value / 100)
        if self.unit == "x":
            return units.factor(value)
        is_small_count = not self.unit and value < 1000 and value == round(value)
        return f"{value:.0f}" if is_small_count else units.quantity(value, self.unit)


def _mean(key: str) -> Quantity:
    return lambda kernel: kernel.mean(key)


_WATCHED: tuple[tuple[str, str, Quantity], ...] = (
    ("Launches", "", lambda k: k.launches),
    ("Threads", "", lambda k: k.threads),
    ("Instructions", "", lambda k: k.instructions),
    ("FLOPs", "", lambda k: k.flops),
    ("Tensor FLOPs", "", lambda k: k.flops_in("tensor")),
    ("FP64 FLOPs", "", lambda k: k.flops_in("fp64")),
    ("Active threads per warp", "", lambda k: k.lanes),
    ("Global requests", "", lambda k: k.global_requests),
    ("Global sectors", "", lambda k: k.global_sectors),
    ("Global sectors against the ideal", "x", lambda k: k.sector_excess),
    ("Asynchronous loads", "%", lambda k: 100 * k.async_share),
    ("Shared loads", "", lambda k: k.shared_loads),
    ("Shared wavefronts against the ideal", "x", lambda k: k.wavefront_excess),
    ("Local-memory accesses", "", lambda k: k.local_requests),
    ("Global atomic updates", "", lambda k: k.atomic_sectors),
    ("DRAM traffic", "B", lambda k: k.dram_bytes),
    ("L2 traffic", "B", lambda k: k.l2_bytes),
    ("L1 traffic", "B", lambda k: k.total("l1_total_bytes")),
    ("L1 hit rate", "%", _mean("l1_hit_rate")),
    ("L2 hit rate", "%", _mean("l2_hit_rate")),
    ("Registers a thread", "", lambda k: k.registers),
    ("Shared memory a block", "B", lambda k: k.shared_bytes_per_block),
    ("Achieved occupancy", "%", _mean("achieved_occupancy")),
    ("SMs at work", "%", lambda k: 100 * k.active_share),
    ("Warp cycles per instruction", "", _mean("warp_cycles_per_instruction")),
)

# What a cause changes directly. A side effect can be the larger ratio, and is not the reason.
_EVIDENCE: dict[str, tuple[str, ...]] = {
    Cause.COALESCING: ("Global sectors against the ideal", "Global sectors"),
    Cause.VECTORIZATION: ("Global requests", "Shared loads"),
    Cause.SHARED_MEMORY_TILING: ("Global requests", "L2 traffic"),
    Cause.REGISTER_TILING: ("Shared loads", "Global requests"),
    Cause.BANK_CONFLICTS: ("Shared wavefronts against the ideal",),
    Cause.ASYNC_PIPELINING: ("Asynchronous loads",),
    Cause.TENSOR_CORES: ("Tensor FLOPs", "Instructions"),
    Cause.OCCUPANCY: ("Achieved occupancy",),
    Cause.GRID_SIZE: ("SMs at work", "Threads"),
    Cause.DIVERGENCE: ("Active threads per warp",),
    Cause.REGISTER_SPILLS: ("Local-memory accesses",),
    Cause.ATOMICS: ("Global atomic updates",),
    Cause.PRECISION: ("FP64 FLOPs", "DRAM traffic"),
    Cause.CHEAPER_MATH: ("Instructions",),
    Cause.CACHE_LOCALITY: ("DRAM traffic", "L2 hit rate"),
    Cause.FUSION: ("DRAM traffic", "Launches"),
    Cause.LAUNCH_OVERHEAD: ("Launches",),
}


def moved_counters(before: Facts, after: Facts) -> tuple[MovedCounter, ...]:
    """Those that both sides have and that changed noticeably, the largest change first."""
    readings = (MovedCounter(label, read(before), read(after), unit) for label, unit, read in _WATCHED)
    known = (entry for entry in readings if math.isfinite(entry.before + entry.after))
    return tuple(sorted((entry for entry in known if _size(entry) > _NOTICEABLE), key=_size, reverse=True))


def evidence_first(moved: Sequence[MovedCounter], causes: Sequence[str]) -> tuple[MovedCounter, ...]:
    """The evidence for each cause in turn, and then the rest."""

    def rank(entry: MovedCounter) -> int:
        shown = (place for place, cause in enumerate(causes) if entry.label in _EVIDENCE.get(cause, ()))
        return next(shown, len(causes))

    return tuple(sorted(moved, key=rank))


def _size(entry: MovedCounter) -> float:
    floor = _SMALL_PERCENTAGE if entry.unit == "%" else 0
    return ratio(max(entry.before, entry.after, floor), max(min(entry.before, entry.after), floor))
