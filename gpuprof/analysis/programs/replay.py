"""A step as a graph of what waits for what. Edit it and replay it, and the next bound limits the gain."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gpuprof.analysis.programs.costs import HOST_CAUSES, LAUNCHING, Costs, in_columns
from gpuprof.analysis.programs.coverage import Coverage
from gpuprof.analysis.programs.host_time import HostTime
from gpuprof.analysis.programs.window import Window
from gpuprof.analysis.traces.host import UNRECORDED, times_of
from gpuprof.analysis.traces.spans import Times
from gpuprof.analysis.traces.work import Work
from gpuprof.causes import Cause
from gpuprof.model.table import Indices, Mask

Floats = NDArray[np.float64]

_NONE = -1
START_LATENCY_NS = 4_000  # from the end of a launch call until an idle GPU starts its work
_QUEUED_GAP_NS = 1_200  # between two queued kernels, where the trace shows none
_HANDOVER_NS, _MOST_CANDIDATES = 3_000, 4  # an engine takes up its next piece as it finishes the last
CLOCK_SKEW_NS = 20_000  # between the host's timestamps and the GPU's


@dataclass(frozen=True, eq=False)
class Plan:
    """The host makes its calls in order. Work starts once it is launched and what it follows has ended."""

    # Of each call
    costs: Costs  # until it has launched its work or begins to wait
    waits: Mask
    reasons: Indices
    spared: dict[int, frozenset[int]]  # the streams that a wait leaves running
    # Of each piece of work
    calls: Indices
    streams: Indices
    follows: Indices  # work on another stream, or _NONE
    latencies: Floats  # from its launch
    gaps: Floats  # from the end of what it follows
    durations: Floats
    engines: Indices  # the SMs, or a copy engine

    overlaps: Floats  # of each engine: how many pieces it was seen to run at once
    steps: float
    repeats: bool
    held_ns: float = 0  # of a step, in which the GPU would not run its work, whatever the program changed

    def step_ns(self) -> float:
        """Streams that stop waiting for each other still share the SMs and the copy engines."""
        busy = np.bincount(self.engines, self.durations, len(self.overlaps)) / self.overlaps
        return max(self._replayed_ns(), float(busy.max(initial=0)) / self.steps + self.held_ns)

    def _replayed_ns(self) -> float:
        """In a loop, that of a second lap, which starts with the queue that the first one leaves."""
        costs, waits, spared = self.costs.sum(axis=1).tolist(), self.waits.tolist(), self.spared
        work: list[list[tuple[int, int, int, float, float, float]]] = [[] for _ in range(len(costs) + 1)]
        columns = self.calls, self.streams, self.follows, self.latencies, self.gaps, self.durations
        for row, (call, *rest) in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
            work[call + 1].append((row, *rest))
        host, laps = 0.0, [0.0]
        tails, ends = dict.fromkeys(self.streams.tolist(), 0.0), [0.0] * (len(self.calls) + 1)
        for _ in range(1 + self.repeats):
            for call, (cost, waiting, pieces) in enumerate(
                zip([0, *costs], [False, *waits], work, strict=True)
            ):
                host += cost
                for row, stream, follows, latency, gap, duration in pieces:
                    start = max(host + latency, tails[stream] + gap, ends[follows] + gap)
                    tails[stream] = ends[row] = start + duration
                if waiting:
                    running = spared.get(call - 1, ())
                    host = max([host, *(end for stream, end in tails.items() if stream not in running)])
            laps.append(host)
            laps.append(max(tails.values(), default=0))
        if not self.repeats:
            return max(*laps, 1) / self.steps
        # The slower of the two sets the pace, whichever is ahead.
        return max(laps[3] - laps[1], min(laps[4] - laps[2], max(laps[3:]) - max(laps[1:3])), 1) / self.steps

    def host_ns(self, cause: Cause) -> float:
        return float(self.costs[:, HOST_CAUSES.index(cause)].sum()) / self.steps

    def waits_for(self, cause: Cause) -> Indices:
        return np.flatnonzero(self.waits & (self.reasons == HOST_CAUSES.index(cause)))

    def with_durations(self, work: Mask, scale: float | Floats) -> Self:
        return replace(self, durations=np.where(work, self.durations * scale, self.durations))

    def with_launches(self, work: Mask, scale: float | Floats) -> Self:
        """With this share of the cost of launching that work: on the host, and between kernels."""
        scales = np.where(work, scale, 1)
        count = len(self.costs) + 1
        launched = np.bincount(self.calls + 1, minlength=count)[1:]
        left = np.bincount(self.calls + 1, scales, minlength=count)[1:]
        costs = self.costs.copy()
        costs[:, LAUNCHING] *= np.where(launched, left / launched.clip(min=1), 1)
        return replace(self, costs=costs, gaps=self.gaps * scales)

    def with_host_time(self, cause: Cause, scale: float) -> Self:
        return replace(self, costs=self.costs * np.where(np.array(HOST_CAUSES) == cause, scale, 1))

    def with_waits(self, cause: Cause, per_step: float) -> Self:
        """Those that stay are evenly spread, and the last is among them."""
        own, waits = self.waits_for(cause), self.waits.copy()
        kept = min(math.ceil(per_step * self.steps - 0.01), len(own))
        waits[own] = False
        waits[own[np.linspace(len(own) - 1, -1, kept, endpoint=False).round().astype(int)]] = True
        return replace(self, waits=waits)

    def on_own_stream(self, work: Mask) -> Self:
        """Beside the other work, and with nothing that waits for it but the next of its kind."""
        stream = int(self.streams.max(initial=0)) + 1
        follows = np.where(work | np.append(work, False)[self.follows], _NONE, self.follows)
        spared = {
            call: self.spared.get(call, frozenset()) | {stream}
            for call in np.flatnonzero(self.waits).tolist()
        }
        return replace(self, streams=np.where(work, stream, self.streams), follows=follows, spared=spared)


def plan_of(work: Work, window: Window, host: HostTime, engines: Indices) -> Plan:
    """Without the tracer's cost."""
    starts, ends = work.starts[window.work], work.ends[window.work]
    streams = np.unique(work.events.numbers("lane")[window.work], return_inverse=True)[1]
    call_ends = times_of(host.calls)[1]
    queued = np.append(call_ends, -np.inf)[host.call_of]
    behind = _ends_before(streams, ends)
    follows = _dependencies(streams, starts, ends, np.maximum(queued, behind))
    # Work that starts before its stream's last has ended, as a graph's branches do, counts from that end.
    starts = np.clip(behind, starts, ends)
    ready = np.maximum(behind, np.append(ends, -np.inf)[follows])
    was_queued = (queued + START_LATENCY_NS < ready) | (np.diff(host.call_of, prepend=-2) == 0)
    was_queued &= np.isfinite(ready)
    gaps = (starts - ready).clip(min=0)
    usual = np.median(gaps[was_queued]) if was_queued.any() else _QUEUED_GAP_NS
    # Something that the trace does not show held it back, such as another process or a busy copy engine.
    held = ~was_queued & (starts - queued > CLOCK_SKEW_NS) & np.isfinite(queued)
    # The time that a blocking call takes for itself comes after its wait.
    own = in_columns(host.untraced_own_ns, host.own_columns)
    late = np.roll(own * host.blocks[:, None], 1, axis=0)
    return Plan(
        costs=host.untraced_pauses + own * ~host.blocks[:, None] + late,
        waits=host.blocks,
        reasons=host.reasons,
        spared=_spared(host, streams, ends),
        calls=np.maximum.accumulate(host.call_of),
        streams=streams,
        follows=follows,
        latencies=np.where(held, starts - queued, START_LATENCY_NS),
        gaps=np.where(was_queued, gaps, min(usual, START_LATENCY_NS)),
        durations=(ends - starts).astype(float),
        engines=engines,
        overlaps=np.array(
            [_overlap(starts[engines == e], ends[engines == e]) for e in range(engines.max(initial=0) + 1)]
        ),
        steps=window.steps,
        repeats=window.repeats,
    )


