"""What limits one kernel, how well it uses memory and tensor cores, and what to try next."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuprof import units
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance import limits
from gpuprof.analysis.performance.advice import WORTHWHILE, Advice, advice_for
from gpuprof.analysis.performance.facts import Facts, or_none, ratio
from gpuprof.analysis.performance.limits import Load
from gpuprof.analysis.performance.missing import collect_command, is_partial, missing_from
from gpuprof.analysis.performance.terms import Term
from gpuprof.analysis.resources.traffic import SECTOR_BYTES, WIDEST_REQUEST_BYTES
from gpuprof.causes import Cause
from gpuprof.metrics.stalls import STALLS

POOR_GLOBAL_EFFICIENCY = 0.6
POOR_SHARED_EFFICIENCY = 0.8
_LEAST_STALL = 0.005  # of warp time
_IMPOSSIBLE_STALL = 2  # a stall and the total come from different replays, so a share may pass 1 a little


@dataclass(frozen=True)
class Stall:
    key: str  # in the catalogue
    label: str
    meaning: str
    share: float  # of all warp cycles


@dataclass(frozen=True)
class Efficiency:
    """The ideal number of sectors or wavefronts against the number used."""

    share: float
    flagged: bool


@dataclass(frozen=True)
class TensorUse:
    of_peak: float | None  # the tensor pipe's load
    of_flops: float | None  # the share of the kernel's FLOPs that tensor cores did


@dataclass(frozen=True)
class Diagnosis:
    """Shares are fractions of one. None means that the counters cannot tell."""

    verdict: str  # a sentence or two
    limiter: Load | None
    at_roof: bool
    loads: tuple[Load, ...]  # the busiest first
    stalls: tuple[Stall, ...]  # the largest first
    global_efficiency: Efficiency | None
    shared_efficiency: Efficiency | None
    tensor_use: TensorUse | None
    advice: tuple[Advice, ...]  # the best first
    missing: tuple[str, ...]  # catalogue keys

    @property
    def command(self) -> str | None:
        """The ncu command that collects what is missing."""
        return collect_command(self.missing)


def diagnose(kernel: MeasuredKernel) -> Diagnosis:
    facts = Facts([kernel])
    shares = limits.utilization(facts)
    limiter, loads = limits.limiter(facts, shares), limits.loads(facts, shares)
    advice = advice_for(facts, shares)
    missing = missing_from(facts)
    # A busy resource may be busy with waste, and only the full counters can rule that out. Tensor cores
    # would put the kernel under another roof, which does not mean that it wastes this one.
    remedies = [entry for entry in advice if not (entry.removes_no_waste or entry.is_guess)]
    wasteful = any(entry.cause != Cause.TENSOR_CORES for entry in remedies)
    busiest = max(shares.values(), default=0)
    partial = is_partial(facts)
    at_roof = limiter is not None and busiest >= limits.AT_ROOF and not (partial or wasteful)
    if limiter is None:
        verdict = _unknown_verdict(loads, limits.hidden_limit(facts, shares))
    elif at_roof:
        verdict = _roof_verdict(limiter, loads[0])
    else:
        # Where every resource is often idle, the busiest is only part of the answer.
        partly = ", and in part by latency" if limiter.of_peak and busiest < limits.AT_ROOF else ""
        verdict = f"Limited by {limiter}{partly}.{'' if remedies else _why_no_advice(limiter, partial)}"
    return Diagnosis(
        verdict,
        limiter,
        at_roof,
        loads,
        _stalls(facts),
        _global_efficiency(facts),
        _efficiency(facts.wavefront_excess, POOR_SHARED_EFFICIENCY),
        _tensor_use(facts),
        advice,
        missing,
    )


def _unknown_verdict(loads: Sequence[Load], hidden: str | None) -> str:
    named = [load for load in loads if not (hidden and load.resource == Term.SM)]
    covered = f"The busiest resource that they cover is {named[0]}." if named else None
    return " ".join(filter(None, ("These counters do not show what limits it.", hidden, covered)))


def _roof_verdict(limiter: Load, busiest: Load) -> str:
    beyond = {
        "dram": "move fewer bytes: narrower types, fusing it with a neighbour or, if it reads data more "
        "than once, an order that keeps that data in L2",
        "compute": "do less arithmetic, or use a faster number format",
    }.get(limiter.bound, "cut the traffic at that level")
    follower = "" if (limiter.of_peak or 0) >= limits.AT_ROOF else f", and with it by {busiest}"
    return f"At its roof: limited by {limiter}{follower}.{_headroom(limiter)} For more, {beyond}."


def _why_no_advice(limiter: Load, counters_missing: bool) -> str:
    if counters_missing:
        return " These counters are too few to prove what would help."
    return f" No waste is found whose removal would gain {units.percent(WORTHWHILE - 1)}.{_headroom(limiter)}"


def _headroom(limiter: Load) -> str:
    """The bound on every change that leaves the limiting resource the same work."""
    if not limiter.of_peak:
        return ""
    return f" Full use of {limiter.label} would gain at most {units.factor(1 / limiter.of_peak)}."


def _stalls(facts: Facts) -> tuple[Stall, ...]:
    cycles = facts.mean("warp_cycles_per_instruction")
    found = (Stall(m.key, m.label, m.meaning, ratio(facts.mean(m.key), cycles)) for m in STALLS)
    return tuple(
        sorted(
            (s for s in found if _LEAST_STALL <= s.share < _IMPOSSIBLE_STALL), key=lambda stall: -stall.share
        )
    )


def _efficiency(excess: float, poor: float) -> Efficiency | None:
    return Efficiency(min(1 / excess, 1), 1 / excess < poor) if excess > 0 else None


def _global_efficiency(facts: Facts) -> Efficiency | None:
    if exact := _efficiency(facts.sector_excess, POOR_GLOBAL_EFFICIENCY):
        return exact
    # Without the ideal count, sectors beyond those of the widest request are still waste for certain.
    most = WIDEST_REQUEST_BYTES / SECTOR_BYTES
    needed = sum(
        min(facts.total(f"global_{kind}_sectors"), most * facts.total(f"global_{kind}_requests"))
        for kind in ("load", "store")
    )
    share = ratio(needed, facts.global_sectors)
    return Efficiency(share, flagged=True) if share < POOR_GLOBAL_EFFICIENCY else None


def _tensor_use(facts: Facts) -> TensorUse | None:
    use = TensorUse(or_none(facts.busy("tensor")), or_none(facts.tensor_share))
    return None if use == TensorUse(None, None) else use
