"""The corpus of kernel changes that tests/benchmarks/kernel_pairs recorded. Its causes are model-labelled.

A third of its kernels is frozen: score it as a whole, and never look at one of its cases to mend a rule.
"""

import json
import math
import statistics
import tempfile
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import permutations
from pathlib import Path

import pandas as pd

import gpuprof
from gpuprof.analysis.selection import with_launches
from tests.cubes import DIAGONALS, log_gains, misplaced_share
from tests.programs import NO_FIX
from tests.recordings import DATA, recording

PAGES = ("raw", "details", "default")
_DEFAULT_SECTIONS = (
    "GPU Speed Of Light Throughput",
    "Launch Statistics",
    "Occupancy",
    "GPU and Memory Workload Distribution",
    *("SpeedOfLight", "LaunchStats", "WorkloadDistribution"),  # as their remarks' rows name them
)
_FROZEN = "kernel_pairs/frozen"
_KERNELS = {
    kernel["kernel"]: kernel | {"folder": f"kernel_pairs/{cases.parent.name}"}
    for cases in sorted(DATA.glob("kernel_pairs/*/cases.json"))
    for kernel in json.loads(cases.read_text())
}
# A label says why a change pays, so it holds only where it did. A control must have changed nothing.
_PAID, _UNCHANGED = 1.05, 1.03


@cache
def _recording(folder, page):
    """The default page is derived: the details page's rows of the sections that ncu collects by default."""
    if page != "default":
        return recording(f"{folder}/{page}.csv")
    rows = pd.read_csv(DATA / folder / "details.csv.gz", dtype=str)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        rows[rows["Section Name"].isin(_DEFAULT_SECTIONS)].to_csv(file.name, index=False)
        return gpuprof.load(Path(file.name))


@cache
def version(kernel, name, page="raw"):
    recorded = _KERNELS[kernel]
    return with_launches(_recording(recorded["folder"], page), recorded["launches"][name], name)


def _kernels(frozen):
    return [kernel for kernel in _KERNELS.values() if (kernel["folder"] == _FROZEN) == frozen]


@dataclass(frozen=True)
class Pair:
    kernel: str
    causes: tuple[str, ...]
    change: str
    versions: tuple[str, str]
    page: str

    @property
    def name(self):
        return f"{self.kernel}: {' to '.join(self.versions)}"

    def runs(self, page=None):
        return [version(self.kernel, name, page or self.page) for name in self.versions]

    @property
    def speedup(self):
        before, after = self.runs("raw")
        return before.kernel_time_ns / after.kernel_time_ns

    @property
    def is_as_labelled(self):
        return self.speedup >= _PAID if self.causes else 1 / _UNCHANGED < self.speedup < _UNCHANGED

    @cached_property
    def comparison(self):
        return gpuprof.compare(*self.runs()).to_dict()

    @property
    def leading(self):
        """None where no gain is seen, or more is unexplained than any cause explains."""
        best = max(self.comparison["causes"], key=lambda cause: cause["factor"], default=None)
        leads = best and self.comparison["verdict"] == "faster"
        return best if leads and best["factor"] > self.comparison["unexplained"] else None

    @property
    def verdict(self):
        if not self.leading:
            return "open" if self.causes else "right"
        return "right" if self.leading["cause"] in self.causes else "wrong"

    @property
    def has_a_fix(self):
        return bool(self.causes) and self.causes[0] not in NO_FIX

    @cached_property
    def advice(self):
        return gpuprof.analyze(self.runs()[0]).to_dict()["advice"]

    @property
    def fix(self):
        return next((advice for advice in self.advice if advice["cause"] in self.causes), None)

    @property
    def place_of_the_fix(self):
        return self.advice.index(self.fix) + 1 if self.fix else math.inf

    @property
    def is_in_the_predicted_range(self):
        low, high = self.fix["predicted_interval"]
        return low <= self.speedup <= high

    @property
    def error_of_the_gain(self):
        """As a factor of 1 or more. Without the advice, no gain was foreseen."""
        predicted = self.fix["predicted_speedup"] if self.fix else None
        return math.exp(abs(math.log((predicted or 1) / self.speedup)))


@dataclass(frozen=True)
class Cube:
    kernel: str
    causes: tuple[str, ...]
    corners: dict[str, str]
    ends: tuple[str, str] = ("000", "111")

    @property
    def faces(self):
        return [replace(self, ends=ends) for ends in DIAGONALS]

    @cached_property
    def measured(self):
        times = {bits: version(self.kernel, name).kernel_time_ns for bits, name in self.corners.items()}
        return log_gains(self.causes, times, self.ends)

    @cached_property
    def inferred(self):
        return factors_between(*(version(self.kernel, self.corners[bits]) for bits in self.ends))

    @property
    def misplaced(self):
        return misplaced_share(self.measured, self.inferred)


@dataclass(frozen=True)
class Chain:
    """Two changes of one kernel, recorded in one order only."""

    first: Pair
    second: Pair

    @property
    def misplaced(self):
        """A change with several labels is measured under the one that inference credits most."""
        factors = factors_between(self.first.runs()[0], self.second.runs()[1])
        measured = {
            max(pair.causes, key=lambda cause: factors.get(cause, 1)): math.log(pair.speedup)
            for pair in (self.first, self.second)
        }
        return misplaced_share(measured, factors)


def factors_between(before, after):
    """Each cause's factor, and the unexplained one under None."""
    found = gpuprof.compare(before, after).to_dict()
    return {cause["cause"]: cause["factor"] for cause in found["causes"]} | {None: found["unexplained"]}


def recorded_pairs(frozen, page="raw"):
    return [
        Pair(kernel["kernel"], tuple(pair["causes"]), pair["change"], tuple(pair["versions"]), page)
        for kernel in _kernels(frozen)
        for pair in kernel["pairs"]
        if pair["agree"]
    ]


@cache
def pairs(frozen, page="raw"):
    return [pair for pair in recorded_pairs(frozen, page) if pair.is_as_labelled]


@cache
def cubes(frozen):
    return [
        Cube(kernel["kernel"], tuple(cube["causes"]), cube["versions"])
        for kernel in _kernels(frozen)
        for cube in kernel["cubes"]
        if cube["agree"]
    ]


@cache
def edges():
    """The single changes in the cubes that are no pair already. Never the frozen third."""
    found = (
        Pair(cube.kernel, (cause,), "", (name, cube.corners[f"{bits[:bit]}1{bits[bit + 1 :]}"]), "raw")
        for cube in cubes(False)
        for bits, name in cube.corners.items()
        for bit, cause in enumerate(cube.causes)
        if bits[bit] == "0"
    )
    known = {pair.name for pair in recorded_pairs(False)}
    return [edge for edge in found if edge.name not in known and edge.is_as_labelled]


@cache
def chains():
    """Never the frozen third."""
    return [
        Chain(first, second)
        for first, second in permutations((pair for pair in pairs(False) if pair.causes), 2)
        if (first.kernel, first.versions[1]) == (second.kernel, second.versions[0])
        and set(first.causes).isdisjoint(second.causes)
    ]


def mean_misplaced(spans):
    return statistics.fmean(span.misplaced for span in spans)


def median_error(fixes):
    return statistics.median(pair.error_of_the_gain for pair in fixes)
