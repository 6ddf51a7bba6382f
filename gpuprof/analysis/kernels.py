"""The unit of analysis: launches of one kernel, with one shape and resources, in one NVTX range."""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gpuprof.analysis.arrays import filled, order_by
from gpuprof.analysis.joining import ProfiledLaunches, similar_times
from gpuprof.analysis.listed_launches import ListedLaunches
from gpuprof.analysis.numbered_ranges import places_of
from gpuprof.analysis.remarks import metrics_in_remarks
from gpuprof.kernel_names import short_name
from gpuprof.metrics import CATALOGUE
from gpuprof.model import (
    Device,
    Dimensions,
    Instruction,
    KernelIdentity,
    Launch,
    Run,
    Table,
    Timer,
    VariantResult,
)
from gpuprof.model.flat import counters_of
from gpuprof.model.scopes import Names
from gpuprof.model.suite import variants_of
from gpuprof.model.table import Indices

Rows = Sequence[int] | Indices


@dataclass(frozen=True, eq=False)
class MeasuredKernel:
    """`kernel["key"]` is a catalogue metric for the mean launch, or None where it was not recorded."""

    name: str
    device: Device
    launches: int
    duration_ns: float | None  # of the mean launch
    metrics: Mapping[str, float] = field(repr=False)
    timer: Timer = "ncu"
    grid: Dimensions | None = None
    block: Dimensions | None = None
    ranges: tuple[str, ...] = ()
    rank: int | None = None
    indices: Indices = field(default_factory=partial(np.arange, 0), repr=False)  # into Run.timed
    profiled_rows: tuple[int, ...] = field(default=(), repr=False)  # into Run.launches: those with counters
    # Of a traced kernel: the same launches, each with the time and the counters that ncu measured.
    profiled: "MeasuredKernel | None" = field(default=None, repr=False)
    is_summary: bool = False  # its rows are means, in no order of launch
    variant_path: Names = ()  # in a suite: its family, problem and variant
    # The suite variant whose declared work is this one launch. Inferred attribution must not read it.
    variant: VariantResult | None = field(default=None, repr=False)
    distinct_name: str | None = None  # among its run's kernels
    instructions: Table[Instruction] | None = field(default=None, repr=False)  # of its profiled launches

    def __getitem__(self, key: str) -> float | None:
        return self.metrics.get(CATALOGUE[key].key)  # a misspelt key raises

    @property
    def short_name(self) -> str:
        return self.distinct_name or short_name(self.name)

    @property
    def with_counters(self) -> "MeasuredKernel":
        """What to diagnose. Counters explain the time that was measured with them, and no other timer's."""
        return self.profiled or self

    @cached_property
    def rows(self) -> tuple[int, ...]:
        """Its `indices`, which are quicker where there may be a million."""
        return tuple(self.indices.tolist())

    @property
    def first_row(self) -> int:
        """-1 if no profiler saw it."""
        return int(self.indices[0]) if len(self.indices) else -1

    def launched(self, times: int) -> "MeasuredKernel":
        """With the same mean launch."""
        return replace(self, launches=times, profiled=self.profiled and self.profiled.launched(times))

    @property
    def total_ns(self) -> float | None:
        return None if self.duration_ns is None else self.duration_ns * self.launches


def kernels_of(run: Run) -> list[MeasuredKernel]:
    """The run's kernels in order of first launch. A suite without counters has one for each variant."""
    if not run.timed:
        return list(_timed_kernels(run))
    launches = run.timed
    places = [
        _numbered([msgspec.structs.replace(kernel, mangled_name=None) for kernel in run.kernels])[
            launches.numbers("kernel")
        ],
        _numbered(places_of(run))[launches.numbers("scope")],
        launches.numbers("device"),
        launches.codes("process")[0],
        filled(launches.numbers("rank"), -1),
        # A failed launch has no time, and must not be counted at the mean of the others.
        np.isnan(launches.numbers("duration_ns")),
    ]
    order, starts = order_by(places)
    return group_kernels(run, sorted(np.split(order, starts[1:]), key=itemgetter(0)))


def events_of(run: Run, rows: Indices) -> Indices:
    """The events of these launches of `run.timed`, for those that are on a timeline."""
    return run.kernel_events[rows[rows < len(run.kernel_events)]]


def kernel_of_each_event(run: Run, kernels: Sequence[MeasuredKernel]) -> Indices:
    """Its place in `kernels`, or -1."""
    places = np.full(len(run.events), -1)
    for place, kernel in enumerate(kernels):
        places[events_of(run, kernel.indices)] = place
    return places


def group_kernels(run: Run, groups: Sequence[Rows]) -> list[MeasuredKernel]:
    """One kernel for each group of launches, given as indices into `run.timed`."""
    kernels = _measured(run, run.timed, groups)
    if run.timed is run.launches or not run.counters.columns:
        return kernels
    known, identities = ProfiledLaunches(run), run.timed.numbers("kernel")
    rows = {kernel: known.of(run.kernels[identities[kernel.first_row]], kernel.ranges) for kernel in kernels}
    joined = [kernel for kernel in kernels if rows[kernel]]
    profiled = dict(
        zip(joined, _measured(run, run.launches, [rows[kernel] for kernel in joined]), strict=True)
    )
    return [_joined(kernel, profiled[kernel]) if kernel in profiled else kernel for kernel in kernels]