def _overlap(starts: Floats, ends: Times) -> float:
    whole = np.array([starts.min(initial=0)]), np.array([ends.max(initial=0)])
    return max(float((ends - starts).sum() / (Coverage(starts, ends).within(*whole)[0] or 1)), 1)


def _ends_before(streams: Indices, ends: Times) -> Floats:
    """When each piece's stream had finished all that was launched before it."""
    behind = np.full(len(ends), -np.inf)
    for stream in np.unique(streams).tolist():
        own = np.flatnonzero(streams == stream)
        behind[own[1:]] = np.maximum.accumulate(ends[own])[:-1]
    return behind


def _dependencies(streams: Indices, starts: Times, ends: Times, ready: Floats) -> Indices:
    """Tracers do not say which event a stream waited for. It is the work that ended just as this began."""
    order, rows = np.argsort(ends, kind="stable"), np.arange(len(ends))
    nearest, follows = np.searchsorted(ends[order], starts + _HANDOVER_NS), np.full(len(ends), _NONE)
    for back in range(_MOST_CANDIDATES, 0, -1):
        other = order[(nearest - back).clip(min=0)]
        just_ended = (ends[other] > ready) & (np.abs(starts - ends[other]) < CLOCK_SKEW_NS)
        follows = np.where(just_ended & (streams[other] != streams) & (other < rows), other, follows)
    return follows


def _spared(host: HostTime, streams: Indices, ends: Times) -> dict[int, frozenset[int]]:
    waits, spared = np.flatnonzero(host.blocks), dict[int, frozenset[int]]()
    returns = times_of(host.calls)[1][waits]
    for stream in np.unique(streams).tolist():
        own = np.flatnonzero((streams == stream) & (host.call_of != UNRECORDED))
        # A copy from pageable memory returns when its last part is on its way, so only earlier calls count.
        busy_until = np.append(0, ends[own])[np.searchsorted(host.call_of[own], waits)]
        for call in waits[busy_until > returns + CLOCK_SKEW_NS].tolist():
            spared[call] = spared.get(call, frozenset()) | {stream}
    return spared
