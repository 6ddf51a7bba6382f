"""Where a trace's wall time goes, GPU by GPU, and what a CUDA graph would gain."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from gpuprof import units
from gpuprof.analysis.arrays import distinct
from gpuprof.analysis.traces.host import Host, recorded, times_of
from gpuprof.analysis.traces.repetition import LEAST_COVERAGE
from gpuprof.analysis.traces.spans import CODES, WAITS, Activity, Spans, Times
from gpuprof.analysis.traces.steps import ProgramStep, StepSource, find_steps
from gpuprof.analysis.traces.tokens import Passes, Token
from gpuprof.analysis.traces.work import Work
from gpuprof.model import Event, KernelIdentity, Run, Table, Trace
from gpuprof.model.table import Indices
from gpuprof.model.timeline import GPU_KINDS

_GAP_IN_A_GRAPH_NS = 1_000


@dataclass(frozen=True)
class Split:
    """Time by activity. The parts add up to the wall time."""

    parts: Mapping[Activity, float]

    def of(self, *activities: Activity) -> float:
        return sum(self.parts[activity] for activity in activities)

    @property
    def wall_ns(self) -> float:
        return self.of(*Activity)

    @property
    def kernels_ns(self) -> float:
        """While a kernel other than a collective ran."""
        return self.of(Activity.KERNELS, Activity.OVERLAPPED_COMMUNICATION)

    def share(self, *activities: Activity) -> float:
        return self.of(*activities) / self.wall_ns if self.wall_ns else 0.0


@dataclass(frozen=True)
class Timeline:
    """One GPU in one trace. Figures "a step" are means over the steady steps."""

    label: str  # "rank 0", or the file's name
    trace: Trace
    device: int  # index into Run.devices
    step_source: StepSource
    step_name: str | None  # of the annotation, without its digits
    steps: tuple[ProgramStep, ...] = field(repr=False)
    tokens: Sequence[Token] = field(repr=False)  # that a language model generated
    spans: Spans = field(repr=False)  # in order, warm-up included; they leave no hole, unless it is a part
    work: Work = field(repr=False)
    kernels: Table[KernelIdentity] = field(repr=False)  # the run's, which events name
    per_step: Split
    launch_calls: float  # a step; a graph's launch is one
    graph_launches: float  # a step
    graph_saving_ns: float  # a step, if the work that is launched eagerly were in a graph

    @property
    def rank(self) -> int | None:
        return self.trace.rank

    @cached_property
    def steady_steps(self) -> list[ProgramStep]:
        return [step for step in self.steps if not step.warm_up]

    def work_in(self, step: ProgramStep) -> Sequence[Event]:
        """The kernels, graphs and copies that the step launched, and the migrations among them."""
        return list(self.work.events.take([row for row in step.work if self.work.chosen[row]]))

    @property
    def kernels_per_step(self) -> float:
        steady = self.steady_steps
        return int((self.work.is_kernel & self.work.chosen)[_work_of(steady)].sum()) / len(steady)

    @property
    def whole_graph_ns(self) -> float:
        """A step's time in graphs that were traced whole."""
        return self._time_per_step(self.work.is_graph)

    @property
    def migration_ns(self) -> float:
        """A step's time in moving unified memory. Most of it may pass while a kernel waits for the pages."""
        return self._time_per_step(self.work.is_migration)

    def _time_per_step(self, wanted: NDArray[np.bool_]) -> float:
        steady, rows = self.steady_steps, wanted & self.work.chosen
        starts, ends = (
            times[rows].clip(steady[0].start_ns, steady[-1].end_ns)
            for times in (self.work.starts, self.work.ends)
        )
        return int((ends - starts).sum()) / len(steady)

    @property
    def nccl_ns(self) -> int:
        """The summed durations of the collectives in the whole trace."""
        work = self.work
        return int((work.ends - work.starts)[work.is_communication & work.chosen].sum())

    @property
    def graph_speedup(self) -> float:
        wall_ns = self.per_step.wall_ns
        return wall_ns / (wall_ns - self.graph_saving_ns) if self.graph_saving_ns else 1.0

    def of_step(self, chosen: ProgramStep) -> "Timeline":
        """With this one as its only steady step."""
        steps = tuple(replace(step, warm_up=step is not chosen) for step in self.steps)
        within = self.spans.between(chosen.start_ns, chosen.end_ns)
        return replace(self, steps=steps, per_step=Split(within.mean_by_activity(1)))

    @property
    def summary(self) -> str:
        subject = "The trace" if self.step_source == "none" else "A step"
        return " ".join([self._split_in_words(subject), self.method, *self.remarks])

    def _split_in_words(self, subject: str) -> str:
        split = self.per_step
        shares = {
            "kernels": split.share(Activity.KERNELS, Activity.OVERLAPPED_COMMUNICATION),
            "exposed communication": split.share(Activity.EXPOSED_COMMUNICATION),
            "copies": split.share(Activity.COPIES),
            "launch gaps": split.share(Activity.LAUNCH_GAP),
            "waits": split.share(*WAITS),
            "unexplained gaps": split.share(Activity.UNKNOWN_GAP),
        }
        parts = ", ".join(
            f"{name} {units.percent(share)}"
            for name, share in sorted(shares.items(), key=lambda item: -item[1])
            if share >= 0.005
        )
        if not self.work.chosen.all():
            subject = f"This part of {subject.lower()}, with the gaps before its work,"
        return f"{subject} takes {units.duration(split.wall_ns)} of wall time: {parts}."

    @property
    def remarks(self) -> Iterator[str]:
        if self.whole_graph_ns:
            yield (
                f"Graphs that were traced whole count as kernels, with the gaps inside them: "
                f"{units.duration(self.whole_graph_ns)}."
            )
        if self.migration_ns:
            yield (
                f"Pages of unified memory migrate for {units.duration(self.migration_ns)}, "
                "which counts as copies while no kernel runs."
            )

    @property
    def method(self) -> str:
        if len(self.steps) == 1:
            text = "No repeated step was found, so any warm-up is included."
        else:
            found = "were found from repeating launches" if self.step_name is None else "are annotated"
            warm_ups = len(self.steps) - len(self.steady_steps)
            text = f"{len(self.steps):,} steps {found}, {warm_ups or 'none'} of them set aside as warm-up."
        if any(step.rich for step in self.steady_steps):
            text += " Operators were traced too, which slowed the host."
        elif any(step.rich for step in self.steps):
            text = f"{text[:-1]} or for the cost of tracing operators."
        launched = ~self.work.is_migration
        outside = int(launched.sum() - launched[_work_of(self.steps)].sum())
        if not outside:
            return text
        times = (self.work.ends - self.work.starts) * launched
        inside = times[_work_of(self.steps)].sum(dtype=float) / (times.sum(dtype=float) or 1)
        much = f", with {units.percent(1 - inside)} of the GPU's busy time" if inside < LEAST_COVERAGE else ""
        return f"{text} Kernels and copies outside the steps ({outside:,}{much}) are left out."