def _joined(traced: MeasuredKernel, profiled: MeasuredKernel) -> MeasuredKernel:
    if not similar_times(traced.duration_ns or 0, profiled.duration_ns or 0):
        return traced
    traced = replace(traced, profiled_rows=profiled.profiled_rows, instructions=profiled.instructions)
    under_ncu: dict[str, Any] = {
        "device": profiled.device,
        "duration_ns": profiled.duration_ns,
        "metrics": profiled.metrics,
    }
    return replace(traced, profiled=replace(traced, timer="ncu", **under_ncu))


def _measured(run: Run, launches: Table[Launch], groups: Sequence[Rows]) -> list[MeasuredKernel]:
    """`launches` is `run.timed` or `run.launches`."""
    if not groups:
        return []
    rows = np.concatenate(groups)
    starts = np.cumsum([0, *map(len, groups[:-1])])
    counts, durations = launches.numbers("count").astype(float), launches.numbers("duration_ns")
    times = counts * durations if np.all(durations > 0) else counts

    def means(values: NDArray[np.float64], weights: NDArray[np.float64]) -> list[float]:
        own, known = values[rows], weights[rows]
        missing = np.isnan(own)
        own[missing] = known[missing] = 0
        with np.errstate(invalid="ignore"):
            sums = np.add.reduceat(own * known, starts)
            return list((sums / np.add.reduceat(known, starts)).tolist())

    counters, has_counters = counters_of(run, launches), launches is run.launches
    remarked = metrics_in_remarks(run) if has_counters else {}
    columns = {key: means(values, counts) for key, values in remarked.items()} | {
        key: means(values, times if metric.is_rate else counts)
        for key, metric in CATALOGUE.items()
        if (values := counters.metric(key)) is not None
    }
    firsts, identities = launches.take(rows[starts]), list(run.kernels)
    totals, declared = (
        np.add.reduceat(launches.numbers("count")[rows], starts).tolist(),
        _single_launch_variants(run),
    )
    kernels, places = [], places_of(run)
    listed = ListedLaunches(run) if has_counters and run.instructions else None
    for index, (group, first, duration) in enumerate(
        zip(groups, firsts, means(durations, counts), strict=True)
    ):
        identity, own = identities[first.kernel], np.asarray(group, np.intp)
        kernels.append(
            MeasuredKernel(
                name=identity.name,
                distinct_name=run.short_names[identity.name],
                device=run.devices[first.device],
                launches=totals[index],
                duration_ns=None if math.isnan(duration) else duration,
                metrics=_shape_metrics(identity)
                | {key: column[index] for key, column in columns.items() if not math.isnan(column[index])},
                timer=first.timer,
                grid=identity.grid,
                block=identity.block,
                ranges=places[first.scope],
                is_summary=totals[index] > len(group),
                rank=first.rank,
                indices=own,
                profiled_rows=tuple(own.tolist()) if has_counters else (),
                variant_path=run.variant_paths[first.scope],
                variant=declared.get(run.ranges[first.scope]),
                instructions=listed.of(own.tolist()) if listed else None,
            )
        )
    return kernels


def timed_kernel(variant: VariantResult, device: Device, path: Names) -> MeasuredKernel:
    """A variant as its event timings and its declaration describe it, with no counters."""
    shape = variant.shapes[0] if len(variant.shapes) == 1 else None
    metrics: dict[str, float] = {}
    if shape:
        metrics = {
            "block_size": math.prod(shape.block),
            "grid_size": math.prod(shape.grid),
            "registers": shape.registers,
            "static_shared_bytes": 0,
            "dynamic_shared_bytes": shape.shared_bytes,
        }
    return MeasuredKernel(
        name=variant.name,
        device=device,
        launches=1,
        duration_ns=statistics.median(sample.duration_ns for sample in variant.samples),
        metrics=metrics,
        timer="events",
        grid=shape.grid if shape else None,
        block=shape.block if shape else None,
        ranges=path,
        variant_path=path,
        variant=variant,
    )


def _numbered(values: Sequence[Hashable]) -> NDArray[np.intp]:
    """The same number for equal values."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _shape_metrics(kernel: KernelIdentity) -> dict[str, float]:
    sizes = {"block_size": kernel.block, "grid_size": kernel.grid}
    return {key: math.prod(size) for key, size in sizes.items() if size}


def _timed_kernels(run: Run) -> Iterator[MeasuredKernel]:
    for ranges, variant in variants_of(run.families):
        if variant.samples and variant.role != "sweep":
            yield timed_kernel(variant, run.devices[0], ranges)


def _single_launch_variants(run: Run) -> dict[tuple[str, ...], VariantResult]:
    launches: dict[tuple[str, ...], int] = defaultdict(int)
    for launch in run.launches if run.is_suite else ():
        launches[run.ranges[launch.scope]] += launch.count
    return {ranges: variant for ranges, variant in variants_of(run.families) if launches[ranges] == 1}
