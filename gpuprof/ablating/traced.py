"""Takes a combination's time from its steady step under the light tracer."""

import statistics
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from gpuprof import units
from gpuprof.ablating import hooks
from gpuprof.ablating.experiment import Experiment
from gpuprof.ablating.plan import Combination
from gpuprof.ablating.process import Program
from gpuprof.ablating.readings import NotTimedError, Reading
from gpuprof.ablating.reasons import with_reasons
from gpuprof.ablating.timer import Timer
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.traces.clocks import clocks_of, steady_samples
from gpuprof.analysis.traces.matching import matching_steps
from gpuprof.analysis.traces.pace import slowing_warnings
from gpuprof.analysis.traces.timeline import Timeline, leading, timelines_of
from gpuprof.capture.tracer.folder import Folder
from gpuprof.errors import GpuprofError
from gpuprof.model import Run
from gpuprof.store import Store

_FEWEST_STEPS = 2
_NOTICEABLE = 1.05
_OTHER_COUNT = 1.5  # warm-up and tuning add some steps
_POWER_WINDOW_NS = 1e9  # NVML's reading is a mean over the second before
_FEWEST_POWER_READINGS = 5
_MARK_STEPS = "Put an NVTX range around each step, or give --time."


class TracedStep(Timer):
    method = "Times are of the steady step, under the light tracer."

    def __init__(self, program: Program, scratch: Path) -> None:
        super().__init__()
        self._program, self._store = program, Store(scratch)
        self._stored: dict[str, str] = {}  # each combination's first trace, on disk as there may be dozens
        self._first: tuple[str, Timeline] | None = None
        self._slowdowns: dict[str, list[float]] = defaultdict(list)

    def measure(self, combination: Combination) -> Reading:
        wanted = {hooks.PEAK_MEMORY: "1", "GPUPROF_TRACE_POWER": "1"}
        with tempfile.TemporaryDirectory(prefix="gpuprof-") as path:
            folder = Folder(Path(path), self._program.command[0], self._program.environment(combination))
            folder.start()
            output = self._program.output(combination, folder.environment | wanted, folder.stop)
            folder.stop()
            run, obstacles = folder.read()
        if not run:
            raise NotTimedError(" ".join(obstacles) or "No kernel was recorded. If none runs, give --time.")
        peak = max(map(int, hooks.answers(output, "peak_memory")), default=None)
        try:
            return replace(self.reading(combination.name, run.cut_short(*obstacles)), peak_memory_bytes=peak)
        except GpuprofError as error:  # such as a full disk, which must not cost the other timings
            raise NotTimedError(str(error)) from None

    def reading(self, name: str, run: Run) -> Reading:
        timelines = timelines_of(run)
        timeline = leading(timelines)
        if timeline.step_source == "none" or len(timeline.steady_steps) < _FEWEST_STEPS:
            raise NotTimedError(f"Its trace has no steady steps. Let it run for longer. {_MARK_STEPS}")
        if name not in self._stored:
            self._stored[name] = self._store.save(replace(run, name="trace"), find_free_name=True).name
            self.device = run.devices[timeline.device]
            for warning in (*run.incomplete, *slowing_warnings(timelines)):
                self.warn(f"{name}: {warning}")
        self._slowdowns[name].append(timeline.per_step.wall_ns / Step(run, timeline).untraced_ns)
        step_ns = timeline.per_step.wall_ns * self._steps_for_one(name, timeline)
        watts = _steady_watts(run, timeline)
        reasons = (reason for clocks in clocks_of(run, [timeline]) for reason in clocks.throttle_reasons)
        return Reading(
            step_ns, energy_joules=watts and watts * step_ns / 1e9, throttle_reasons=tuple(reasons)
        )

    def trace(self, name: str) -> Run | None:
        return self._store.load(self._stored[name]) if name in self._stored else None

    def run_of(self, experiment: Experiment, name: str) -> Run:
        # Medians, as the times are: a host that stalls in one process is no cost of the tracer.
        slowdowns = list(map(statistics.median, self._slowdowns.values()))
        least, most = min(slowdowns), max(slowdowns)
        if most > _NOTICEABLE * least:
            self.warn(
                f"The tracer slows some combinations about {units.factor(most / least)} more than others, as "
                "the host bounds them. A factor may be off by that much: --time has no such cost."
            )
        run = super().run_of(experiment, name)
        try:
            return with_reasons(run, self.trace)
        except KeyboardInterrupt:  # the timings are worth more than their reasons
            return run

    def _steps_for_one(self, name: str, timeline: Timeline) -> float:
        """How many of its steps do the work of one in the first trace. What repeats may be only a layer."""
        first_name, first = self._first = self._first or (name, timeline)
        theirs, ours = matching_steps(first, timeline) or (0, 0)
        counts = len(first.steps) * (ours or 1), len(timeline.steps) * (theirs or 1)
        is_whole = not self._program.duration_seconds
        if not ours or (is_whole and max(counts) > _OTHER_COUNT * min(counts)):
            self.warn(f"A step of {name} may not do the work of a step of {first_name}. {_MARK_STEPS}")
        elif ours != theirs:
            self.warn(f"{name} is timed over {ours} of its steps for {theirs} of {first_name}. {_MARK_STEPS}")
        return ours / theirs if ours else 1


def _steady_watts(run: Run, timeline: Timeline) -> float | None:
    settled_ns = timeline.steady_steps[0].start_ns + _POWER_WINDOW_NS
    samples = steady_samples(run, timeline)
    watts = [sample.power_watts for sample in samples if sample.power_watts and sample.time_ns >= settled_ns]
    return statistics.fmean(watts) if len(watts) >= _FEWEST_POWER_READINGS else None
