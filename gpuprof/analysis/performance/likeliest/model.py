"""Scores each cause by how much a change, or a kernel, resembles the recorded ones that had it.

It is kernel ridge regression. Two examples resemble each other by exp(-d), where d is the mean distance of
their signs in standard deviations. It is fitted anew for each set of signs that a profile shows.
"""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuprof.analysis.performance.likeliest.candidates import DECIDED_BY
from gpuprof.analysis.performance.likeliest.sign import Seen
from gpuprof.causes import Cause

CHANGES_FILE = Path(__file__).with_name("changes.csv")  # each with its cause
KERNELS_FILE = Path(__file__).with_name("kernels.csv")  # each with the fix that sped it up, if any
_RIDGE = 0.03
_FITS_KEPT = 16
_BAND = 64  # rows of the likeness that are worked out together
_NEAREST = 4  # sharpens the likeness, for a mean that has no fit to do so

Array = NDArray[np.float32]


class Example(NamedTuple):
    kernel: str  # all the examples of one kernel and one cause count as one
    cause: Cause | None
    seen: Seen


class Model:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._names = sorted({name for each in examples for name in each.seen})
        signs = np.array([self._in_order(each.seen) for each in examples]).T
        self._mean, self._deviation = np.nanmean(signs, axis=1), np.nanstd(signs, axis=1)
        self._signs: Array = np.nan_to_num((signs - self._mean[:, None]) / self._deviation[:, None])
        self._causes = np.array([[each.cause == cause for cause in DECIDED_BY] for each in examples], float)
        alike = Counter((each.kernel, each.cause) for each in examples)
        self._ridge = _RIDGE * np.diag([alike[each.kernel, each.cause] for each in examples])
        self._weights = lru_cache(_FITS_KEPT)(self._fit)

    @cached_property
    def typical(self) -> Seen:
        """What an example is taken to have where it lacks a sign."""
        return dict(zip(self._names, self._mean.tolist(), strict=True))

    def scores(self, seen: Seen) -> dict[Cause, float]:
        """About the chance of each cause, the likeliest first."""
        known, signs = self._standardized(seen)
        likeness = _likeness(signs[:, None], self._signs[known])
        scores = dict(zip(DECIDED_BY, (likeness @ self._weights(tuple(known)))[0].tolist(), strict=True))
        return dict(sorted(scores.items(), key=lambda entry: -entry[1]))

    def support(self, seen: Seen, cause: Cause) -> Mapping[str, float]:
        """How far each sign stands out, in the way that it usually does with this cause."""
        known, signs = self._standardized(seen)
        own = self._causes[:, list(DECIDED_BY).index(cause)]
        usual = self._signs[known] @ own / own.sum()
        return dict(zip((self._names[row] for row in known), (signs * usual).tolist(), strict=True))

    def usual(self, sign: str, seen: Seen, cause: Cause) -> float:
        """The mean of one sign over this cause's examples, in which the most alike count for most."""
        known, signs = self._standardized(seen)
        row, own = self._names.index(sign), self._causes[:, list(DECIDED_BY).index(cause)]
        weights = own * _likeness(signs[:, None], self._signs[known])[0] ** _NEAREST
        return float(self._mean[row] + self._deviation[row] * np.average(self._signs[row], weights=weights))

    def _in_order(self, seen: Seen) -> Array:
        return np.array([seen.get(name, np.nan) for name in self._names], np.float32)

    def _standardized(self, seen: Seen) -> tuple[list[int], Array]:
        signs = (self._in_order(seen) - self._mean) / self._deviation
        known = np.flatnonzero(~np.isnan(signs))
        return known.tolist(), signs[known]

    def _fit(self, known: tuple[int, ...]) -> NDArray[np.floating]:
        return np.linalg.solve(_mutual_likeness(self._signs[list(known)]) + self._ridge, self._causes)


def _likeness(ours: Array, theirs: Array) -> Array:
    """Of each of our examples to each of theirs. Both have a row for each sign."""
    distance = sum(np.abs(one[:, None] - other) for one, other in zip(ours, theirs, strict=True))
    return np.asarray(np.exp(-distance / len(ours)), np.float32)


def _mutual_likeness(signs: Array) -> Array:
    """It is symmetric, and a band of rows stays in the cache: three times quicker than all at once."""
    count = signs.shape[1]
    likeness = np.empty((count, count), np.float32)
    for first in range(0, count, _BAND):
        band, rest = slice(first, first + _BAND), slice(first, None)
        likeness[band, rest] = _likeness(signs[:, band], signs[:, rest])
        likeness[rest, band] = likeness[band, rest].T
    return likeness


def examples_in(file: Path) -> list[Example]:
    (_, _, *names), *rows = csv.reader(file.read_text(encoding="utf-8").splitlines())
    return [
        Example(
            kernel,
            Cause(cause) if cause else None,
            {n: float(v) for n, v in zip(names, values, strict=True) if v},
        )
        for kernel, cause, *values in rows
    ]


@cache
def fitted(file: Path) -> Model:
    return Model(examples_in(file))
