"""A family that is timed on many problems, against the vendor on them all."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from gpuprof import units
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.vendors import VendorRatio
from gpuprof.analysis.timing.estimate import Estimate

_MANY = 8  # fewer are read one by one


@dataclass(frozen=True)
class ManyProblems:
    problems: tuple[FamilyAnalysis, ...]
    ratios: dict[str, VendorRatio]  # the fair ratio of each problem that has one

    @property
    def family(self) -> str:
        return self.problems[0].name

    @property
    def geometric_mean(self) -> Estimate:
        """Its noise is that of the timings. Other problems would give another mean."""
        ratios = [versus.ratio for versus in self.ratios.values()]
        noise = math.hypot(*(ratio.noise for ratio in ratios)) / len(ratios)
        return Estimate(statistics.geometric_mean(ratio.value for ratio in ratios), noise)

    @property
    def worst_problem(self) -> str:
        return min(self.ratios, key=lambda problem: self.ratios[problem].ratio.value)

    @property
    def worst(self) -> VendorRatio:
        return self.ratios[self.worst_problem]

    @property
    def headline(self) -> str:
        vendors = " or ".join(dict.fromkeys(versus.vendor for versus in self.ratios.values()))
        some = f"{len(self.ratios)} of its " * (len(self.ratios) < len(self.problems))
        return (
            f"Over {some}{len(self.problems)} problems, {self.family} has a geometric mean of "
            f"{units.factor(self.geometric_mean.value)} the speed of {vendors}. "
            f"The worst is {units.factor(self.worst.ratio.value)}, on {self.worst_problem}."
        )


def with_many_problems(families: Sequence[FamilyAnalysis]) -> tuple[ManyProblems, ...]:
    found = []
    for _, group in groupby(families, key=lambda each: each.name):
        problems = tuple(group)
        ratios = {each.problem.name: each.best_vs_vendor for each in problems if each.best_vs_vendor}
        if len(problems) >= _MANY and ratios:
            found.append(ManyProblems(problems, ratios))
    return tuple(found)
