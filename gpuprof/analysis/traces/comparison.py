"""Splits the change in wall time between two traces."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from gpuprof import units
from gpuprof.analysis.timing.estimate import Estimate, logarithmic_mean, noise_reaching
from gpuprof.analysis.timing.noise import TRACED_GPU_BETWEEN_PROCESSES, TRACED_HOST_BETWEEN_PROCESSES
from gpuprof.analysis.traces.matching import matching_steps
from gpuprof.analysis.traces.pace import host_pace, slowing, step_kernel_times
from gpuprof.analysis.traces.spans import Activity
from gpuprof.analysis.traces.timeline import Split, Timeline

_PARTS = {
    "launch gaps": (Activity.LAUNCH_GAP,),
    "kernel time": (Activity.KERNELS, Activity.OVERLAPPED_COMMUNICATION),
    "copies": (Activity.COPIES,),
    "exposed communication": (Activity.EXPOSED_COMMUNICATION,),
    "synchronization waits": (Activity.SYNCHRONIZATION_WAIT,),
    "other waits": (Activity.HOST_WAIT, Activity.DEPENDENCY_WAIT, Activity.UNKNOWN_GAP),
}
_UNCHANGED = 1.05  # kernels that follow each other closely differ by a few percent from spaced ones
_SINGLE_STEP_NOISE = 0.05
_HOST_PACED = 0.5  # of `host_pace`
MOST_TRACER_COST = 2.1  # torch.profiler slows a launch-bound step by up to this


@dataclass(frozen=True)
class WallPart:
    name: str
    before_ns: float
    after_ns: float
    factor: float


@dataclass(frozen=True)
class WallComparison:
    """Times are of a steady step where `per_step`, else of the whole trace; ranks are averaged."""

    per_step: bool
    before_ns: float
    after_ns: float
    speedup: Estimate  # of wall time
    parts: tuple[WallPart, ...]  # the largest effect first; their factors multiply to the speedup
    kernels_before_ns: float
    kernels_after_ns: float
    kernels: Estimate  # the speedup of the time in which kernels ran
    unsteadiness: float  # the part of the speedup's noise that comes from uneven or unmatched steps
    kernel_unsteadiness: float
    host_paced: tuple[bool, bool]  # before and after
    together: tuple[int, int] | None  # how many steps of each side do the same work
    warnings: tuple[str, ...]

    @property
    def kernel_speedup(self) -> float:
        return self.kernels.value

    @property
    def kernels_unchanged(self) -> bool:
        return 1 / _UNCHANGED <= self.kernel_speedup <= _UNCHANGED

    @property
    def hidden_by_uneven_steps(self) -> bool:
        """Whether a change would be clear with more steps, whose mean is surer."""
        steady = Estimate(self.speedup.value, math.sqrt(max(self.speedup.noise**2 - self.unsteadiness**2, 0)))
        is_most = self.unsteadiness > steady.noise
        return self.per_step and is_most and self.speedup.too_close_to_call and not steady.too_close_to_call


@dataclass(frozen=True)
class _Side:
    split: Split
    launch_calls: float
    graph_launches: float
    host_pace: float
    unsteadiness: float
    kernel_unsteadiness: float


def compare_timelines(before: Sequence[Timeline], after: Sequence[Timeline]) -> WallComparison | None:
    """None unless both sides have timelines."""
    if not before or not after:
        return None
    matched = matching_steps(before[0], after[0])
    per_step = matched is not None
    # Where one side has no steps, its set-up and warm-up cannot be left out, and so the other's stay in.
    whole = "none" in (before[0].step_source, after[0].step_source)
    old_steps, new_steps = matched or (None, None)
    old, new = _side(before, old_steps, whole), _side(after, new_steps, whole)
    if not (old.split.kernels_ns and new.split.kernels_ns):
        return None
    # Whole traces with different numbers of steps may differ by just that.
    doubt = 0.0 if per_step or whole else noise_reaching(len(before[0].steps) / len(after[0].steps))
    unsteady = math.hypot(old.unsteadiness, new.unsteadiness, doubt)
    kernels_unsteady = math.hypot(old.kernel_unsteadiness, new.kernel_unsteadiness, doubt)
    gpus = math.sqrt(2) * TRACED_GPU_BETWEEN_PROCESSES
    hosts = TRACED_HOST_BETWEEN_PROCESSES * math.hypot(old.host_pace, new.host_pace)
    kernels = Estimate(old.split.kernels_ns / new.split.kernels_ns, math.hypot(gpus, kernels_unsteady))
    wall = Estimate(old.split.wall_ns / new.split.wall_ns, math.hypot(gpus, hosts, unsteady))
    return WallComparison(
        per_step=per_step,
        before_ns=old.split.wall_ns,
        after_ns=new.split.wall_ns,
        speedup=wall.with_noise(_tracer_doubt(wall, kernels, old, new)),
        parts=_parts(old, new),
        kernels_before_ns=old.split.kernels_ns,
        kernels_after_ns=new.split.kernels_ns,
        kernels=kernels,
        unsteadiness=unsteady,
        kernel_unsteadiness=kernels_unsteady,
        host_paced=(old.host_pace >= _HOST_PACED, new.host_pace >= _HOST_PACED),
        together=matched,
        warnings=_warnings(before, after, per_step, old, new),
    )


def _tracer_doubt(wall: Estimate, kernels: Estimate, old: _Side, new: _Side) -> float:
    """Where the side with the faster kernels is the slower one, the tracer's cost may be the reason."""
    if kernels.too_close_to_call or (kernels.value > 1) == (wall.value > 1):
        return 0.0
    slower = new if wall.value < 1 else old
    without_launching = slower.split.wall_ns - slower.split.of(Activity.LAUNCH_GAP)
    return noise_reaching(min(slower.split.wall_ns / without_launching, MOST_TRACER_COST))


