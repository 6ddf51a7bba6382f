"""What gpuprof infers about the decoder layer, told nothing, beside what its switches measured."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

import gpuprof
from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.selection import with_counter_rows
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.causes import label
from gpuprof.model import Run
from gpuprof.report.blocks import Block, Paragraph
from gpuprof.report.tables import Column, table
from tests.recordings import DATA

Factors = Mapping[str, float]
UNEXPLAINED = "unexplained"


class Agreement(NamedTuple):
    problem: str
    measured: Factors
    from_traces: Factors
    with_counters: Factors


def agreements(families: tuple[FamilyAnalysis, ...]) -> Iterator[Agreement]:
    for found in (found for found in families if found.name == "decoder_layer"):
        runs = [gpuprof.load(DATA / f"suites/layer/{found.problem.name}-{end}") for end in ("first", "last")]
        traces = [with_counter_rows(run, run.launches.where("timer", "trace")) for run in runs]
        yield Agreement(found.problem.name, measured(found), inferred(*traces), inferred(*runs))


def measured(found: FamilyAnalysis) -> Factors:
    last = max(found.variants, key=lambda variant: len(variant.result.optimizations))
    by_cause: dict[str, float] = defaultdict(lambda: 1.0)
    for factor in found.factors_to(last.name):
        by_cause[found.family.causes.get(factor.name, factor.name)] *= factor.speedup.value
    return dict(by_cause)


def inferred(first: Run, last: Run) -> Factors:
    comparison = gpuprof.compare(first, last).to_dict()
    named = {cause["cause"]: cause["factor"] for cause in comparison["causes"]}
    return {**named, UNEXPLAINED: comparison["speedup"] / math.prod(named.values())}


def shares(truth: Factors, found: Factors) -> tuple[float, float]:
    """Of the inferred log speedup: what went to the right causes, and what was left unexplained."""
    right = sum(np.clip(math.log(found.get(c, 1)), 0, max(math.log(truth[c]), 0)) for c in truth)
    whole = math.log(math.prod(found.values()))
    return right / whole, math.log(found[UNEXPLAINED]) / whole


def layer_agreement(families: tuple[FamilyAnalysis, ...]) -> Iterator[Block]:
    every = list(agreements(families))
    yield Paragraph(
        "The decoder layer's first and last variants were traced as two programs, and compared with nothing "
        "declared. Hopper's kernels count as tensor cores, and the FP8 cache as precision."
    )
    rows = [
        (one, cause)
        for one in every
        for cause in sorted({**one.measured, **one.with_counters, **one.from_traces}, key=UNEXPLAINED.__eq__)
    ]
    yield table(
        rows,
        Column("Problem", lambda row: row[0].problem),
        Column("Cause", lambda row: label(row[1])),
        Column("Measured", lambda row: row[0].measured.get(row[1]), Unit.FACTOR),
        Column("From traces", lambda row: row[0].from_traces.get(row[1]), Unit.FACTOR),
        Column("With counters", lambda row: row[0].with_counters.get(row[1]), Unit.FACTOR),
    )
    told = (
        f"the {one.problem} {how} has {{}} on the right cause and {{}} unexplained".format(
            *map(units.percent, shares(one.measured, found))
        )
        for one in every
        for how, found in (("from traces", one.from_traces), ("with counters", one.with_counters))
    )
    yield Paragraph(
        f"Of the log speedup, {'; '.join(told)}. The rest goes to a wrong cause. A trace does not show what "
        "changed inside a kernel of your own, so gpuprof leaves that unexplained and asks for counters. The "
        "rule that keeps fusion from taking a replaced kernel's gain was made with the prompt in view, and "
        "that for a full launch queue with the decode step."
    )
