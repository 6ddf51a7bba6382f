"""What to try next: remove one kind of waste from a kernel's account, and see what limit comes next."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gpuprof.analysis.evidence import Confidence, Evidence
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance.account import Cuts, account_of, speedup_from
from gpuprof.analysis.performance.audiences import worded_for
from gpuprof.analysis.performance.facts import Facts, ratio
from gpuprof.analysis.performance.likeliest.fixes import chances_of_fixes, likeliest_fixes
from gpuprof.analysis.performance.limits import covers_everything, utilization
from gpuprof.analysis.performance.mechanisms import MECHANISM_OF, MECHANISMS
from gpuprof.analysis.performance.missing import is_partial
from gpuprof.analysis.performance.terms import Term
from gpuprof.analysis.resources.hot_lines import HotLine
from gpuprof.causes import Cause

# A smaller gain is within the model's own error.
WORTHWHILE = 1.1
# About four in five measured log gains lie between these multiples of the predicted one.
_LEAST_OF_PREDICTED, _MOST_OF_PREDICTED = 0.5, 2
EVEN_CHANCE = 0.5  # of advice that no recorded kernel speaks for or against
_ANY_CHANCE = 0.05  # that counted waste is worth removing, though no kernel like this one had it


@dataclass(frozen=True)
class Advice:
    cause: Cause
    speedup: float  # predicted, for the kernel or kernels concerned and not for the run
    evidence: Evidence
    change: str
    confidence: Confidence
    removes_no_waste: bool = False
    is_guess: bool = False
    chance: float = EVEN_CHANCE  # that this is the fix which pays, going by recorded kernels


@dataclass(frozen=True)
class SequenceAdvice:
    """Advice about several kernels together. Its speedup is of their summed time."""

    kernels: tuple[MeasuredKernel, ...]
    advice: Advice


def advice_for(facts: Facts, shares: Mapping[Term, float]) -> tuple[Advice, ...]:
    """Every remedy that would pay, the best first. Each is predicted as if it were the only change."""
    if not (facts.time_ns > 0 and shares):
        return ()
    account = account_of(facts, shares)
    sure = covers_everything(facts, shares) and Term.DRAM in shares  # else the next limit may be unseen
    found = [
        Advice(
            mechanism.cause,
            speedup,
            remedy.evidence,
            remedy.change,
            remedy.confidence if sure else "low",
            remedy.removes_no_waste,
        )
        for mechanism in MECHANISMS
        if (remedy := mechanism.advise(facts))
        and remedy.evidence.is_known
        and (speedup := speedup_from(account, remedy.cuts)) >= WORTHWHILE
    ]
    partial = is_partial(facts)
    chances = chances_of_fixes(facts) if found or partial else {}
    found = [replace(advice, chance=chances.get(advice.cause, EVEN_CHANCE)) for advice in found]
    found += [
        Advice(fix.cause, fix.speedup, fix.evidence, fix.change, "low", is_guess=True, chance=fix.chance)
        for fix in (likeliest_fixes(facts, chances) if partial else ())
        if fix.speedup >= WORTHWHILE and all(advice.cause != fix.cause for advice in found)
    ]
    # All other waste in a debug build may be the compiler's.
    found = [advice for advice in found if advice.cause == Cause.DEBUG_BUILD] or found
    return tuple(
        sorted(_worded(found, [facts]), key=lambda each: rank_of(each.speedup, each.chance, each.is_guess))
    )


def rank_of(speedup: float, chance: float, is_guess: bool) -> tuple[bool, float]:
    """The least is the best: the gain to expect. A guess has no gain of its own, so its chance decides."""
    return is_guess, -(chance if is_guess else (_ANY_CHANCE + max(chance, 0)) * math.log(speedup))


def _worded(advice: Iterable[Advice], kernels: Iterable[Facts]) -> list[Advice]:
    mains = [facts.main for facts in kernels]
    return [
        replace(each, change=change)
        for each in advice
        if (change := worded_for(mains, each.cause, each.change))
    ]


def predicted_bounds(speedup: float) -> tuple[float, float]:
    return speedup**_LEAST_OF_PREDICTED, speedup**_MOST_OF_PREDICTED


def sequence_advice(kernels: Sequence[MeasuredKernel]) -> list[SequenceAdvice]:
    """Every remedy that would pay and takes several of a run's kernels, given in order of first launch."""
    sequence = [Facts([kernel]) for kernel in kernels]
    return [
        SequenceAdvice(tuple(kernel.main for kernel in remedy.cuts), advice)
        for mechanism in MECHANISMS
        for remedy in mechanism.advise_sequence(sequence)
        if remedy.evidence.is_known and (speedup := _speedup_of_all(remedy.cuts)) >= WORTHWHILE
        for advice in _worded(
            [Advice(mechanism.cause, speedup, remedy.evidence, remedy.change, remedy.confidence)], remedy.cuts
        )
    ]


def lines_for(cause: Cause, lines: Sequence[HotLine]) -> tuple[HotLine, ...]:
    """Those of a kernel's hot lines that advice with this cause should name."""
    return tuple(line for line in lines if line.measure == MECHANISM_OF[cause].located_by)


def _speedup_of_all(cuts: Mapping[Facts, Cuts]) -> float:
    return ratio(sum(kernel.time_ns for kernel in cuts), sum(map(_time_after, cuts, cuts.values())))


def _time_after(kernel: Facts, cuts: Cuts) -> float:
    shares = utilization(kernel)
    if not (kernel.time_ns > 0 and shares):
        return kernel.time_ns
    return kernel.time_ns / speedup_from(account_of(kernel, shares), cuts)
