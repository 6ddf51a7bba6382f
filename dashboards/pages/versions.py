"""Attribution for a program: the runs that it can be compared with, and the causes against one of them."""

import shlex
from collections.abc import Iterator, Sequence

from dashboards.library import Compared
from dashboards.page import Choice, Controls, Selection
from dashboards.pages.compare import run_on
from gpuprof.analysis.changes.kinship import Kinship, closest_first
from gpuprof.analysis.changes.ladder import compare_ladder
from gpuprof.analysis.changes.outcome import Comparison
from gpuprof.analysis.changes.versions import versions_in
from gpuprof.report.blocks import Block, Missing, Paragraph, Section
from gpuprof.report.clipping import clipped_apart
from gpuprof.report.sections.common import cut_note, link
from gpuprof.report.sections.comparison import comparison_answer, comparison_report
from gpuprof.report.sections.ranks import next_steps
from gpuprof.report.tables import Column, TableBlock

_MOST_RANKED = 40  # each is read once
_MOST_LISTED = 6
_NONE = "(none)"  # no stored run has brackets in its name
_ROLES = {"after": "After", "before": "Before"}
_ONE_BENCHMARK = Missing(
    "It takes two benchmarks to show a change",
    "Change the server, send it the same load, and drop that result on Compare. To learn why it changed, "
    "read each result together with a trace of the server:",
    "gpuprof ingest BENCHMARK TRACE",
)


def program_attribution(selection: Selection) -> Iterator[Block | Controls]:
    others = _others(selection)
    versions = versions_in(selection.analysis.run)
    is_whole = selection.run_name in selection.run_names  # one rank is no version of a job
    likeliest = next((found.other for found in others if found.is_close and is_whole and not versions), _NONE)
    names = clipped_apart(found.other for found in others)
    names |= {name: name for name in selection.all("against") if name != selection.run_name} | names
    alone = {_NONE: "The versions in this run" if versions else "No run"}
    partner, role = _on_compare(selection)
    other, _ = selection.pick("against", options := names | alone, partner if partner in names else likeliest)
    menus = [Choice("against", "Compare with", options, other, ["role"])] * bool(names)
    if other == _NONE:
        yield from [Controls(menus)] * bool(menus)
        yield from [comparison_report(compare_ladder(versions))] if versions else _unpaired(selection, others)
        return
    is_later = selection.library.is_later(selection.run_name, other)
    role, _ = selection.pick("role", _ROLES, role if other == partner else "after" if is_later else "before")
    yield Controls([*menus, Choice("role", "This run is", _ROLES, role)])
    before, after = (other, selection.run_name)[:: 1 if role == "after" else -1]
    comparison = selection.library.comparison(
        *(Compared(selection.analysis_named(n)) for n in (before, after))
    )
    if comparison.unrelated and other != selection.get("against"):
        yield Paragraph(f"Nothing is attributed from {before} to {after}. {comparison.unrelated}", "warning")
        yield from _unpaired(selection, others)
        return
    yield from _causes(selection, comparison, next((found for found in others if found.other == other), None))
    yield _candidates(selection, others, folded=True) if len(others) > 1 else None


def _causes(selection: Selection, comparison: Comparison, kinship: Kinship | None) -> Iterator[Block]:
    before, after = comparison.before.name, comparison.after.name
    yield Paragraph(f"From {before} to {after}." + (f" {kinship.reason}." if kinship else ""))
    yield from comparison_answer(comparison)
    whole = {"before": before, "after": after, "before_part": None, "after_part": None}
    if comparison.before.has_launches and comparison.after.has_launches:
        yield link(
            "See what changed, part by part and kernel by kernel", selection.links.to("compare", **whole)
        )


def _unpaired(selection: Selection, others: Sequence[Kinship]) -> Iterator[Block]:
    run = selection.analysis.run
    if not run.has_launches:
        yield from (_candidates(selection, others, folded=False), _ONE_BENCHMARK)
        return
    record = f"gpuprof {'trace' if run.is_traced and not run.counters.columns else 'profile'}"
    commands = [
        f"{record} --name AFTER -- YOUR_PROGRAM",
        shlex.join(["gpuprof", "compare", run.name, "AFTER"]),
        "gpuprof ablate --switch NAME=ARGS -- YOUR_PROGRAM",
    ]
    yield _candidates(selection, others, folded=False)
    yield Missing(
        "It takes two runs to attribute a speedup",
        f"{'Choose one above. Or change' if others else 'Change'} the program and record it again, or drop "
        "a later file on Compare. The last command measures several switches, each on its own.",
        "\n".join(commands),
    )
    yield from next_steps(selection.analysis, selection.links)


def _candidates(selection: Selection, others: Sequence[Kinship], *, folded: bool) -> Section:
    columns = [
        Column("Run", lambda found: found.other, clips=True),
        Column("In common", lambda found: found.reason),
        Column("Recorded", lambda found: "in the same way" if found.recorded_alike else "in another way"),
    ]
    rows = TableBlock(
        others[:_MOST_LISTED], columns, lambda f: selection.links.to("attribution", against=f.other)
    )
    rest = f"The menu has the latest {_MOST_RANKED} runs, and Compare takes any."
    more = cut_note(_MOST_LISTED, len(others), "likeliest", rest)
    return Section("Runs to compare with, the likeliest first", [], [rows, more], folded)


def _others(selection: Selection) -> list[Kinship]:
    """A suite is no version of a program."""
    listed, _ = selection.library.parts_of(selection.run_name)
    names = [name for name in selection.run_names if name != listed][:_MOST_RANKED]
    own, *others = map(selection.outline_named, (selection.run_name, *names))
    return closest_first(own, list(filter(None, others))) if own else []


def _on_compare(selection: Selection) -> tuple[str | None, str]:
    """The run that the Compare page has against this one, and this one's side there."""
    before, after = (run_on(selection, side) for side in ("before", "after"))
    if before == after or selection.run_name not in (before, after):
        return None, "after"
    return (before, "after") if selection.run_name == after else (after, "before")
