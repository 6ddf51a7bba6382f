"""A traced program's step: how long it takes, what sets its pace, and why its GPU stands idle."""

from collections.abc import Iterator
from typing import NamedTuple

from gpuprof import units
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.gaps import Gaps
from gpuprof.analysis.programs.breakdown import NO_MODULE
from gpuprof.analysis.programs.idle import idle_by_cause
from gpuprof.analysis.programs.phases import Stall, generation_of, stalls_of
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.traces.spans import LABELS, WAITS, Activity
from gpuprof.libraries.kernels import Category
from gpuprof.report.blocks import Block, Paragraph
from gpuprof.report.clipping import clipped
from gpuprof.report.figures.colors import IDLE
from gpuprof.report.tables import Column, TableBlock, table

_OTHER_IDLE = {
    LABELS[Activity.DEPENDENCY_WAIT]: "with work that is queued but held",
    LABELS[Activity.UNKNOWN_GAP]: "for a reason that is not recorded",
}
_GAPS = (Activity.LAUNCH_GAP, Activity.UNKNOWN_GAP, *WAITS)
_REPLACED = (Activity.LAUNCH_GAP, Activity.SYNCHRONIZATION_WAIT, Activity.HOST_WAIT)
_WORTH_SAYING = 1.05
_MAIN_MODULE = 0.1
_OFTEN_IDLE = 0.2
_LEAST_SHARE, _WORTH_NAMING = 0.0005, 0.005
_MOST_STALLS = 3


class _Row(NamedTuple):
    name: str
    time_ns: float
    site: str | None = None


def step_headline(step: Step) -> str:
    timeline, split = step.timeline, step.timeline.per_step
    subject = (
        "The program" if timeline.step_source == "none" else "A decode step" if _decodes(step) else "A step"
    )
    text = f"{subject} takes {units.duration(split.wall_ns)}"
    text += " on average" * bool(stalls_of(step))
    if step.is_slowed_by_tracing:
        text += f" as traced, and about {units.duration(step.untraced_ns)} without the tracer"
    sentences = [f"{text}."]
    if (idle := split.share(*_GAPS)) > _OFTEN_IDLE:
        main = max(_idle_rows(step), key=lambda row: row.time_ns)
        where = f" ({main.site})" if main.site else ""
        sentences.append(
            f"The GPU is idle for {units.percent(idle)} of the wall time, mostly {_reason(main)}{where}."
        )
    if split.share(Activity.COPIES) > _OFTEN_IDLE:
        moves = "Page migrations and copies" if timeline.migration_ns else "Copies"
        sentences.append(f"{moves} run alone for {units.percent(split.share(Activity.COPIES))} of it.")
    return " ".join([*sentences, kernel_sentence(step)])


def step_split(step: Step) -> Iterator[Block]:
    yield activity_table(step)
    yield Paragraph(" ".join(_remarks(step)))
    yield Paragraph(step.timeline.method, "note")


def activity_table(step: Step, gaps: Gaps | None = None) -> TableBlock:
    wall_ns = step.timeline.per_step.wall_ns
    return table(
        _activity_rows(step, gaps),
        Column("Activity", lambda row: row.name),
        Column("Time", lambda row: row.time_ns, Unit.NANOSECONDS),
        Column("Share", lambda row: row.time_ns / wall_ns, Unit.SHARE, bars=True),
        Column("Mostly in", lambda row: row.site),
    )


def activity_sentence(subject: str, step: Step, gaps: Gaps | None = None) -> str:
    """The largest rows of `activity_table`."""
    wall_ns = step.timeline.per_step.wall_ns
    parts = (
        f"{_in_words(row)} {units.percent(row.time_ns / wall_ns)}"
        for row in sorted(_activity_rows(step, gaps), key=lambda row: -row.time_ns)
        if row.time_ns >= _WORTH_NAMING * wall_ns
    )
    return f"{subject} takes {units.duration(wall_ns)} of wall time: {', '.join(parts)}."


def _activity_rows(step: Step, gaps: Gaps | None) -> list[_Row]:
    """A single step takes its idle time from the `gaps`, which know of the waits before it."""
    split = step.timeline.per_step
    idle = _gap_rows(step, gaps) if gaps else _idle_rows(step)
    busy = [_Row(LABELS[activity], split.of(activity)) for activity in Activity if activity not in _GAPS]
    return [row for row in (*busy, *idle) if row.time_ns > _LEAST_SHARE * split.wall_ns]


def _in_words(row: _Row) -> str:
    if not row.name.startswith("Idle: "):
        return row.name.lower()
    return f"idle {_reason(row)}"