def timelines_of(run: Run) -> list[Timeline]:
    """A timeline for each GPU of each trace, by rank. Empty where the run is no trace."""
    chosen = np.ones(len(run.events), bool) if run.part is None else np.isin(range(len(run.events)), run.part)
    timelines: list[Timeline] = []
    for index, trace in sorted(enumerate(run.traces), key=lambda item: (item[1].rank or 0, item[1].name)):
        rows = np.flatnonzero(run.events.numbers("trace_id") == index)
        timelines += _timelines_of_trace(run, trace, chosen[rows], rows)
    if len({timeline.label for timeline in timelines}) == len(timelines):
        return timelines
    processes = Counter(trace.name for trace in run.traces)
    return [replace(t, label=_full_label(t, processes[t.trace.name] > 1)) for t in timelines]


def leading(timelines: Sequence[Timeline]) -> Timeline:
    """The GPU that waits least for the others, which is the one that they wait for."""
    return min(timelines, key=lambda timeline: timeline.per_step.of(Activity.EXPOSED_COMMUNICATION))


def _timelines_of_trace(
    run: Run, trace: Trace, chosen: NDArray[np.bool_], in_run: Indices
) -> Iterator[Timeline]:
    events = run.events.take(in_run)
    host, ranges = Host(events), list(events.take(events.where("kind", "range")))
    on_gpu, computing, devices = (
        events.where("kind", *GPU_KINDS),
        events.where("kind", "kernel", "graph"),
        events.numbers("device"),
    )
    # A trace with no options has operators only where its tracer took a few steps for their context.
    rich = ("operator", "module", "function") if trace.options == () else ()
    rich_times = events.numbers("start_ns")[events.where("kind", *rich)]
    modules = times_of(events.take(events.where("kind", "module")))
    for device in distinct(devices[computing[chosen[computing]]]).tolist():
        rows = on_gpu[devices[on_gpu] == device]
        work = Work(events.take(rows), host, host.launched_by[rows], chosen[rows], in_run[rows])
        yield _timeline(run, trace, device, work, ranges, rich_times, modules)


def _timeline(
    run: Run,
    trace: Trace,
    device: int,
    work: Work,
    ranges: Sequence[Event],
    rich_times: Times,
    modules: tuple[Times, Times],
) -> Timeline:
    passes = Passes(work, run.scopes)
    source, name, steps = find_steps(work, ranges, rich_times, passes, modules)
    spans = work.spans(min(steps[0].start_ns, int(work.starts.min())), steps[-1].end_ns)
    steady = [step for step in steps if not step.warm_up]
    within, rows = spans.between(steady[0].start_ns, steady[-1].end_ns), _work_of(steady)
    calls = recorded(work.calls[rows][work.chosen[rows]])
    eager_gaps = within.durations[(within.activities == CODES[Activity.LAUNCH_GAP]) & ~within.graphed]
    return Timeline(
        label=PurePath(trace.name).name if trace.rank is None else f"rank {trace.rank}",
        trace=trace,
        device=device,
        step_source=source,
        step_name=name,
        steps=tuple(steps),
        tokens=passes.tokens,
        spans=spans,
        work=work,
        kernels=run.kernels,
        per_step=Split(within.mean_by_activity(len(steady))),
        launch_calls=len(calls) / len(steady),
        graph_launches=int(work.host.is_graph_launch[calls].sum()) / len(steady),
        graph_saving_ns=int((eager_gaps - _GAP_IN_A_GRAPH_NS).clip(min=0).sum()) / len(steady),
    )


def _work_of(steps: Sequence[ProgramStep]) -> slice:
    return slice(steps[0].work.start, steps[-1].work.stop)


def _full_label(timeline: Timeline, shares_file: bool) -> str:
    rank = "" if timeline.rank is None else f"rank {timeline.rank}, "
    name = timeline.trace.name
    if shares_file:
        name = f"{PurePath(name).name} {timeline.trace.process}"
    return f"{rank}{name}, device {timeline.device}"
