"""The tables of docs/accuracy.md."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import gpuprof
from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.report.blocks import Block, Paragraph
from gpuprof.report.tables import Column, TableBlock, table
from tests import corpus
from tests.benchmarks.known_changes import leads
from tests.changes import FIXES, PAIRS, advice_score, names_in
from tests.data.changes.cases import SETS
from tests.labelled import FIELD, field_pair, left_out, stalled_pairs
from tests.programs import NO_FIX, Pair, pairs_in
from tests.recordings import DATA, recording

PAGE_NAMES = {"raw": "Raw page", "details": "Details page", "default": "Default sections"}


class Score(NamedTuple):
    recordings: str
    right: str
    advised_first: str
    error: float


def fit_by_set() -> Iterator[Block]:
    sets = {name: pairs_in(DATA / name) for name in ("programs", "program_pairs")}
    programs = [pair for pairs in sets.values() for pair in pairs]
    yield table(
        [
            *map(of_programs, sets, sets.values()),
            *map(of_kernels, ("pairs", *SETS)),
            of_the_field(),
            of_the_corpus(),
        ],
        Column("Tuned on", lambda score: score.recordings),
        Column("Leading cause right", lambda score: score.right),
        Column("The fix advised first", lambda score: score.advised_first),
        Column("Median error of its gain", lambda score: score.error, Unit.FACTOR),
    )
    yield splits_when_tuned_on()
    yield partial_pages_when_left_out()
    errors = [
        off_by(report["step"]["untraced_ns"] / (1000 * measured_us))
        for pair in programs
        for report, measured_us in zip(pair.reports, pair.step_us, strict=True)
    ]
    median, worst = units.factor(statistics.median(errors)), units.factor(max(errors))
    yield Paragraph(
        f"The programs' untraced step is estimated within a median {median}, and at worst {worst}."
    )


def splits_when_tuned_on() -> Paragraph:
    cubes, chains = corpus.cubes(False), corpus.chains()
    faces = [face for cube in cubes for face in cube.faces]
    of_cubes, of_faces, of_chains = (units.percent(corpus.mean_misplaced(x)) for x in (cubes, faces, chains))
    absorbed = counted([share > 0.5 for _, _, share in stalled_pairs()])
    return Paragraph(
        f"Of the log speedup, inference misplaces {of_cubes} in {len(cubes)} cubes of three changes, "
        f"{of_faces} in their {len(faces)} faces of two, and {of_chains} in {len(chains)} other "
        "spans of two. With the slow kernel's time doubled by memory stalls alone, the leading cause takes "
        f"most of the added time in {absorbed} pairs."
    )


def partial_pages_when_left_out() -> Paragraph:
    details, default = (
        f"right in {counted([p.verdict == 'right' for p in pairs])} and wrong in "
        f"{sum(p.verdict == 'wrong' for p in pairs)}"
        for pairs in map(left_out, ("details", "default"))
    )
    first = counted([pair.place_of_the_fix == 1 for pair in left_out("raw") if pair.has_a_fix])
    return Paragraph(
        f"With their own kernels left out of the examples, details pages are {details}, "
        f"and default sections are {default}. On raw pages, the fix is then advised first in {first}."
    )


def of_programs(label: str, pairs: list[Pair]) -> Score:
    fixes = [pair for pair in pairs if pair.has_a_fix]
    right, first = [pair.is_right for pair in pairs], [pair.is_advised_first for pair in fixes]
    error = statistics.median(pair.error_of_the_gain for pair in fixes)
    return Score(label, counted(right), counted(first), error)


def of_kernels(label: str) -> Score:
    fixes = [name for name in names_in(label) if name in FIXES]
    first, _, error = advice_score(fixes)
    right = counted([leads(name) for name in names_in(label) if name in PAIRS])
    return Score(f"changes/{label}" if label in SETS else label, right, f"{first} of {len(fixes)}", error)


def of_the_field() -> Score:
    """A case may accept several causes, or none where nothing changed."""
    right, first, errors = [], [], []
    for pair, case in ((field_pair(case), case) for case in FIELD):
        effects = pair.inferred().effects
        right.append(effects[0].cause in pair.causes if effects else not pair.causes)
        if pair.causes and pair.causes[0] not in NO_FIX:
            advice = gpuprof.analyze(recording(f"field/{case}_before.raw.csv")).to_dict()["advice"]
            gains = (entry["predicted_speedup"] for entry in advice if entry["cause"] in pair.causes)
            first.append(any(entry["cause"] in pair.causes for entry in advice[:1]))
            errors.append(off_by(next(gains, 1) / pair.speedup))
    return Score("field", counted(right), counted(first), statistics.median(errors))


def of_the_corpus() -> Score:
    pairs = corpus.pairs(False)
    fixes = [pair for pair in pairs if pair.has_a_fix]
    right, first = [p.verdict == "right" for p in pairs], [p.place_of_the_fix == 1 for p in fixes]
    return Score("kernel_pairs, not frozen", counted(right), counted(first), corpus.median_error(fixes))


def frozen_causes() -> TableBlock:
    def given(verdict: str) -> Column:
        return Column(
            verdict.capitalize(), lambda page: sum(p.verdict == verdict for p in corpus.pairs(True, page))
        )

    def right_when(confidence: str) -> Column:
        def share(page: str) -> str:
            named = (pair for pair in corpus.pairs(True, page) if pair.leading)
            return counted(
                [pair.verdict == "right" for pair in named if pair.leading["confidence"] == confidence]
            )

        return Column(f"Right when {confidence}", share)

    return table(
        corpus.PAGES,
        Column("Page", PAGE_NAMES.get),
        *map(given, ("right", "wrong", "open")),
        *map(right_when, ("high", "medium", "low")),
    )


def frozen_advice() -> Iterator[Block]:
    fixes = {page: [pair for pair in corpus.pairs(True, page) if pair.has_a_fix] for page in corpus.PAGES}
    yield table(
        corpus.PAGES,
        Column("Page", PAGE_NAMES.get),
        Column("The fix advised first", lambda page: counted([p.place_of_the_fix == 1 for p in fixes[page]])),
        Column("In the top three", lambda page: sum(p.place_of_the_fix <= 3 for p in fixes[page])),
        Column("Median error of its gain", lambda page: corpus.median_error(fixes[page]), Unit.FACTOR),
        Column(
            "Gain in the predicted range",
            lambda page: counted([p.is_in_the_predicted_range for p in fixes[page] if p.fix]),
        ),
    )
    shares = [cube.misplaced for cube in corpus.cubes(True)]
    yield Paragraph(
        f"In {len(shares)} kernels with three changes at once, inference gives a mean "
        f"{units.percent(statistics.fmean(shares))} of the log speedup to another cause than ablation "
        f"does, and at worst {units.percent(max(shares))}."
    )


def frozen_headline() -> Paragraph:
    pairs = corpus.pairs(True)
    right, first = (
        (p.verdict == "right" for p in pairs),
        (p.place_of_the_fix == 1 for p in pairs if p.has_a_fix),
    )
    figures = f"{counted([*right])} and {counted([*first])}"
    return Paragraph(f"For single kernels with every counter, those figures are {figures}.")


def counted(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}" if outcomes else ""


def off_by(ratio: float) -> float:
    return math.exp(abs(math.log(ratio)))