def _reason(idle: _Row) -> str:
    return _OTHER_IDLE.get(idle.name) or f"for {idle.name.removeprefix('Idle: ')}"


def _idle_rows(step: Step) -> list[_Row]:
    split = step.timeline.per_step
    rest = [_Row(LABELS[activity], split.of(activity)) for activity in _GAPS if activity not in _REPLACED]
    return [
        *(_Row(IDLE[idle.cause], idle.time_ns, idle.site) for idle in idle_by_cause(step)),
        *rest,
    ]


def _gap_rows(step: Step, gaps: Gaps) -> list[_Row]:
    (alone,), sites = step.timeline.steady_steps, {row.name: row.site for row in _idle_rows(step)}
    times = gaps.by_cause(alone.start_ns, alone.end_ns)
    rows = (_Row(IDLE[cause], time, sites.get(IDLE[cause])) for cause, time in times.items())
    return sorted(rows, key=lambda row: -row.time_ns)


def _decodes(step: Step) -> bool:
    """Whether each step yields one token."""
    return (
        step.timeline.step_source == "repetition"
        and len(step.timeline.tokens) <= 2 * len(step.timeline.steps)
        and bool(step.timeline.tokens)
    )


def kernel_sentence(step: Step) -> str:
    parts, kernels = step.breakdown, step.kernels
    if all(job.kind == "graph" for job in kernels.jobs):
        return "All of the kernels are in CUDA graphs that were traced whole."
    launches = units.count(max(round(kernels.launches), 1), "launch", "launches")
    text = f"Kernels take {units.duration(kernels.time_ns)} in {launches}"
    name, longest = next(iter(kernels.by(lambda job: job.label).items()))
    # Kernels in a graph have no operator, or only the one that launched the graph.
    purposes = longest.by(lambda job: job.category)
    mixed = (len(purposes) > 1 and not str(name).startswith("aten::")) or Category.COMMUNICATION in purposes
    if parts.categories and (mixed or (longest.jobs[0].named.library and not longest.jobs[0].operator_name)):
        name, longest = parts.categories[0].name, parts.categories[0].work
    if len(kernels.jobs) == len(longest.jobs):
        return f"{text} of {clipped(str(name))}."
    text += f", {units.percent(longest.time_ns / (kernels.time_ns or 1))} of it in {clipped(str(name))}"
    module = next(
        (
            part
            for part in parts.innermost_modules
            if part.name not in NO_MODULE.values() and part.share > _MAIN_MODULE
        ),
        None,
    )
    return (
        f"{text}. The costliest module is {module.name}, with {units.percent(module.share)}."
        if module
        else f"{text}."
    )


def _remarks(step: Step) -> Iterator[str]:
    if found := generation_of(step):
        first, later = (
            f"{units.duration(traced)} (about {units.duration(untraced)} without the tracer)"
            if traced > _WORTH_SAYING * untraced
            else units.duration(traced)
            for traced, untraced in (
                (found.first_token_ns, found.untraced_first_token_ns),
                (found.token_ns, found.untraced_token_ns),
            )
        )
        yield f"The prefill takes {first} to the first token."
        yield f"Then come {found.tokens:,} more tokens, at a median {later}."
    yield from (_stall_sentence(step, stall) for stall in stalls_of(step)[:_MOST_STALLS])
    yield from step.timeline.remarks
    parts = step.breakdown
    if flops := parts.matrix_flops:
        text = f"Products, attention and convolutions do {units.quantity(flops, 'FLOP')}"
        if step.flop_utilization:
            at_least = "at least " * parts.may_have_more_flops
            text += f", a FLOP utilization of {at_least}{units.percent(step.flop_utilization)} of the peak"
            text += " without the tracer" * step.is_slowed_by_tracing
        yield f"{text}."
    if peak := step.timeline.trace.peak_memory_bytes:
        yield f"Tensors held at most {units.size(peak)} of the GPU's memory."


def _stall_sentence(step: Step, stall: Stall) -> str:
    first, *others = stall.steps
    if others:
        who = f"{len(stall.steps):,} steps between number {first:,} and {others[-1]:,} each lose"
        lost = " to ".join(dict.fromkeys(map(units.duration, (stall.shortest_ns, stall.longest_ns))))
    else:
        who, lost = f"Step {first:,} loses", units.duration(stall.lost_ns)
    steady = step.timeline.per_step.wall_ns * len(step.timeline.steady_steps)
    why = (
        f" to {IDLE[stall.cause].removeprefix('Idle: ')} in {stall.site}"
        if stall.cause
        else ", spread over many calls"
    )
    return f"{who} {lost}{why}: {units.percent(stall.lost_ns / steady)} of the steps' time."
