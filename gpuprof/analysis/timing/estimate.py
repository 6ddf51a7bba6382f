"""A measured value with its noise, and the verdict that a ratio supports."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from gpuprof import units

Verdict = Literal["faster", "slower", "same", "inconclusive"]

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf(0.5 + CONFIDENCE / 2)
# A ratio within its noise is "same" only if that noise could not hide a change of this size.
_WIDEST_SAME = 1.15


@dataclass(frozen=True, slots=True)
class Estimate:
    """A time or a ratio. `noise` is the standard error of its logarithm: 0.01 is about 1%."""

    value: float
    noise: float

    @property
    def low(self) -> float:
        return self.value * math.exp(-_Z * self.noise)

    @property
    def high(self) -> float:
        return self.value * math.exp(_Z * self.noise)

    @property
    def verdict(self) -> Verdict:
        """Of a speedup."""
        if self.low > 1:
            return "faster"
        if self.high < 1:
            return "slower"
        return "same" if max(self.high, 1 / self.low) <= _WIDEST_SAME else "inconclusive"

    @property
    def too_close_to_call(self) -> bool:
        return self.low <= 1 <= self.high

    def over(self, other: "Estimate") -> "Estimate":
        """The ratio of two independent measurements."""
        return Estimate(self.value / other.value, math.hypot(self.noise, other.noise))

    def with_noise(self, further: float) -> "Estimate":
        return Estimate(self.value, math.hypot(self.noise, further))

    def times(self, scale: float) -> "Estimate":
        return Estimate(self.value * scale, self.noise)

    def as_factor(self) -> str:
        """Such as "2.50x (2.46 to 2.54)"."""
        return f"{units.factor(self.value)} ({units.span(self.low, self.high)})"


def noise_reaching(factor: float) -> float:
    """The noise whose interval reaches this factor either way: for a doubt that has a bound and no spread."""
    return abs(math.log(factor)) / _Z


def logarithmic_mean(first: float, second: float) -> float:
    return first if math.isclose(first, second) else (first - second) / math.log(first / second)
