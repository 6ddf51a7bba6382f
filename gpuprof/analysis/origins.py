"""Where in the program a traced kernel is launched."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.kernels import events_of
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.programs.breakdown import Part
from gpuprof.analysis.programs.job import Job
from gpuprof.analysis.programs.jobs import Jobs
from gpuprof.analysis.programs.places import Place
from gpuprof.analysis.programs.tally import Tally
from gpuprof.analysis.resources.ceilings import ceilings_of_device
from gpuprof.model.scopes import Shapes
from gpuprof.model.table import Indices


@dataclass(frozen=True, eq=False)
class Origins:
    """Of a steady step or, where the kernel is in none, of the whole run."""

    analysis: Analysis
    entry: KernelAnalysis

    @cached_property
    def per_step(self) -> bool:
        return self.analysis.portions.per_step and bool(self.analysis.portions.weights[self._launches].any())

    @cached_property
    def whole(self) -> Part:
        work = self._work()
        ceilings = ceilings_of_device(
            self.entry.kernel.device, self.analysis.run.ceilings, self.analysis.overrides
        )
        return Part("", work, work.time_ns, ceilings)

    @cached_property
    def places(self) -> list[Part]:
        """The longest first. Empty where the trace has no modules, operators or lines around the kernel."""

        def part(work: Tally) -> Part:
            place = work.jobs[0].place
            return replace(self.whole, name=str(place), work=work, shapes=_shapes(place))

        parts = list(map(part, self.whole.work.by(_as_shown).values()))
        return parts if any(part.name for part in parts) else []

    @property
    def spread_ns(self) -> tuple[float, float, float]:
        """The shortest, the median and the longest launch."""
        durations = self.analysis.run.events.numbers("duration_ns")[self._counted]
        return float(durations.min()), float(np.median(durations)), float(durations.max())

    @cached_property
    def _launches(self) -> Indices:
        """Into the run's events."""
        return events_of(self.analysis.run, self.entry.kernel.indices)

    @cached_property
    def _counted(self) -> Indices:
        rows = self._launches
        return rows[self.analysis.portions.weights[rows] > 0] if self.per_step else rows

    def _work(self) -> Tally:
        run, step, rows = self.analysis.run, self.analysis.step, self._counted
        traces, durations = run.events.numbers("trace_id")[rows], run.events.numbers("duration_ns")[rows]
        steps = 1 / self.analysis.portions.weights[rows] if self.per_step else np.ones(len(rows))
        entries: list[tuple[Job, float, float]] = []
        for trace in np.unique(traces).tolist():
            jobs, own = step.jobs if step and len(run.traces) == 1 else Jobs(run, trace), traces == trace
            entries += Tally.of(jobs, jobs.numbers[rows[own]], durations[own], steps[own][0]).entries
        return Tally(tuple(entries))


def origins_of(analysis: Analysis, entry: KernelAnalysis) -> Origins | None:
    """None unless the kernel is on a timeline."""
    return Origins(analysis, entry) if 0 <= entry.kernel.first_row < len(analysis.run.kernel_events) else None


def _shapes(place: Place) -> Shapes | None:
    return place.operator.shapes if place.operator else None


def _as_shown(job: Job) -> object:
    """Strides and scalar arguments tell places apart too, which would give rows that look alike."""
    place = job.place
    return (
        place.modules,
        tuple(scope.name for scope in place.operators),
        _shapes(place),
        place.line,
        job.in_pass,
    )
