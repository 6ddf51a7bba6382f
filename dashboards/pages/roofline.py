"""Roofline: one run or several under their roofs. Of a suite, one family and problem at a time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from dashboards.library import Compared
from dashboards.page import Choice, Controls, Page, Selection
from dashboards.pages.absent import without_kernels
from dashboards.pages.choices import chosen_family, other_runs, rank_menu
from gpuprof.analysis.changes.outcome import Comparison
from gpuprof.analysis.resources.ceilings import resource_label
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.errors import GpuprofError
from gpuprof.report.blocks import Block, Missing, Paragraph
from gpuprof.report.sections import roofline
from gpuprof.report.sections.common import PROFILE_COMMAND, Links
from gpuprof.report.sections.operator_roofline import operator_answer, operator_charts, operator_tables
from gpuprof.report.sections.ranks import in_detail
from gpuprof.report.sections.roofline import PlottedRun


@dataclass(frozen=True)
class _Shown:
    menus: list[Choice]
    runs: list[PlottedRun]
    family: FamilyAnalysis | None


def chart(selection: Selection) -> Iterator[Block | Controls]:
    shown = _shown(selection)
    runs, menus, level = shown.runs, shown.menus, None
    if levels := {name: resource_label(name) for name in roofline.levels_in(runs)}:
        level, _ = selection.pick("level", levels)
        menus = [*menus, Choice("level", "Memory level", levels, level)]
    yield Controls(menus)
    yield from roofline.roofline_answer(runs[0], shown.family) or operator_answer(runs[0])
    versions = []
    arrows = roofline.family_arrows(selection.analysis, shown.family) if shown.family else []
    for before, after, comparison in _comparisons(selection, runs):
        arrows += roofline.comparison_arrows(before, after, comparison)
        if comparison.unrelated:
            yield Paragraph(
                f"No arrows lead from {before.name} to {after.name}. {comparison.unrelated}", "note"
            )
        else:
            versions.append((before, after))
    counted, shaped = roofline.roofline_charts(runs, arrows, level), operator_charts(runs, versions)
    yield from (counted + shaped if runs[0].is_counted else shaped + counted) or [_no_roofline(runs)]


def tables(selection: Selection) -> list[Block]:
    runs = _shown(selection).runs
    kernels, roofs = roofline.roofline_tables(runs)
    return [kernels, *operator_tables(runs), roofs]


def _shown(selection: Selection) -> _Shown:
    menus, others = other_runs(selection)
    found = None
    if selection.analysis.run.is_suite:
        family, found = chosen_family(selection)
        menus.insert(0, family)
    analyses = {name: selection.analysis_named(name) for name in (selection.run_name, *others)}
    runs = [
        PlottedRun.of(*in_detail(analysis, _links(selection, name)), found if analysis.run.is_suite else None)
        for name, analysis in analyses.items()
    ]
    if step := runs[0].analysis.step:
        menus[:0] = rank_menu(selection, step.timeline.rank)
    if precisions := {name: resource_label(name) for name in roofline.precisions_in(runs)}:
        key, _ = selection.pick("precision", options := {"all": "All", **precisions})
        menus.append(Choice("precision", "Precision", options, key))
        if key in precisions:
            runs = [run.only(key) for run in runs]
    return _Shown(menus, runs, found)


def _links(selection: Selection, name: str) -> Links:
    """Opening a kernel of another run makes that the open one, with this one laid over it."""
    others = [each for each in (selection.run_name, *selection.all("with")) if each != name]
    return Links(name, {**selection.links.kept, "with": others})


def _comparisons(
    selection: Selection, runs: list[PlottedRun]
) -> Iterator[tuple[PlottedRun, PlottedRun, Comparison]]:
    for before, after in pairwise(runs):
        if before.analysis.run.is_suite == after.analysis.run.is_suite:
            with suppress(GpuprofError):  # runs with nothing in common can still share a chart
                sides = Compared(before.analysis), Compared(after.analysis)
                yield before, after, selection.library.comparison(*sides)


def _no_roofline(runs: list[PlottedRun]) -> Missing:
    title = "No kernel can be placed under a roof"
    if not (rooflines := [entry.roofline for run in runs for entry in run.entries]):
        reason = "None of its kernels was traced or profiled on its own. This profiles any:"
        return Missing("There is no kernel to place", reason, PROFILE_COMMAND)
    counted = [usage for found in rooflines for usage in (*found.compute, *found.memory)]
    operators = [part for run in runs for part in run.analysis.breakdown.operators]
    bare = dict.fromkeys(usage.resource for usage in counted if usage.per_second and not usage.ceiling)
    bare |= dict.fromkeys("dram" for part in operators if part.bytes and "dram" not in part.ceilings)
    if bare:
        resources = ", ".join(map(resource_label, bare))
        reason = (
            f"The file has the kernels' work, but no ceiling is known for {resources}. "
            "Start the dashboard with the card's name, or with a rate:"
        )
        commands = (
            f"gpuprof dashboard --ceiling {given}" for given in ("gpu=NAME", f"{next(iter(bare))}=RATE")
        )
        return Missing(title, reason, "\n".join(commands))
    if operators and not counted and not any(part.shapes for part in operators):
        reason = (
            "Operators' shapes would place them, and this trace has none. Give torch.profiler "
            "record_shapes=True, or use one of these. The second also counts each kernel's work:"
        )
        return Missing(title, reason, f"gpuprof trace -- YOUR_PROGRAM\n{PROFILE_COMMAND}")
    if not counted:
        reason = "It takes a kernel's FLOPs or its bytes, and this run counted neither. This collects both:"
    elif any(usage.per_second for usage in counted):
        reason = (
            "It takes a kernel's bytes at this level of memory, which were not counted. This collects them:"
        )
    else:
        reason = "The file has the kernels' work, but not their durations. This collects both:"
    return Missing(title, reason, PROFILE_COMMAND)


PAGE = Page("roofline", "Roofline", [chart, tables], instead=without_kernels)
