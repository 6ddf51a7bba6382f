"""Weighs each cause by how much a change resembles the recorded changes that had it.

One cause takes several forms: narrower data relieves DRAM, and floats for doubles relieve a pipe. The mean of
their signs resembles neither, so each example is a naive Bayes model of its own, and their likelihoods add.
"""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuprof.analysis.performance.likeliest.candidates import DECIDED_BY, is_possible
from gpuprof.analysis.performance.likeliest.sign import Seen
from gpuprof.analysis.performance.likeliest.signs import SIGNS
from gpuprof.causes import Cause

EXAMPLES_FILE = Path(__file__).with_name("examples.csv")
_OWN_PART = 0.75  # of an example's chance of a sign; the rest is that of its cause
# How many examples the mean of all causes counts for in a cause's chances, and a cause's mean beside its own.
_WEIGHT_OF_MEAN = 3
_LEAST_CHANCE = 0.01
_SIGNS_PER_FACT = 2  # signs move together, so each says less than it would alone


class Example(NamedTuple):
    kernel: str  # all the examples of one kernel and one cause count as one
    cause: Cause
    seen: Seen


class Model:
    def __init__(self, examples: Sequence[Example]) -> None:
        alike = Counter((each.kernel, each.cause) for each in examples)
        weights = np.array([1 / alike[each.kernel, each.cause] for each in examples])
        signs = np.array([_row(each.seen) for each in examples])
        has_cause = np.array([[each.cause == cause for cause in DECIDED_BY] for each in examples])
        votes = has_cause.T * weights

        there, known = np.nan_to_num(signs), ~np.isnan(signs)
        overall = (weights @ there + 0.5) / (weights @ known + 1)
        means = (votes @ there + _WEIGHT_OF_MEAN * overall) / (votes @ known + _WEIGHT_OF_MEAN)
        self._means: NDArray[np.float64] = means.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        usual = has_cause @ self._means
        own = np.where(known, _OWN_PART * there + (1 - _OWN_PART) * usual, usual)
        # A cause's mean stands for the forms of it that were never recorded.
        self._chances = np.vstack([own, self._means])
        self._votes = np.hstack([votes, _WEIGHT_OF_MEAN * np.eye(len(DECIDED_BY))])

    def likelihoods(self, seen: Seen) -> dict[Cause, float]:
        """Of each cause, the likeliest first. They add up to one."""
        there = np.array(_row(seen))
        fits = np.nansum(there * np.log(self._chances) + (1 - there) * np.log1p(-self._chances), axis=1)
        summed = zip(DECIDED_BY, (self._votes @ np.exp(fits / _SIGNS_PER_FACT)).tolist(), strict=True)
        weights = {cause: weight for cause, weight in summed if is_possible(cause, seen)}
        total = sum(weights.values())
        return {cause: weights[cause] / total for cause in sorted(weights, key=lambda cause: -weights[cause])}

    def lifts(self, cause: Cause) -> Mapping[str, float]:
        """How many times more often it leaves each sign than the mean cause does."""
        own = self._means[list(DECIDED_BY).index(cause)]
        return dict(zip(SIGNS, (own / self._means.mean(axis=0)).tolist(), strict=True))


def _row(seen: Seen) -> list[float]:
    return [seen.get(name, np.nan) for name in SIGNS]


def shipped_examples() -> list[Example]:
    rows = csv.DictReader(EXAMPLES_FILE.read_text(encoding="utf-8").splitlines())
    return [
        Example(row["kernel"], Cause(row["cause"]), {name: float(row[name]) for name in SIGNS if row[name]})
        for row in rows
    ]


@cache
def fitted() -> Model:
    return Model(shipped_examples())
