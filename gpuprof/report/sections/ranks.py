"""A job's report: which rank holds the others up, and why. It is no longer for more ranks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.ranks.groups import Group
from gpuprof.analysis.ranks.job import Job
from gpuprof.analysis.ranks.members import named
from gpuprof.analysis.ranks.stragglers import Straggler
from gpuprof.analysis.ranks.wording import (
    by_cause,
    cause_of,
    caveats,
    gain_without,
    lateness,
    loss_of,
    summary,
)
from gpuprof.report.blocks import Block, Bullet, Bullets, Chapter, Detail, Paragraph, Section
from gpuprof.report.sections import program
from gpuprof.report.sections.advice import run_advice
from gpuprof.report.sections.common import Links, badges_of
from gpuprof.report.sections.rank_map import rank_links, rank_map, straggler_link
from gpuprof.report.tables import Cell, Column, table

_WAITS = "Mend the stragglers first: this rank's time in collectives includes its waiting for them."
_MOST_ROWS = 8
_MOST_CAUSES = 2
_LOWER_BOUND = "Where not all of a collective's ranks were matched, its transfer may be shorter."


def answer(analysis: Analysis, links: Links) -> Iterator[Block]:
    """Then that of any program: for all of a few ranks, and else for a typical one."""
    if job := analysis.ranks:
        badges = badges_of(job.run)
        yield Paragraph(summary(job), "answer")
        yield from (Paragraph(caveat, "note") for caveat in caveats(job))
        yield Detail(lambda: rank_map(job, links))
        yield _stragglers(job, links)
        yield Section("Ranks that do the same work", badges, list(_groups(job)))
        yield Section("Collectives", badges, list(_collectives(job)))
    typical, own = in_detail(analysis, links)
    if typical is not analysis:
        waits = [Paragraph(_WAITS, "note")] if job and job.stragglers else []
        yield Chapter(f"A typical rank: {typical.run.name}", [*waits, *program.answer(typical, own)])
    else:
        yield from program.answer(analysis, links)


def evidence(analysis: Analysis) -> Iterator[Block]:
    typical = analysis.typical_rank
    for block in program.evidence(typical or analysis):
        if typical and isinstance(block, Chapter):
            yield replace(block, title=f"{block.title}: {typical.run.name}")
        else:
            yield block


def in_detail(analysis: Analysis, links: Links) -> tuple[Analysis, Links]:
    """The typical rank of a job with too many to list. Any other run stands for itself."""
    if (job := analysis.ranks) and analysis.typical_rank:
        return analysis.typical_rank, rank_links(job, job.slowest_group.typical, links)
    return analysis, links


def next_steps(analysis: Analysis, links: Links) -> Iterator[Block]:
    """Those of the report's answer."""
    yield _stragglers(analysis.ranks, links) if analysis.ranks else None
    yield run_advice(*in_detail(analysis, links))


def in_its_job(job: Job, rank: int, links: Links) -> Section:
    """For a rank's own page, where its waiting looks like any other communication. `links` are the job's."""
    own = (straggler for straggler in job.stragglers if straggler.member.rank == rank)
    bullets = [_bullet(job, [straggler], links, with_gain=False) for straggler in own]
    return Section("Beside the other ranks", ["inferred"], [Bullets(bullets)])


def _stragglers(job: Job, links: Links) -> Section:
    bullets = [_bullet(job, alike, links) for alike in by_cause(job.stragglers)[:_MOST_ROWS]]
    return Section("Stragglers", ["inferred"], [Bullets(bullets)])


def _bullet(job: Job, alike: Sequence[Straggler], links: Links, *, with_gain: bool = True) -> Bullet:
    worst = alike[0]
    causes = [
        f"From {worst.typical.label} to {worst.member.label}, {loss_of(effect)} "
        f"({effect.confidence} confidence): {effect.evidence}"
        for effect in (worst.causes or ())[:_MOST_CAUSES]
    ]
    gain = [gain_without(job, alike)] if with_gain and worst.holds_up and worst is job.stragglers[0] else []
    who = named([straggler.member for straggler in alike])
    title = f"{who[:1].upper()}{who[1:]}: {cause_of(worst)}"
    return Bullet(title, [lateness(job, worst), *causes, *gain], straggler_link(job, worst, links))


def _groups(job: Job) -> Iterator[Block]:
    def in_collectives(title: str, name: str) -> Column:
        def mean(group: Group) -> float | None:
            return fmean(getattr(job.communication[member], name) for member in group.members) or None

        return Column(title, mean, Unit.NANOSECONDS)

    slowest = sorted(job.groups, key=lambda group: -group.typical.own_ns)[:_MOST_ROWS]
    yield table(
        (group for group in job.groups if group in slowest),
        Column("Group", lambda group: group.name),
        Column("Typical", lambda group: group.typical.label),
        Column("Step", lambda group: group.typical.per_step.wall_ns, Unit.NANOSECONDS),
        Column("Own work", lambda group: group.typical.own_ns, Unit.NANOSECONDS),
        Column(
            "Slowest's", lambda group: max((m.own_ns for m in group.judged), default=None), Unit.NANOSECONDS
        ),
        in_collectives("Transfer", "transfer_ns"),
        in_collectives("Waiting", "waiting_ns"),
        in_collectives("Not matched", "unmatched_ns"),
    )
    yield _rest(len(job.groups), "quicker groups")


def _collectives(job: Job) -> Iterator[Block]:
    def bounded(value: float | None, unit: Unit, is_exact: bool, remark: str) -> Cell:
        return Cell(value, unit) if is_exact or not value else Cell(value, unit, None, remark, _LOWER_BOUND)

    yield table(
        job.collectives[:_MOST_ROWS],
        Column("Operation", lambda found: found.operation),
        Column("Ranks", lambda found: found.group_size, Unit.WHOLE),
        Column("Size", lambda found: found.bytes, Unit.BYTES),
        Column("Calls a step", lambda found: round(found.per_step, 2), Unit.EXACT),
        Column("Mean call", lambda found: found.duration_ns, Unit.NANOSECONDS),
        Column("Matched", lambda found: found.matched_calls / found.calls, Unit.SHARE),
        Column("Transfer", lambda c: bounded(c.transfer_ns, Unit.NANOSECONDS, c.is_exact, "or less")),
        Column("Waiting", lambda found: found.waiting_ns, Unit.NANOSECONDS),
        Column(
            "Bus bandwidth",
            lambda c: bounded(c.bus_bytes_per_second, Unit.BYTES_PER_SECOND, c.is_exact, "or more"),
        ),
    )
    yield _rest(len(job.collectives), "with less time")


def _rest(count: int, what: str) -> Paragraph | None:
    text = f"--format json lists {count - _MOST_ROWS:,} more {what}."
    return Paragraph(text, "note") if count > _MOST_ROWS else None
