"""Every recorded change of a kernel whose cause is known, as ncu's full raw page shows it.

Causes are model-labelled, or declared by the reference suite. Any of a pair's `causes` is a right answer.
"""

import json
import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, cached_property
from unittest.mock import patch

from gpuprof.analysis.kernels import kernels_of
from gpuprof.analysis.overview import analyze
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.inference import infer
from gpuprof.analysis.performance.likeliest import fixes, guess, telling
from gpuprof.analysis.performance.likeliest.candidates import DECIDED_BY
from gpuprof.analysis.performance.likeliest.fixes import GAIN, traits_of
from gpuprof.analysis.performance.likeliest.guess import signs_in
from gpuprof.analysis.performance.likeliest.model import (
    CHANGES_FILE,
    KERNELS_FILE,
    Example,
    Model,
    examples_in,
)
from gpuprof.causes import Cause
from tests import corpus
from tests.changes import CUBES, PAIRS, kernels, versions
from tests.recordings import DATA, h200_suite

FIELD = {case["case"]: case for case in json.loads((DATA / "field/cases.json").read_text())}
CLEAR_GAIN = 1.1
FOLDS = 10  # of the kernels, that are left out in turn
_PIPES = ("fma_busy", "alu_busy", "fp64_busy", "tensor_busy")


@dataclass(frozen=True, eq=False)
class Labelled:
    source: str  # pairs, field, cubes, suite or corpus
    kernel: str  # pairs of one kernel are left out together
    name: str
    causes: tuple[str, ...]
    before: list
    after: list
    details: tuple = ()  # both sides, where a details page was recorded too

    @property
    def speedup(self):
        return sum(k.total_ns for k in self.before) / sum(k.total_ns for k in self.after)

    def seen_as(self, view):
        return replace(self, before=list(map(view, self.before)), after=list(map(view, self.after)))

    def inferred(self):
        return infer(self.before, self.after)

    @cached_property
    def signs(self):
        """As a details page shows them where it does, since its figures are not quite the raw page's."""
        raw = signs_in(Change(*(Facts(list(map(raw_page, side))) for side in (self.before, self.after))))
        return raw | signs_in(Change(*map(Facts, self.details))) if self.details else raw

    @cached_property
    def traits(self):
        """Of each side's longest kernel, and in the same way."""

        def longest(kernels):
            return max(kernels, key=lambda kernel: kernel.total_ns)

        raw = [traits_of(Facts([raw_page(longest(side))])) for side in (self.before, self.after)]
        details = [traits_of(Facts([longest(side)])) for side in self.details] or ({}, {})
        return [ours | theirs for ours, theirs in zip(raw, details, strict=True)]


def field_pair(case, page="raw"):
    sides, details = (
        tuple(kernels(f"field/{case}_{side}.{each}.csv") for side in ("before", "after"))
        for each in (page, "details")
    )
    return Labelled("field", f"field {case}", f"field {case}", tuple(FIELD[case]["causes"]), *sides, details)


@cache
def labelled():
    """Those that clearly gain."""
    pairs = (
        Labelled("pairs", name, name, causes, *versions(name).values()) for name, causes in PAIRS.items()
    )
    found = (*pairs, *map(field_pair, FIELD), *_edges_of_cubes(), *_steps_of_the_suite(), *corpus_pairs())
    return [pair for pair in found if pair.causes and pair.speedup > CLEAR_GAIN]


@cache
def corpus_pairs(page="raw"):
    """Never the frozen third."""
    return [_of_the_corpus(pair) for pair in corpus.pairs(False, page)]


def _of_the_corpus(pair):
    sides, details = (tuple(map(kernels_of, pair.runs(page))) for page in (pair.page, "details"))
    return Labelled("corpus", pair.kernel, pair.name, pair.causes, *sides, details)


def _edges_of_cubes():
    for name, causes in CUBES.items():
        corners = versions(name)
        for bits, before in corners.items():
            for bit in (bit for bit in range(3) if bits[bit] == "0"):
                after = f"{bits[:bit]}1{bits[bit + 1 :]}"
                yield Labelled(
                    "cubes", name, f"{name} {bits} to {after}", (causes[bit],), before, corners[after]
                )


