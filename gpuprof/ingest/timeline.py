"""From any tracer's events to a timeline with its scopes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuprof.errors import GpuprofError
from gpuprof.ingest.nesting import nested
from gpuprof.ingest.occurrences import UNCORRELATED, Occurrences
from gpuprof.ingest.patterns import Message, Patterns, Transfer
from gpuprof.ingest.stream_order import cut_overlong_copies
from gpuprof.metrics import CATALOGUE
from gpuprof.model import Device, Event, EventKind, KernelIdentity, Provenance, Run, Scope, Table, Trace
from gpuprof.model.table import Indices, whole_numbers
from gpuprof.model.timeline import GPU_KINDS

__all__ = ["Message", "TimelineBuilder", "Transfer", "with_left_out"]

# Operators and functions are not always recorded, so they do not move a trace's start.
_CONTEXT_KINDS = ("module", "operator", "function")
# Of an event, and from the middle of a trace to its start. A tracer may stamp an event by another clock.
_LONGEST_NS = CATALOGUE["duration"].bounds.most
_WHOLE_GRAPHS = (
    "CUDA graphs were traced whole, so their kernels are not listed and kernel time leaves them out. "
    "To list them, record with nsys profile --cuda-graph-trace=node, which slows each graph's launch."
)


class TimelineBuilder:
    """A reader adds one process's events, in any order and on one clock, and then takes the run.

    It adds them one by one, or in bulk with `extend`, after it has described each of `patterns` once.
    """

    def __init__(self) -> None:
        self.patterns = Patterns()
        self._batches: list[Occurrences] = []
        self._rows: list[tuple[int, float, int, int, int]] = []  # since the last batch
        self.works_for: dict[int, int] = {}  # a thread, such as autograd's, and the one whose scopes it is in
        self.origin_ns: float = 0  # once the run is taken: where its times start, on the tracer's clock

    @property
    def has_kernels(self) -> bool:
        return bool(self.patterns.kernels)

    def extend(self, batch: Occurrences) -> None:
        self._close_batch()
        self._batches.append(batch)

    def kernel(
        self,
        identity: KernelIdentity,
        start_ns: float,
        duration_ns: int,
        stream: int,
        gpu: int,
        correlation: int | None,
        message: Message | None = None,
    ) -> None:
        self._add(self.patterns.kernel(identity, gpu, message), start_ns, duration_ns, stream, correlation)

    def copy(
        self,
        name: str,
        start_ns: float,
        duration_ns: int,
        stream: int,
        gpu: int,
        correlation: int | None,
        what: Transfer,
    ) -> None:
        self._add(self.patterns.copy(name, gpu, what), start_ns, duration_ns, stream, correlation)

    def graph(
        self, start_ns: float, duration_ns: int, stream: int, gpu: int, correlation: int | None
    ) -> None:
        self._add(self.patterns.graph(gpu), start_ns, duration_ns, stream, correlation)

    def migration(self, cause: str, start_ns: float, duration_ns: int, gpu: int, what: Transfer) -> None:
        self._add(self.patterns.migration(cause, gpu, what), start_ns, duration_ns, 0, None)

    def call(
        self, name: str, start_ns: float, duration_ns: int, thread: int, correlation: int | None
    ) -> None:
        self._add(self.patterns.call(name), start_ns, duration_ns, thread, correlation)

    def visit(self, scope: Scope, name: str, start_ns: float, duration_ns: int, thread: int) -> None:
        self._add(self.patterns.visit(scope, name), start_ns, duration_ns, thread, None)

    def run(self, trace: Trace, provenance: Provenance, devices: dict[int, Device]) -> Run:
        """`devices` describes GPUs by their numbers. Those that did no work are left out."""
        patterns = Table(Event, self.patterns)
        is_work = patterns.has("kind", *GPU_KINDS)
        occurred, impossible = self._in_order(patterns)
        if impossible and not is_work[occurred.patterns].any():
            raise GpuprofError(f"{trace.name} has no GPU work at a possible time. Record it again.")
        # The driver moves pages on no stream, and in no call's name.
        migrations = patterns.has("kind", "migration")[occurred.patterns]
        occurred.lanes[migrations], occurred.correlations[migrations] = 0, UNCORRELATED
        mended = cut_overlong_copies(occurred, patterns)
        tree, places = nested(occurred, patterns, list(self.patterns.visited), self.works_for)
        gpus = self.patterns.gpus
        patterns = patterns.with_columns(device=is_work * np.searchsorted(gpus, patterns.numbers("device")))
        events = patterns.take(occurred.patterns).with_columns(
            start_ns=whole_numbers(occurred.starts_ns),
            duration_ns=whole_numbers(occurred.durations_ns),
            lane=whole_numbers(occurred.lanes),
            correlation=whole_numbers(occurred.correlations, occurred.correlations != UNCORRELATED),
            scope=whole_numbers(places),
        )
        has_graphs = bool(patterns.has("kind", "graph")[occurred.patterns].any())
        run = Run(
            name="",
            provenance=provenance,
            devices=tuple(devices.get(gpu, Device()) for gpu in gpus),
            kernels=self.patterns.kernel_table(),
            traces=(trace,),
            events=events,
            scopes=tree.table(),
            warnings=(*tree.warnings.values(), *mended, *[_WHOLE_GRAPHS] * has_graphs),
        )
        return with_left_out(run, impossible, "have impossible times")

    def _add(
        self, pattern: int, start_ns: float, duration_ns: int, lane: int, correlation: int | None
    ) -> None:
        self._rows.append(
            (pattern, start_ns, duration_ns, lane, UNCORRELATED if correlation is None else correlation)
        )

    def _close_batch(self) -> None:
        if self._rows:
            self._batches.append(Occurrences(*(np.array([row[i] for row in self._rows]) for i in range(5))))
            self._rows.clear()

    def _in_order(self, patterns: Table[Event]) -> tuple[Occurrences, list[EventKind]]:
        """Each before those inside it, and the kinds of those that no recording could have."""
        self._close_batch()
        occurred = Occurrences.joined(self._batches)
        self._batches.clear()
        starts, durations = occurred.starts_ns, occurred.durations_ns
        is_work, is_context = (
            patterns.has("kind", *some)[occurred.patterns] for some in (GPU_KINDS, _CONTEXT_KINDS)
        )
        order = _outermost_first(starts, durations)
        work = order[is_work[order]] if is_work.any() else order
        middle = starts[work[len(work) // 2]]
        possible = (np.abs(starts - middle) <= _LONGEST_NS) & (durations <= _LONGEST_NS)
        impossible = patterns.take(occurred.patterns[~possible]).values("kind")
        self.origin_ns = starts.min(initial=middle, where=possible & ~is_context).item()
        occurred = occurred.at(order[possible[order]])
        starts = np.round(occurred.starts_ns - self.origin_ns).astype(np.int64, copy=False)
        return occurred._replace(starts_ns=starts), impossible


def _outermost_first(starts: NDArray[Any], durations: NDArray[Any]) -> Indices:
    """A trace is nearly in order of start, and sorting it all by duration would take longest."""
    order = np.argsort(starts, kind="stable")
    equal = np.diff(starts[order]) == 0
    tied = np.append(equal, False) | np.append(False, equal)
    rows = order[tied]
    order[tied] = rows[np.lexsort((-durations[rows], starts[rows]))]
    return order


def with_left_out(run: Run, kinds: Sequence[EventKind | None], fault: str) -> Run:
    """The run, knowing of events that it lacks. Only the GPU's are work that was lost."""
    said = f"{len(kinds):,} of the trace's events {fault} and were left out."
    if any(kind in GPU_KINDS for kind in kinds):
        return run.cut_short(said)
    return (
        replace(run, warnings=(*run.warnings, f"{said} None of them is work on the GPU.")) if kinds else run
    )
