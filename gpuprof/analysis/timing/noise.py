"""How far a time can be trusted: a bootstrap for event timings, a floor for a profiler's."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.model import VariantResult

# Another process gets other addresses, clocks and temperatures. No number of samples averages that out.
BETWEEN_PROCESSES = 0.01
# Wall time also depends on the core that the process lands on, and on what else the host is doing.
HOST_BETWEEN_PROCESSES = 0.05
# Of a traced step, as tests/benchmarks/trace_gate_rates.py measures them. A GPU at its power limit moves
# the most, and a host that launches from two threads.
TRACED_GPU_BETWEEN_PROCESSES = 0.016
TRACED_HOST_BETWEEN_PROCESSES = 0.15

_RESAMPLES = 1000
_TIMER_TICK_NS = 32  # medians of quantised samples can agree exactly, which is not certainty
_WITHIN_PROCESS = 0.001
_MOST_INDEPENDENT = 10
_FEWEST_TO_RESAMPLE = 5  # rounds
_SINGLE_ROUND = 0.05  # one round shows nothing of the drift
# Under a profiler, a launch's start and end move by a few hundred nanoseconds; less for the shortest.
_JITTER_NS, _LARGEST_JITTER = 400, 0.03
_LARGEST_SPREAD = 0.1  # launches that differ by more are doing different work


class Timings:
    """The median times of variants that took turns in the same rounds, and how their errors move together."""

    def __init__(self, variants: Sequence[VariantResult]) -> None:
        self._index = {variant.name: index for index, variant in enumerate(variants)}
        medians = np.array([variant.median_ns for variant in variants])
        self._log_medians = np.log(medians)
        ticks = zip(variants, _TIMER_TICK_NS / medians, strict=True)
        floor = _WITHIN_PROCESS**2 + np.square(
            [tick if v.hidden_noise is None else v.hidden_noise for v, tick in ticks]
        )
        self._covariance = np.diag(floor)
        self._apart: list[tuple[int, float, int]] = []  # an index, its variance and its degrees of freedom
        if all(variant.mean_of for variant in variants):
            self._covariance += np.diag([_error_of_a_mean(variant) ** 2 for variant in variants])
        elif _are_few_and_apart(variants):
            self._covariance += np.diag([_SINGLE_ROUND**2 * (len(v.samples) == 1) for v in variants])
            repeated = ((index, v) for index, v in enumerate(variants) if len(v.samples) > 1)
            self._apart = [(index, _variance_of_a_median(v), len(v.samples) - 1) for index, v in repeated]
        else:
            self._covariance += _bootstrap(variants)

    def estimate(self, powers: Mapping[str, float]) -> Estimate:
        """The product of the named variants' medians, each raised to its power."""
        weights = np.zeros(len(self._index))
        for name, power in powers.items():
            weights[self._index[name]] = power
        whole = Estimate(
            math.exp(weights @ self._log_medians), math.sqrt(weights @ self._covariance @ weights)
        )
        parts = [(weights[index] ** 2 * variance, freedom) for index, variance, freedom in self._apart]
        return whole.with_noise(_welch(parts))

    def median_ns(self, name: str) -> Estimate:
        return self.estimate({name: 1})

    def speedup(self, before: str, after: str) -> Estimate:
        return self.estimate({before: 1, after: -1} if before != after else {})


def launch_jitter_ns(durations_ns: ArrayLike, launches: int) -> float:
    """The standard error of the summed time of one kernel's launches, as a profiler or a tracer saw them."""
    durations = np.asarray(durations_ns, float)
    typical = _median(durations)
    spread = 1.48 * _median(np.abs(durations - typical))
    floor = min(_JITTER_NS, _LARGEST_JITTER * typical)
    return max(floor, min(spread, _LARGEST_SPREAD * typical)) * math.sqrt(launches)


def _median(values: NDArray[np.float64]) -> float:
    """A comparison may take thousands, and NumPy's own is slow on a few values."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _error_of_a_mean(variant: VariantResult) -> float:
    """Drift makes neighbouring samples alike, so a long series counts as only a few."""
    if variant.spread is None or variant.sample_count < 2:
        return _SINGLE_ROUND
    return variant.spread / math.sqrt(min(variant.sample_count, _MOST_INDEPENDENT))


def _are_few_and_apart(variants: Sequence[VariantResult]) -> bool:
    """As where `ablate` ran out of time. Two whole rounds would show a single error, often a lucky one."""
    is_few = statistics.median(len(variant.samples) for variant in variants) < _FEWEST_TO_RESAMPLE
    return is_few and all(variant.hidden_noise is not None for variant in variants)


def _variance_of_a_median(variant: VariantResult) -> float:
    """From its own samples alone, since a step that the host bounds is far noisier than the others."""
    logs = np.log([sample.duration_ns for sample in variant.samples])
    against_a_mean = 1 if len(logs) == 2 else math.pi / 2 * len(logs) / (len(logs) + 0.5)
    return float(logs.var(ddof=1)) / len(logs) * against_a_mean


def _welch(parts: Sequence[tuple[float, int]]) -> float:
    """The noise of a sum of independent parts, each a variance with its degrees of freedom."""
    total = sum(variance for variance, _ in parts)
    if not total:
        return 0
    freedom = 1 / sum((variance / total) ** 2 / own for variance, own in parts)
    return math.sqrt(total) * student_widening(freedom)


def _bootstrap(variants: Sequence[VariantResult]) -> NDArray[np.float64]:
    """The covariance of the log medians.

    Whole rounds are drawn, the same for every variant, so drift that they share cancels in their ratios.
    They are drawn in runs of neighbours, because drift makes neighbouring rounds alike.
    """
    table = _log_round_medians(variants)
    rounds = len(table)
    if rounds < 2:
        return np.eye(len(variants)) * _SINGLE_ROUND**2
    length = math.isqrt(rounds // 2)
    runs = math.ceil(rounds / length)
    starts = np.random.default_rng(0).integers(rounds, size=(_RESAMPLES, runs, 1))
    drawn = (starts + np.arange(length)).reshape(_RESAMPLES, -1)[:, :rounds] % rounds
    covariance = np.atleast_2d(np.cov(np.median(table[drawn], axis=1), rowvar=False))
    # A variant that sat out most rounds shows less of the drift than the table suggests.
    present = np.array([len({sample.round for sample in variant.samples}) for variant in variants])
    scale = np.sqrt(rounds / present) * student_widening(runs - 1)
    unseen = np.diag(np.where(present < 2, _SINGLE_ROUND**2, 0))
    return np.asarray(covariance * np.outer(scale, scale) + unseen, dtype=np.float64)


def _log_round_medians(variants: Sequence[VariantResult]) -> NDArray[np.float64]:
    """A row for each round and a column for each variant, which repeats its rounds if it had fewer."""
    columns = []
    for variant in variants:
        by_round = defaultdict(list)
        for sample in variant.samples:
            by_round[sample.round].append(sample.duration_ns)
        columns.append([statistics.median(by_round[number]) for number in sorted(by_round)])
    rounds = max(map(len, columns))
    return np.log(np.array([np.resize(column, rounds) for column in columns], dtype=np.float64).T)


def student_widening(degrees_of_freedom: float) -> float:
    """Student's 97.5% quantile over the normal one, by the first terms of its expansion in 1/df."""
    return 1 + 1.21 / degrees_of_freedom + 1.44 / degrees_of_freedom**2 + 1.3 / degrees_of_freedom**3
