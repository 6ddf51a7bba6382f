"""Each step of a family: what it measured, beside what the counters alone would have said."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gpuprof.analysis.changes.accuracy import AccuracyLoss, accuracy_loss
from gpuprof.analysis.changes.explanation import explain, have_counters
from gpuprof.analysis.effect import Effect
from gpuprof.analysis.performance.moved import MovedCounter
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.analysis.timing.lattice import Lattice
from gpuprof.analysis.timing.noise import Timings
from gpuprof.causes import Cause

_CLEAR_STEP = 1.05  # smaller steps are within the noise of a single profiled launch


@dataclass(frozen=True)
class LadderStep:
    parent: str
    child: str
    added: tuple[str, ...]  # the optimizations, by the suite's names
    causes: tuple[str, ...]  # those of them that are a Cause, or that the family maps to one
    speedup: Estimate  # measured
    moved: tuple[MovedCounter, ...] = ()
    inferred: tuple[Effect, ...] | None = None  # None without counters on both sides
    accuracy_loss: AccuracyLoss | None = None

    @property
    def inferred_for_declared(self) -> float | None:
        """The inferred factor of the causes that the step declares."""
        if self.inferred is None or not self.causes:
            return None
        return math.prod(
            (effect.factor for effect in self.inferred if effect.cause in self.causes), start=1.0
        )


@dataclass(frozen=True)
class Agreement:
    """How well inference found what was declared, over the steps that clearly changed the time."""

    steps: int
    right: int  # its leading cause is one that the step declares
    wrong: int  # it is another; in the remaining steps it named none
    misplaced: float  # the fraction of all the steps' log speedups that it did not give to a declared cause


def steps_of(
    lattice: Lattice, timings: Timings, variants: Mapping[str, VariantAnalysis], own_causes: Mapping[str, str]
) -> tuple[LadderStep, ...]:
    steps = []
    for edge in lattice.edges:
        before, after = variants[edge.parent].kernels, variants[edge.child].kernels
        speedup = timings.speedup(edge.parent, edge.child)
        mapped = dict.fromkeys(own_causes.get(name, name) for name in edge.added)
        causes = tuple(name for name in mapped if name in set(Cause))
        found = explain(before, after, speedup, causes) if have_counters(before, after) else None
        steps.append(
            LadderStep(
                parent=edge.parent,
                child=edge.child,
                added=edge.added,
                causes=causes,
                speedup=speedup,
                moved=found.moved if found else (),
                inferred=found.effects if found else None,
                accuracy_loss=accuracy_loss(variants[edge.parent].result, variants[edge.child].result),
            )
        )
    return tuple(steps)


def agreement(steps: Iterable[LadderStep]) -> Agreement | None:
    """None where no step has both counters and a declared cause."""
    count = right = wrong = 0
    missed = total = 0.0
    for step in steps:
        gain, credited = math.log(step.speedup.value), step.inferred_for_declared
        if credited is None or step.speedup.too_close_to_call or abs(gain) < math.log(_CLEAR_STEP):
            continue
        count += 1
        if step.inferred:
            right += step.inferred[0].cause in step.causes
            wrong += step.inferred[0].cause not in step.causes
        missed += min(abs(gain - math.log(credited)), abs(gain))
        total += abs(gain)
    return Agreement(count, right, wrong, missed / total) if count else None