def _steps_of_the_suite():
    for family in analyze(h200_suite()).families:
        for step in (step for step in family.steps if step.inferred is not None):
            sides = (
                [replace(kernel, variant=None) for kernel in family.variant(name).kernels]
                for name in (step.parent, step.child)
            )
            name = f"{family.name}, {family.problem.name}: {step.parent} to {step.child}"
            yield Labelled("suite", family.name, name, step.causes, *sides)


def leading(inference):
    """None where more is unexplained than any cause explains."""
    best = max(inference.effects, key=lambda effect: effect.factor, default=None)
    return best if best and best.factor > inference.unexplained else None


def raw_page(kernel):
    """A suite's run lacks ncu's overall figure for the SM, which is that of its busiest unit."""
    active = kernel["active_cycles"] / kernel["elapsed_cycles"]
    units = (*_PIPES, "special_busy", "issue_busy", "load_store_busy", "barrier_unit_busy")
    busiest = active * max(kernel[unit] or 0 for unit in units)
    return replace(kernel, metrics={"sm_busy": busiest, **kernel.metrics})


def stalled(kernel):
    """Derived: the kernel at twice the time and the same counts, with the rest spent waiting for memory."""
    metrics = dict(kernel.metrics)
    for key in metrics:
        if key in ("duration", "elapsed_cycles", "active_cycles", "warp_cycles_per_instruction"):
            metrics[key] *= 2
        elif key.endswith(("_busy", "_per_cycle", "_rate")) and not key.endswith("hit_rate"):
            metrics[key] /= 2
    metrics["stall_long_scoreboard"] += kernel.metrics["warp_cycles_per_instruction"]
    return replace(kernel, metrics=metrics, duration_ns=2 * kernel.duration_ns)


@cache
def stalled_pairs():
    """Each single change that has a leading cause, with that cause and its share of the doubled time."""
    found = []
    for pair in labelled():
        if pair.source in ("pairs", "field", "corpus") and (cause := leading(pair.inferred())):
            effects = infer(list(map(stalled, pair.before)), pair.after).effects
            doubled = next((effect.factor for effect in effects if effect.cause == cause.cause), 1)
            found.append((pair, cause.cause, math.log2(doubled / cause.factor)))
    return found


@cache
def _taught():
    pairs = (*labelled(), *map(_of_the_corpus, corpus.edges()))
    return [pair for pair in pairs if pair.causes[0] in DECIDED_BY and pair.speedup > CLEAR_GAIN]


def examples_of_changes():
    return [Example(pair.kernel, Cause(pair.causes[0]), pair.signs) for pair in _taught()]


def examples_of_kernels():
    """Each slower version with its fix, and then the faster ones that no fix is known for."""
    slow = [
        Example(pair.kernel, Cause(pair.causes[0]), {**pair.traits[0], GAIN: pair.signs["time"]})
        for pair in _taught()
    ]
    known = {str(pair.traits[0]) for pair in _taught()}
    fast = {str(pair.traits[1]): Example(pair.kernel, None, pair.traits[1]) for pair in _taught()}
    return slow + [example for traits, example in fast.items() if traits not in known]


EXAMPLES = {CHANGES_FILE: examples_of_changes, KERNELS_FILE: examples_of_kernels}


@cache
def left_out(page):
    """The corpus's pairs, each judged with no example of its own kernel. Never the frozen third."""
    known = {file: examples_in(file) for file in EXAMPLES}
    pairs = [replace(pair) for pair in corpus.pairs(False, page)]
    names = sorted({pair.kernel for pair in pairs})
    for fold in (names[first::FOLDS] for first in range(FOLDS)):
        models = {file: Model([each for each in known[file] if each.kernel not in fold]) for file in known}
        with ExitStack() as patches:
            for module in (guess, telling, fixes):
                patches.enter_context(patch.object(module, "fitted", models.get))
            for pair in (pair for pair in pairs if pair.kernel in fold):
                _ = pair.comparison, pair.advice  # which it keeps
    return pairs
