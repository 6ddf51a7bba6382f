"""Every rank of a job, for a page: as a heat map with its stragglers, and as a table."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.ranks.grid import Measure, RankGrid
from gpuprof.analysis.ranks.job import Job
from gpuprof.analysis.ranks.members import Member, named
from gpuprof.analysis.ranks.parts import numbered, rank_name
from gpuprof.analysis.ranks.stragglers import Straggler
from gpuprof.analysis.ranks.wording import by_cause, cause_of
from gpuprof.report.blocks import Block, Chart, Paragraph, Section
from gpuprof.report.clipping import clipped, clipped_apart
from gpuprof.report.figures.ranks import MANY, Flag, RankCell, RankColumn, rank_figure
from gpuprof.report.figures.theme import Figure
from gpuprof.report.sections.common import NO_LINKS, Links, badges_of
from gpuprof.report.tables import Column, TableBlock

_LONGEST_FLAG = 80
_MISSING, _CUT_OFF = "no readable trace", "a part of the trace is missing, so not judged"
_LATE = "late, but not steadily"
_ZOOM = " Drag to zoom in, and double-click above the cells to zoom out."
_KEY = (
    "Own work is a step without its exposed communication, or the host's time if that is longer: a host runs "
    "ahead while its GPU waits. Below it are the parts of the mean step. Orange is more time than on the "
    "typical rank that does the same work, and blue less, as a share of that rank's own work. Steps are "
    "lined up from the last, so a rank with more warm-up has blanks."
)


def rank_map(job: Job, links: Links) -> Iterator[Block]:
    grid, badges = RankGrid(job), badges_of(job.run)
    measures = [*grid.own_work, *grid.parts]
    names = clipped_apart((member.label.removeprefix("rank ") for member in job.members), 24)

    def column(each: Member | range) -> RankColumn:
        if isinstance(each, range):
            gap = numbered(each)
            return RankColumn(gap.split()[1], [RankCell(None, "", [gap, _MISSING])] * len(measures), None)
        cells = [_cell(grid, measure, each) for measure in measures]
        return RankColumn(names[each.label.removeprefix("rank ")], cells, _opening(job, each, links))

    def draw() -> Figure:
        rows = [measure.label for measure in measures]
        title = "GPU" if job.members[0].rank is None else "Rank"
        return rank_figure(rows, list(map(column, grid.columns)), list(_flags(grid)), title)

    hint = " Click a rank to open it." * bool(links.run) + _ZOOM * (len(grid.columns) > MANY)
    yield Section("Rank by rank", [*badges, "inferred"], [Chart(draw), Paragraph(_KEY + hint, "note")])
    yield Section("Every rank", badges, [_table(grid, links)], folded=True)


def rank_links(job: Job, member: Member, links: Links) -> Links:
    """To its own pages. There are none unless its rank selects just that GPU's trace."""
    is_alone = member.label == f"rank {member.rank}" and all(m.rank != member.rank for m in job.repeated)
    return replace(links, run=rank_name(links.run, member.rank or 0)) if links.run and is_alone else NO_LINKS


def _opening(job: Job, member: Member, links: Links) -> str | None:
    return rank_links(job, member, links).to("") or links.to("launches", gpu=member.label)


def straggler_link(job: Job, straggler: Straggler, links: Links) -> str | None:
    """To the comparison that its cause comes from."""
    usual, slow = (rank_links(job, member, links).run for member in (straggler.typical, straggler.member))
    if not (usual and slow):
        return _opening(job, straggler.member, links)
    return links.to("compare", before=usual, after=slow, before_part=None, after_part=None)


def _cell(grid: RankGrid, measure: Measure, member: Member) -> RankCell:
    if not (typical := grid.typical.get(member)):
        return RankCell(None, "", [member.label, _CUT_OFF])
    own, usual = (units.duration(measure.of(each)) for each in (member, typical))
    details = [f"{member.label}, {measure.label}: {own}", f"Typical {typical.label}: {usual}"]
    return RankCell(grid.excess(measure, member), own, details)


def _flags(grid: RankGrid) -> Iterator[Flag]:
    job, places = grid.job, {each: place for place, each in enumerate(grid.columns)}
    for alike in by_cause(job.stragglers):
        members = [straggler.member for straggler in alike]
        label = clipped(f"{named(members)}: {_standing(alike[0])}", _LONGEST_FLAG)
        yield Flag(label, "holds up" if alike[0].holds_up else "slow", [places[each] for each in members])
    if late := job.late_once:
        yield Flag(f"{named(late)}: {_LATE}", "slow", [places[each] for each in late])
    if cut := [member for member in job.members if not member.is_whole]:
        yield Flag(f"{named(cut)}: {_CUT_OFF}", "cut off", [places[each] for each in cut])
    if gaps := [place for each, place in places.items() if isinstance(each, range)]:
        yield Flag(f"{numbered(job.missing)}: {_MISSING}", "missing", gaps)


def _standing(straggler: Straggler) -> str:
    effect = "holds the others up" if straggler.holds_up else "not seen to hold the job up"
    return f"{cause_of(straggler)} ({effect})"


def _table(grid: RankGrid, links: Links) -> TableBlock:
    job = grid.job
    remarks = dict.fromkeys((group.typical for group in job.groups), "typical")
    remarks |= dict.fromkeys(job.late_once, _LATE)
    remarks |= {straggler.member: _standing(straggler) for straggler in job.stragglers}
    remarks |= {member: _CUT_OFF for member in job.members if not member.is_whole}

    def time(title: str, read: Callable[[Member], float]) -> Column:
        return Column(title, lambda member: read(member) if member.is_whole else None, Unit.NANOSECONDS)

    columns = [
        Column("Rank", lambda member: member.label),
        time("Step", lambda member: member.per_step.wall_ns),
        time("Own work", lambda member: member.own_ns),
        time("Kernels", lambda member: member.kernels_ns),
        time("Transfer", lambda member: job.communication[member].transfer_ns),
        time("Waiting", lambda member: job.communication[member].waiting_ns),
        Column("Remark", remarks.get),
    ]
    return TableBlock(job.members, columns, lambda member: _opening(job, member, links))
