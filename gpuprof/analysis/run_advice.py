"""Advice for many kernels at once: merged by cause, and scaled by the kernels' share of the time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gpuprof.analysis.evidence import Amount, Confidence, Evidence, Unit
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.performance.advice import EVEN_CHANCE, Advice, rank_of, sequence_advice
from gpuprof.analysis.resources.hot_lines import HotLine
from gpuprof.causes import Cause

WORTH_LISTING = 1.01
_COVERED_SHARE = 0.995  # the kernels in the rest of the time cannot add up to a listed gain
_MOST_DIAGNOSED = 100  # keeps a run of thousands of kernels quick; its predictions leave the rest unchanged


@dataclass(frozen=True)
class Opportunity:
    """Advice on one kernel, or on a chain of them that could be fused."""

    kernels: tuple[KernelAnalysis, ...]
    advice: Advice

    @property
    def time_ns(self) -> float:
        return time_of(self.kernels)

    @property
    def saved_ns(self) -> float:
        return self.time_ns * (1 - 1 / self.advice.speedup)

    @property
    def name(self) -> str:
        return " + ".join(entry.kernel.short_name for entry in self.kernels)

    @property
    def lines(self) -> tuple[HotLine, ...]:
        return self.kernels[0].lines_for(self.advice.cause)


@dataclass(frozen=True)
class RunAdvice:
    cause: Cause
    predicted_speedup: float  # of the whole scope, if every opportunity is acted on
    evidence: Evidence
    change: str
    confidence: Confidence
    opportunities: tuple[Opportunity, ...] = ()  # the largest saving first, which speaks for them all
    scope: str | None = None  # a suite's family and variant; None is the whole run or range

    @property
    def is_guess(self) -> bool:
        return any(each.advice.is_guess for each in self.opportunities[:1])

    @property
    def chance(self) -> float:
        return self.opportunities[0].advice.chance if self.opportunities else EVEN_CHANCE

    @property
    def lines(self) -> tuple[HotLine, ...]:
        return self.opportunities[0].lines if self.opportunities else ()


def time_of(kernels: Sequence[KernelAnalysis]) -> float:
    return sum(entry.kernel.total_ns or 0 for entry in kernels)


def fusions_of(kernels: Sequence[KernelAnalysis]) -> tuple[Opportunity, ...]:
    entries = {entry.kernel.with_counters: entry for entry in kernels}
    chains = sequence_advice(sorted(entries, key=lambda kernel: kernel.first_row))
    return tuple(
        Opportunity(tuple(entries[kernel] for kernel in chain.kernels), chain.advice) for chain in chains
    )


def merged_advice(
    kernels: Sequence[KernelAnalysis], fusions: Sequence[Opportunity], *, scope: str | None = None
) -> list[RunAdvice]:
    """Best first, for kernels that come longest first."""
    inside = set(kernels)
    found = [
        Opportunity((entry,), advice) for entry in _that_matter(kernels) for advice in entry.diagnosis.advice
    ]
    found += [fusion for fusion in fusions if inside.issuperset(fusion.kernels)]
    by_cause: dict[Cause, list[Opportunity]] = defaultdict(list)
    for opportunity in sorted(found, key=lambda opportunity: -opportunity.saved_ns):
        by_cause[opportunity.advice.cause].append(opportunity)
    merged = (
        _merge(opportunities, time_of(kernels), scope, alone=len(kernels) == 1)
        for opportunities in by_cause.values()
    )
    return best_first([advice for advice in merged if advice.predicted_speedup >= WORTH_LISTING])


def best_first(advice: Sequence[RunAdvice]) -> list[RunAdvice]:
    return sorted(advice, key=lambda entry: rank_of(entry.predicted_speedup, entry.chance, entry.is_guess))


def _that_matter(kernels: Sequence[KernelAnalysis]) -> Sequence[KernelAnalysis]:
    left = _COVERED_SHARE * time_of(kernels)
    for count, entry in enumerate(kernels):
        if left <= 0 or count == _MOST_DIAGNOSED:
            return kernels[:count]
        left -= entry.kernel.total_ns or 0
    return kernels


def _merge(
    opportunities: Sequence[Opportunity], whole_ns: float, scope: str | None, *, alone: bool
) -> RunAdvice:
    first, *others = opportunities
    advice, evidence = first.advice, first.advice.evidence
    if not alone:
        gain = Amount("Predicted speedup", advice.speedup, Unit.FACTOR)
        fate = "might be dropped" if advice.cause == Cause.LAYOUT else Evidence("could be {} faster", gain)
        evidence = Evidence(
            "{} ({} of the time) {}. {}", first.name, _share([first], whole_ns), fate, evidence
        )
    if others:
        count = sum(len(other.kernels) for other in others)
        more = f"{count} more kernel{'s' * (count > 1)}"
        evidence = Evidence(
            "{} The same goes for {} ({} of the time).", evidence, more, _share(others, whole_ns)
        )
    speedup = whole_ns / (whole_ns - sum(each.saved_ns for each in opportunities))
    return RunAdvice(
        advice.cause, speedup, evidence, advice.change, advice.confidence, tuple(opportunities), scope
    )


def _share(opportunities: Sequence[Opportunity], whole_ns: float) -> Amount:
    return Amount("Share of the time", sum(each.time_ns for each in opportunities) / whole_ns, Unit.SHARE)
