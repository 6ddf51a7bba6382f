"""Why the GPU stands idle in a step, and where in the program that comes from."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gpuprof.analysis.programs.costs import HOST_CAUSES, LAUNCHING
from gpuprof.analysis.programs.host_time import HostTime
from gpuprof.analysis.programs.places import Places
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.traces.host import times_of
from gpuprof.analysis.traces.spans import WAITS, Activity
from gpuprof.causes import Cause

_MOST_PAUSES = 30  # whose places are looked up
_MOST_AHEAD = 4  # calls


@dataclass(frozen=True)
class Idle:
    cause: Cause
    time_ns: float  # in a step, as traced
    site: str | None


def idle_by_cause(step: Step) -> list[Idle]:
    """The longest first. With held work and unrecorded launches, they make up all the idle time."""
    host, split = step.host, step.timeline.per_step
    whole = split.of(Activity.LAUNCH_GAP, *WAITS) - split.of(Activity.DEPENDENCY_WAIT)
    times = _charged_to_waits(host).sum(axis=0) / step.window.steps
    times[LAUNCHING] = 0
    times *= min(split.wall_ns / step.window.step_ns, whole / (times.sum() or 1))
    times[LAUNCHING] = whole - times.sum()  # with the gaps between queued kernels
    found = (
        Idle(cause, time, site_of(host, step.jobs.places, cause))
        for cause, time in zip(HOST_CAUSES, times.tolist(), strict=True)
        if time >= 1
    )
    return sorted(found, key=lambda idle: -idle.time_ns)


def _charged_to_waits(host: HostTime) -> np.typing.NDArray[np.float64]:
    """A wait costs the host its lead over the GPU, so as much of the gaps after it is that wait's doing."""
    idle, waits = host.idle.copy(), np.flatnonzero(host.blocks)
    if len(waits):
        gaps = np.add.reduceat(np.roll(idle[:, LAUNCHING], -waits[0]), waits - waits[0])
        idle[waits, host.reasons[waits]] += np.minimum(gaps, host.blocked_ns[waits])
    return idle


def site_of(host: HostTime, places: Places, cause: Cause) -> str | None:
    """The call, operator, function or module in which the host spends most of its time for this cause."""
    column = HOST_CAUSES.index(cause)
    if column == LAUNCHING:
        return None
    times: dict[str, float] = defaultdict(float)
    own = np.flatnonzero((host.reasons == column) | (host.own_columns == column))
    spent = host.own_ns * (host.own_columns == column) + host.blocked_ns * (host.reasons == column)
    for call, time in zip(host.calls.take(own), spent[own].tolist(), strict=True):
        place = str(places[call.scope])
        times[f"{call.name} in {place}" if place and cause == Cause.ALLOCATION else place or call.name] += (
            time
        )
    pauses = np.where(host.blocks & (host.reasons == column), 0, host.pauses[:, column])
    for row in np.argsort(-pauses)[:_MOST_PAUSES].tolist():
        if pauses[row]:
            times[_site_of_pause(host, places, row)] += pauses[row]
    return max(times, key=times.__getitem__, default=None)


def _site_of_pause(host: HostTime, places: Places, row: int) -> str:
    """The innermost scope that fills most of the pause, and else the call that ends it."""
    call, (starts, ends) = host.calls[row], times_of(host.visits)
    first, last = int(host.pause_starts[row]), call.start_ns
    filling = np.flatnonzero(np.minimum(ends, last) - np.maximum(starts, first) > (last - first) / 2)
    if len(filling):
        visit = host.visits[filling[np.argmin((ends - starts)[filling])]]
        # An operator that does its work on the host, or a range around nothing but this pause.
        is_own_range = visit.kind == "range" and visit.end_ns <= last and "ProfilerStep" not in visit.name
        if visit.kind == "operator" or is_own_range:
            return " in ".join(filter(None, [visit.name, places[visit.scope].line]))
        if inside := str(places[visit.scope]):
            return inside
    # gpuprof's own tracer knows the places of launches alone, so the next of those stands in.
    ahead = host.calls.numbers("scope")[row : row + _MOST_AHEAD].tolist()
    return f"the code before {next(filter(None, (str(places[scope]) for scope in ahead)), call.name)}"
