"""What the host spends its time on between one launch and the next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpuprof.analysis.programs.costs import (
    ALLOCATING,
    COMPILING,
    COPYING,
    HOST_CAUSES,
    LAUNCHING,
    LOADING,
    PAGING,
    WAITING,
    WORKING,
    Costs,
    in_columns,
)
from gpuprof.analysis.programs.coverage import Coverage
from gpuprof.analysis.programs.job import Job
from gpuprof.analysis.programs.jobs import Jobs
from gpuprof.analysis.programs.tracer_cost import tracer_slowdown, untraced_pauses
from gpuprof.analysis.programs.window import Window
from gpuprof.analysis.traces.host import UNRECORDED, named, recorded, times_of
from gpuprof.analysis.traces.spans import Times
from gpuprof.analysis.traces.timeline import Timeline
from gpuprof.analysis.traces.work import Work
from gpuprof.libraries import calls as cuda
from gpuprof.libraries import pytorch
from gpuprof.libraries.kernels import Category
from gpuprof.model import Event, Table
from gpuprof.model.table import Indices, Mask

GRAPH_LAUNCH_NS = 10_000  # tracing a graph's nodes makes its launch many times longer
_STALL_NS = 1_000_000  # planning takes longer than this, and dispatching an operator far less
_WAKING_NS = 50_000  # a wait that has nothing else to do returns within this of the work's end
_NEARLY_FULL = 900  # launches: the driver queues about 1,024
_QUICKEST = 0.25  # of the launches

_LaunchTest = Callable[[Callable[[Job], bool]], Mask]  # which calls launched such a job


@dataclass(frozen=True, eq=False)
class HostTime:
    """The calls that launch, wait or allocate, in order. Threads count as one, as they do in Python."""

    calls: Table[Event]
    call_of: Indices  # for each of the window's launches, or UNRECORDED
    pause_starts: Times
    blocks: Mask  # it returns only when the GPU has caught up
    reasons: Indices  # the column of the cause of its wait
    own_columns: Indices
    blocked_ns: NDArray[np.float64]
    pauses: Costs  # before each call, as traced
    own_ns: NDArray[np.float64]  # in it, while it was not blocked
    idle: Costs  # for how long the GPU had nothing queued meanwhile
    untraced_pauses: Costs
    untraced_own_ns: NDArray[np.float64]
    visits: Table[Event]  # to scopes, by the same threads

    @property
    def recorded(self) -> Costs:
        return self.pauses + in_columns(self.own_ns, self.own_columns)

    @property
    def is_graph_launch(self) -> Mask:
        return named(self.calls, cuda.LAUNCHES_A_GRAPH.search)


def host_time(timeline: Timeline, window: Window, jobs: Jobs, starved: Coverage) -> HostTime:
    work = timeline.work
    calls, call_of, visits = _calls_and_visits(timeline, window)
    starts, ends = times_of(calls)
    pause_starts = np.maximum.accumulate(np.append(window.from_ns, ends))[:-1]
    starts, ends = np.maximum(starts, pause_starts), np.maximum(ends, pause_starts)
    launches = _launch_test(jobs, jobs.numbers[work.rows[window.work]], call_of, len(calls))
    scopes, places = np.unique(calls.numbers("scope"), return_inverse=True)
    plans = np.array([_plans(jobs, scope) for scope in scopes.tolist()], bool)[places]
    blocks, reasons = _roles(calls, launches, plans)

    own_idle, own, long_ns = (
        starved.within(starts, ends),
        (ends - starts).astype(float),
        work.host.long_pause_ns,
    )
    # A launch blocks too, while the GPU's queue is full.
    held = blocks | ((reasons == LAUNCHING) & (own > long_ns))
    blocked = np.where(held, own - own_idle, (reasons == LAUNCHING) * _waits_for_room(work, starts, own))
    own -= blocked
    own_columns = np.where(_trims_a_pool(calls, blocks) & (own > _WAKING_NS), ALLOCATING, reasons)

    pauses = _pauses(timeline, calls, visits, pause_starts, starts, launches, plans, reasons)
    in_pause = starved.within(pause_starts, starts) / (starts - pause_starts).clip(min=1)
    idle = pauses * in_pause[:, None] + in_columns(own_idle, own_columns)
    slowdown = tracer_slowdown(timeline.trace, has_operators=len(visits.where("kind", "operator")) > 0)
    untraced_own = np.where(reasons == LAUNCHING, own / slowdown, own)
    graphs = named(calls, cuda.LAUNCHES_A_GRAPH.search)
    untraced_own[graphs] = untraced_own[graphs].clip(max=GRAPH_LAUNCH_NS)
    untraced = untraced_pauses(pauses, visits, pause_starts, starts, slowdown)
    return HostTime(
        calls,
        call_of,
        pause_starts,
        blocks,
        reasons,
        own_columns,
        blocked,
        pauses,
        own,
        idle,
        untraced,
        untraced_own,
        visits,
    )


def _waits_for_room(work: Work, starts: Times, own_ns: NDArray[np.float64]) -> NDArray[np.float64]:
    """In a full queue a launch waits for one kernel to end, which may be too short to stand out."""
    firsts = (np.diff(work.calls, prepend=UNRECORDED) != 0) & (work.calls != UNRECORDED)
    queued = np.searchsorted(work.launched[firsts], starts)
    queued -= np.searchsorted(np.sort(work.starts[firsts]), starts)
    if not (is_full := queued > _NEARLY_FULL).any():
        return np.zeros_like(own_ns)
    launches = work.calls[firsts]
    unhindered = np.quantile(work.host.ends[launches] - work.host.starts[launches], _QUICKEST)
    return np.where(is_full, (own_ns - unhindered).clip(min=0), 0)


def _calls_and_visits(timeline: Timeline, window: Window) -> tuple[Table[Event], Indices, Table[Event]]:
    host, own = timeline.work.host, timeline.work.calls[window.work]
    launches, lanes = recorded(own), host.calls.numbers("lane")
    meanwhile = np.arange(*np.searchsorted(host.starts[:-1], [window.from_ns, window.until_ns], "right"))
    roles, threads = (cuda.SYNCHRONIZES, cuda.ALLOCATES, cuda.LOADS_CODE), np.unique(lanes[launches])
    matters = named(host.calls.take(meanwhile), lambda name: any(role.search(name) for role in roles))
    chosen = np.union1d(launches, meanwhile[matters & np.isin(lanes[meanwhile], threads)])
    call_of = np.where(own == UNRECORDED, UNRECORDED, np.searchsorted(chosen, own))
    starts, ends = times_of(host.visits)
    visits = np.flatnonzero((ends > window.from_ns) & (starts <= window.until_ns))
    visits = visits[np.isin(host.visits.numbers("lane")[visits], threads)]
    calls = host.calls.take(chosen)
    if len(calls) and not window.repeats:  # so that what the host does after its last call counts too
        busy_until = np.append(ends[visits], timeline.work.ends[timeline.work.is_migration])
        last_ns = min(int(busy_until.max(initial=calls[-1].end_ns)), window.until_ns)
        end = Event("call", "the trace's end", last_ns, 0, calls[-1].lane)
        calls = Table.concatenated([calls, Table(Event, [end])])
    return calls, call_of, host.visits.take(visits)


def _launch_test(jobs: Jobs, numbers: Indices, call_of: Indices, calls: int) -> _LaunchTest:
    """A call goes by the last job that it launched. A million calls share a few jobs."""
    launched = np.full(calls + 1, -1)
    launched[call_of] = numbers
    used, places = np.unique(launched[:-1], return_inverse=True)
    return lambda test: np.array([n >= 0 and test(jobs.distinct[n]) for n in used.tolist()], bool)[places]


def _plans(jobs: Jobs, scope: int) -> bool:
    operator = jobs.places[scope].operator
    return operator is not None and pytorch.PLANS.fullmatch(operator.name) is not None


def _roles(calls: Table[Event], launches: _LaunchTest, plans: Mask) -> tuple[Mask, Indices]:
    """Whether each call blocks, and the cause that its own time goes to."""
    on_device = launches(lambda job: job.category != Category.TRANSFERS)
    uploads, small = launches(lambda job: job.direction == "HtoD"), launches(lambda job: job.is_small_copy)
    staged = launches(lambda job: job.pageable) & ~on_device
    waits = named(calls, cuda.SYNCHRONIZES.search) & ~on_device
    # A small upload is copied aside at once. Any other copy of pageable memory waits for its stream.
    blocks = waits | named(calls, cuda.FREES_AFTER_WAITING.search) | (staged & ~(small & uploads))
    # PyTorch follows a copy with a wait, unless it is told that the copy may be non-blocking.
    for_the_copy = staged & (uploads | ~small)
    scopes = calls.numbers("scope")
    follows = _after(for_the_copy) & (scopes == np.roll(scopes, 1)) & (scopes > 0)
    follows &= ~launches(lambda _: True)
    loads = named(calls, cuda.LOADS_CODE.search)
    # A library that waits or loads code inside an operator is trying plans, and allocates for them too.
    tuning = np.isin(scopes, scopes[plans & (waits | loads)]) & ~on_device
    reasons = np.select(
        [loads | tuning, named(calls, cuda.ALLOCATES.search), blocks & (for_the_copy | follows), blocks],
        [COMPILING, ALLOCATING, COPYING, WAITING],
        LAUNCHING,
    )
    return blocks, reasons


def _trims_a_pool(calls: Table[Event], blocks: Mask) -> Mask:
    """A pool gives freed memory back to the system in the next wait, once the GPU has caught up."""
    waits, trims = np.flatnonzero(blocks), np.zeros(len(calls), bool)
    trims[waits] = np.diff(np.cumsum(named(calls, cuda.FREES_TO_A_POOL.search))[waits], prepend=0) > 0
    return trims


def starvation(timeline: Timeline) -> Coverage:
    """When all the work that had been launched was done."""
    work = timeline.work
    rows = np.flatnonzero(~work.is_migration)
    calls = work.calls[rows]
    queued = np.where(calls == UNRECORDED, -np.inf, np.minimum(work.host.ends[calls], work.starts[rows]))
    done = np.maximum.accumulate(np.append(timeline.steps[0].start_ns, work.ends[rows]))
    until = np.append(queued, timeline.steps[-1].end_ns)
    return Coverage(done[until > done], until[until > done])


def _pauses(
    timeline: Timeline,
    calls: Table[Event],
    visits: Table[Event],
    starts: Times,
    ends: Times,
    launches: _LaunchTest,
    plans: Mask,
    reasons: Indices,
) -> Costs:
    """A short pause is the way to the next call. A long one is something else."""
    work, costs = timeline.work, np.zeros((len(calls), len(HOST_CAUSES)))
    visit_starts, visit_ends = times_of(visits)
    left = (ends - starts).astype(float)
    for column, pattern in ((LOADING, pytorch.LOADER), (COMPILING, pytorch.COMPILER)):
        inside = named(visits, pattern.search)
        costs[:, column] = (
            Coverage(visit_starts[inside], visit_ends[inside]).within(starts, ends).clip(max=left)
        )
        left -= costs[:, column]
    usual = np.minimum(left, np.median(left) if len(left) > 2 else 0)
    # PyTorch's own bookkeeping grows with the number of operators and parameters, as dispatching does.
    inside = named(visits, pytorch.BOOKKEEPING.match)
    bookkeeping = Coverage(visit_starts[inside], visit_ends[inside]).within(starts, ends)
    handed_over = np.diff(calls.numbers("lane"), prepend=calls.numbers("lane")[:1]) != 0
    bookkeeping += handed_over * _STALL_NS
    extra = np.where(left - bookkeeping > work.host.long_pause_ns, left - np.maximum(usual, bookkeeping), 0)

    def mostly_in(starts_ns: Times, ends_ns: Times) -> Mask:
        return Coverage(starts_ns, ends_ns).within(starts, ends) > extra / 2

    planning = named(visits, pytorch.PLANS.fullmatch)
    beside_compiler = (reasons == COMPILING) | _after(reasons == COMPILING)
    stalled, loading = mostly_in(visit_starts[planning], visit_ends[planning]), np.zeros(len(calls), bool)
    if not len(visits.where("kind", "operator")):  # then only the next launch tells
        stalled = plans & _after(launches(lambda job: bool(job.kernel)))
        loading = launches(_uploads_a_batch) & launches(lambda job: job.named.library == "PyTorch").any()
    paging = work.is_migration & ~named(work.events, "prefetch".__eq__)
    touched = np.diff(np.searchsorted(np.sort(work.starts[paging]), [starts, ends]), axis=0)[0] > 0
    columns = np.select(
        [beside_compiler | (stalled & (extra > _STALL_NS)), touched, loading | (costs[:, LOADING] > extra)],
        [COMPILING, PAGING, LOADING],
        WORKING,
    )
    way = np.where(np.isin(reasons, [WAITING, COPYING]), reasons, LAUNCHING)
    return costs + in_columns(extra, columns) + in_columns(left - extra, way)


def _after(calls: Mask) -> Mask:
    """The calls that directly follow these."""
    return np.append(False, calls)[:-1]


def _uploads_a_batch(job: Job) -> bool:
    return job.direction == "HtoD" and not job.is_small_copy
