"""One cause's part of a speedup."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gpuprof.analysis.evidence import Evidence
from gpuprof.analysis.timing.estimate import Estimate

_ACCOUNT_ERROR = 0.3  # of a log gain


@dataclass(frozen=True)
class Effect:
    cause: str  # a Cause, or a suite's own name for an optimization
    factor: float  # below 1 for a loss
    basis: Literal["measured", "inferred"]
    evidence: Evidence
    confidence: str  # high, medium or low
    noise: float | None = None  # of a measured factor
    where: str | None = None  # the part of a program that the evidence is from
    undone: bool = False  # a measured optimization that the earlier variant has and the later lacks
    # Of a factor that was inferred from counters: the part that they count. The rest is only assigned to it.
    counted: float | None = None
    rivals: tuple[str, ...] = ()  # other causes that could have left the same counters
    deciding_metrics: tuple[str, ...] = ()
    is_switch: bool = False  # of `ablate`, whose name is shown as it was typed

    @property
    def is_guess(self) -> bool:
        return self.counted == 1

    def to_the(self, power: float) -> "Effect":
        """Its part in a larger whole."""
        return replace(
            self, factor=self.factor**power, noise=None, counted=self.counted and self.counted**power
        )

    @property
    def interval(self) -> Estimate | None:
        return None if self.noise is None else Estimate(self.factor, self.noise)

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The 95% interval of a measured factor. An inferred one may be as little as what was counted."""
        if self.counted is None:
            return (self.interval.low, self.interval.high) if self.interval else None
        most = self.factor if self.is_guess else self.factor ** (1 + _ACCOUNT_ERROR)
        low, high = sorted((self.counted ** (1 - _ACCOUNT_ERROR), most))
        return low, high


def combined(parts: Sequence[Effect], speaker: Effect) -> Effect:
    """One cause's effects in several places."""
    counts = [part.counted for part in parts if part.counted]
    return replace(
        speaker,
        factor=math.prod(part.factor for part in parts),
        noise=None,
        counted=math.prod(counts) if len(counts) == len(parts) else None,
    )
