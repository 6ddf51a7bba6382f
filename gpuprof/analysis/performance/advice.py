"""What to try next: remove one kind of waste from a kernel's account, and see what limit comes next."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gpuprof.analysis.evidence import Confidence, Evidence
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance.account import Cuts, account_of, speedup_from
from gpuprof.analysis.performance.audiences import worded_for
from gpuprof.analysis.performance.facts import Facts, ratio
from gpuprof.analysis.performance.likeliest.fixes import likeliest_fixes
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


@dataclass(frozen=True)
class Advice:
    cause: Cause
    speedup: float  # predicted, for the kernel or kernels concerned and not for the run
    evidence: Evidence
    change: str
    confidence: Confidence
    is_last_resort: bool = False
    score: float | None = None  # of a guess: about the chance that this is the fix

    @property
    def is_guess(self) -> bool:
        return self.score is not None

    def rank(self, speedup: float) -> tuple[bool, bool, float]:
        """The least is the best. Guesses go by their chance, as rare fixes have the largest gains."""
        return self.is_guess, self.is_last_resort, -(self.score or speedup)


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
            remedy.is_last_resort,
        )
        for mechanism in MECHANISMS
        if (remedy := mechanism.advise(facts))
        and remedy.evidence.is_known
        and (speedup := speedup_from(account, remedy.cuts)) >= WORTHWHILE
    ]
    if is_partial(facts):
        counted = {advice.cause for advice in found}
        found += [
            Advice(fix.cause, fix.speedup, fix.evidence, fix.change, "low", score=fix.score)
            for fix in likeliest_fixes(facts)
            if fix.cause not in counted and fix.speedup >= WORTHWHILE
        ]
    # All other waste in a debug build may be the compiler's.
    found = [advice for advice in found if advice.cause == Cause.DEBUG_BUILD] or found
    return tuple(sorted(_worded(found, [facts]), key=lambda advice: advice.rank(advice.speedup)))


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
