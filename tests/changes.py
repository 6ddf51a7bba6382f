"""Recordings of kernels before and after known changes, and how well the model does on them."""

import json
import math
import statistics
from dataclasses import replace
from functools import cache

from gpuprof.analysis.kernels import kernels_of
from gpuprof.analysis.performance.advice import sequence_advice
from gpuprof.analysis.performance.diagnosis import diagnose
from gpuprof.analysis.performance.inference import infer
from tests.cubes import factors_of, log_gains, misplaced_share
from tests.data.changes.cases import SETS
from tests.recordings import DATA, recording

_FILED = {case["case"]: case for case in json.loads((DATA / "pairs/cases.json").read_text())}
_SET_OF = {name: label for label, cases in SETS.items() for name in cases}
_CAUSES = {name: tuple(case["causes"]) for name, case in _FILED.items()}
_CAUSES |= {name: SETS[label][name].causes for name, label in _SET_OF.items()}

PAIRS = {name: causes for name, causes in _CAUSES.items() if len(causes) <= 1}
CUBES = {name: causes for name, causes in _CAUSES.items() if len(causes) == 3}
FIXES = {name: causes[0] for name, causes in PAIRS.items() if causes and causes != ("problem_size",)}


@cache
def kernels(file):
    return kernels_of(recording(file))


def versions(name):
    """A case's kernels, by version: "before" and "after", or a cube's three bits."""
    if name in _FILED:
        return {version: kernels(f"pairs/{name}_{version}.raw.csv") for version in _FILED[name]["versions"]}
    found = kernels(f"changes/{_SET_OF[name]}.raw.csv")
    return {
        version: [kernel for kernel in found if kernel.ranges == (name, version)]
        for version in SETS[_SET_OF[name]][name].versions
    }


def only(kernel, *keys):
    """The kernel as a profile with just these metrics would show it."""
    return replace(kernel, metrics={key: kernel.metrics[key] for key in keys})


def names_in(label):
    """The cases of one recording: "pairs", or a set of tests/data/changes."""
    return list(_FILED if label == "pairs" else SETS[label])


def advice_score(names):
    """How often the fix that was made is advised first, and in the top three; and the median error."""
    ranks, errors = [], []
    for name in names:
        before, after = versions(name).values()
        offered = [entry.advice for entry in sequence_advice(before)] or diagnose(before[0]).advice
        causes = [advice.cause for advice in offered]
        ranks.append(causes.index(FIXES[name]) if FIXES[name] in causes else math.inf)
        predicted = offered[ranks[-1]].speedup if FIXES[name] in causes else 1
        errors.append(abs(math.log(predicted / infer(before, after).speedup)))
    return ranks.count(0), sum(rank < 3 for rank in ranks), math.exp(statistics.median(errors))


def misplaced(name):
    """The share of a cube's log speedup that inference gives to another cause than its eight times do."""
    found = versions(name)
    measured = log_gains(CUBES[name], {bits: side[0].duration_ns for bits, side in found.items()})
    return misplaced_share(measured, factors_of(infer(found["000"], found["111"])))