def _side(timelines: Sequence[Timeline], steps: int | None, whole: bool) -> _Side:
    """Of so many steady steps, or of all at the steady pace. The split of a `whole` trace is as recorded."""
    weights = [(steps or len(timeline.steps)) / len(timelines) for timeline in timelines]

    def mean(values: Sequence[float]) -> float:
        return sum(weight * value for weight, value in zip(weights, values, strict=True))

    splits = [Split(t.spans.mean_by_activity(len(t.steps))) if whole else t.per_step for t in timelines]
    # Ranks wait for each other, so their noise does not average out.
    unsteadiness, kernel_unsteadiness = map(max, zip(*map(_unsteadiness, timelines), strict=True))
    return _Side(
        split=Split({activity: mean([split.of(activity) for split in splits]) for activity in Activity}),
        launch_calls=mean([t.launch_calls for t in timelines]),
        graph_launches=mean([t.graph_launches for t in timelines]),
        host_pace=max(map(host_pace, timelines)),
        unsteadiness=unsteadiness,
        kernel_unsteadiness=kernel_unsteadiness,
    )


def _unsteadiness(timeline: Timeline) -> tuple[float, float]:
    """The noise that a trace shows itself, in wall time and in kernel time."""
    drift = noise_reaching(slowed.overall) if (slowed := slowing(timeline)) else 0
    walls = [step.duration_ns for step in timeline.steady_steps]
    return (
        math.hypot(drift, _spread(walls) if len(walls) > 1 else _SINGLE_STEP_NOISE),
        math.hypot(drift, _spread(step_kernel_times(timeline))),
    )


def _spread(times: Sequence[float]) -> float:
    """The relative standard error of their mean."""
    mean = statistics.fmean(times)
    return statistics.stdev(times) / mean / math.sqrt(len(times)) if len(times) > 1 and mean else 0


def _as_many_launches(old: _Side, new: _Side) -> bool:
    return math.isclose(old.launch_calls, new.launch_calls, rel_tol=0.1)


def _parts(old: _Side, new: _Side) -> tuple[WallPart, ...]:
    """Each part takes the share of the log speedup that it has of the time saved."""
    before_ns, after_ns = old.split.wall_ns, new.split.wall_ns
    log_per_ns = 1 / logarithmic_mean(before_ns, after_ns)
    saved = {name: old.split.of(*kinds) - new.split.of(*kinds) for name, kinds in _PARTS.items()}
    if _as_many_launches(old, new):
        saved = _without_absorbed(saved)
    parts = []
    for name, kinds in _PARTS.items():
        was, now = old.split.of(*kinds), new.split.of(*kinds)
        if was or now:
            parts.append(WallPart(name, was, now, math.exp(saved[name] * log_per_ns)))
    return tuple(sorted(parts, key=lambda part: -abs(math.log(part.factor))))


def _without_absorbed(saved: dict[str, float]) -> dict[str, float]:
    """While the host sets the pace, gaps shrink by whatever kernels grow. Neither moves the wall time."""
    gaps, kernels = saved["launch gaps"], saved["kernel time"]
    absorbed = math.copysign(min(abs(gaps), abs(kernels)), gaps) if gaps * kernels < 0 else 0
    return saved | {"launch gaps": gaps - absorbed, "kernel time": kernels + absorbed}


def _warnings(
    before: Sequence[Timeline], after: Sequence[Timeline], per_step: bool, old: _Side, new: _Side
) -> tuple[str, ...]:
    warnings = []
    if not per_step:
        warnings.append(
            "The traces' steps could not be matched, so whole traces are compared, which is fair only if "
            "both did the same work. Mark each step with an NVTX range, or with PyTorch's record_function."
        )
    if len(before) != len(after):
        traced = units.count(len(before), "GPU")
        warnings.append(f"This is of {traced} of one run and {len(after)} of the other; each is averaged.")
    return tuple(warnings)
