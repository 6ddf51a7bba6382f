"""What a comparison found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gpuprof.analysis.changes import comparability
from gpuprof.analysis.changes.accuracy import AccuracyLoss
from gpuprof.analysis.changes.pairs import Pair, RangeChange, Sum, Total, by_range
from gpuprof.analysis.changes.repetitions import Repetitions
from gpuprof.analysis.effect import Effect
from gpuprof.analysis.programs.attribution import StepChange, Unexplained
from gpuprof.analysis.serving.change import ServingChange
from gpuprof.analysis.timing.estimate import Estimate, Verdict
from gpuprof.analysis.traces.comparison import WallComparison
from gpuprof.model import Run

# What the speedup is a ratio of. For several variants, "event time" is their geometric mean.
Measure = Literal["kernel time", "wall time", "untraced wall time", "event time", "request latency"]
On = Literal["wall", "kernels"]


@dataclass(frozen=True)
class Comparison:
    before: Run
    after: Run
    measure: Measure
    before_ns: float | None
    after_ns: float | None
    speedup: Estimate | None  # None where a side has no times, or is incomplete
    causes: tuple[Effect, ...]  # the largest effect first
    pairs: tuple[Pair, ...]  # in the order of the program, with the kernels added and removed
    ranges: tuple[RangeChange, ...] = ()
    inferred: tuple[Effect, ...] = ()  # where `causes` are measured: what the counters alone would say
    wall: WallComparison | None = None  # of two traces; `pairs` and `ranges` are still of kernel time
    step_change: StepChange | None = None  # with `wall`
    of_a_step: "Comparison | None" = None  # the same pairs and ranges for one step, where these are of many
    changed_kernels: tuple[Unexplained, ...] = ()
    headline: str = ""
    warnings: tuple[str, ...] = ()
    command: str | None = None  # collects the counters that would explain more
    repetitions: Repetitions | None = None  # where the runs repeat their work a different number of times
    unrelated: str | None = None  # a sentence that says why they may be different programs
    unsteadiness: float = 0  # the part of the speedup's noise that comes from uneven or unmatched steps
    unjudged: str | None = None  # why a gate cannot pass them
    serving: ServingChange | None = None  # of two benchmarks of a server
    server: "Comparison | None" = None  # with `serving`: of the profiles that both runs also hold

    @property
    def verdict(self) -> Verdict:
        return self.speedup.verdict if self.speedup else "inconclusive"

    @property
    def accuracy_loss(self) -> AccuracyLoss | None:
        """Of the pair that ends with the largest error, among those that lose accuracy."""
        losses = filter(None, (pair.accuracy_loss for pair in self.pairs))
        return max(losses, key=lambda loss: loss.after, default=None)

    @property
    def unexplained(self) -> float | None:
        """The causes' factors times this is the speedup."""
        explained = math.prod(effect.factor for effect in self.causes)
        return self.speedup.value / explained if self.speedup else None


def summed(before: Run, after: Run, pairs: Sequence[Pair], total: Total, noise: float) -> Comparison:
    whole = Sum(pairs, total, noise)
    pairs = [replace(pair, contribution=whole.contribution(pair)) for pair in pairs]
    commands = (pair.explanation.command for pair in pairs if pair.verdict != "same")
    return Comparison(
        before=before,
        after=after,
        measure="kernel time" if total == "sum" else "event time",
        before_ns=whole.before_ns or None,
        after_ns=whole.after_ns or None,
        speedup=whole.speedup,
        causes=whole.causes(),
        pairs=tuple(pairs),
        ranges=by_range(pairs, total, noise),
        warnings=tuple(comparability.comparability_warnings(before, after, pairs)),
        command=next(filter(None, commands), None),
    )
