"""Sums of launches and time over jobs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpuprof.analysis.programs.job import Job
from gpuprof.analysis.programs.jobs import Jobs
from gpuprof.libraries.kernels import Category
from gpuprof.model.table import Indices

_LONGEST_NAME = 48


@dataclass(frozen=True)
class Tally:
    """Jobs, each with its launches and its time: of a step, or of a whole run."""

    entries: tuple[tuple[Job, float, float], ...] = ()

    @classmethod
    def of(cls, jobs: Jobs, numbers: Indices, durations: NDArray[np.int64], steps: float = 1) -> "Tally":
        launches, times = np.bincount(numbers) / steps, np.bincount(numbers, durations) / steps
        present = np.flatnonzero(launches).tolist()
        return cls(tuple((jobs.distinct[n], float(launches[n]), float(times[n])) for n in present))

    def __bool__(self) -> bool:
        return bool(self.entries)

    @property
    def jobs(self) -> list[Job]:
        return [job for job, _, _ in self.entries]

    @property
    def launches(self) -> float:
        return sum(launches for _, launches, _ in self.entries)

    @cached_property
    def time_ns(self) -> float:
        return sum(time for _, _, time in self.entries)

    def times(self, factor: float) -> "Tally":
        return Tally(tuple((job, launches * factor, time * factor) for job, launches, time in self.entries))

    def where(self, test: Callable[[Job], object]) -> "Tally":
        return Tally(tuple(entry for entry in self.entries if test(entry[0])))

    def of_category(self, *categories: Category) -> "Tally":
        return self.where(lambda job: job.category in categories)

    def by(self, key: Callable[[Job], object]) -> dict[object, "Tally"]:
        """The longest first."""
        groups = defaultdict(list)
        for entry in self.entries:
            groups[key(entry[0])].append(entry)
        tallies = ((name, Tally(tuple(entries))) for name, entries in groups.items())
        return dict(sorted(tallies, key=lambda item: -item[1].time_ns))

    def total(self, amount: Callable[[Job], float | None]) -> float | None:
        """Over the launches for which it is known, if there are any."""
        known = [(value, launches) for job, launches, _ in self.entries if (value := amount(job)) is not None]
        return sum(value * launches for value, launches in known) if known else None

    def share(self, test: Callable[[Job], object]) -> float:
        """Of the time."""
        return self.where(test).time_ns / (self.time_ns or 1)

    def names(self, most: int = 3) -> str:
        """Of the operators or kernels that take longest."""
        labels = list(self.by(lambda job: job.label))
        named = list(dict.fromkeys(brief(str(label)) for label in labels))[:most]
        return listing(named + [f"{len(labels) - len(named):,} more"] * (len(labels) > len(named)))


def brief(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def listing(names: Iterable[str]) -> str:
    *first, last = list(names) or [""]
    return f"{', '.join(first)} and {last}" if first else last
