"""Finds the job of each kernel and copy of a trace."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpuprof.analysis.arrays import filled, numbered
from gpuprof.analysis.programs.job import Job, job_of
from gpuprof.analysis.programs.places import Places
from gpuprof.analysis.programs.shapes import demand_of
from gpuprof.libraries import pytorch
from gpuprof.libraries.kernels import Category
from gpuprof.model import EventKind, Run
from gpuprof.model.table import Indices, Mask

_MOST_BETWEEN = 8  # launches between attention's products and its softmax: a scale, a mask, casts, dropout


class Jobs:
    """The job of each piece of work on the GPU, in one of a run's traces or in all of them."""

    def __init__(self, run: Run, trace: int | None = None) -> None:
        self.places = Places(run)
        self._wanted = (
            np.full(len(run.events), True) if trace is None else run.events.numbers("trace_id") == trace
        )
        rows = self._rows(run, "kernel", "graph", "copy", "migration")
        work = run.events.take(rows)
        places = np.array(self.places.numbers)[work.numbers("scope")]
        is_copy = work.has("kind", "copy")
        traits = [
            places,
            work.codes("name")[0],
            filled(work.numbers("kernel"), -1),
            filled(work.numbers("bytes"), 0) * is_copy,
            work.codes("direction")[0],
            self._in_written_out_attention(places, work.numbers("trace_id"), work.where("kind", "kernel")),
        ]
        firsts, numbers = numbered(traits)
        kernels = list(run.kernels)
        jobs = [
            job_of(event, self.places[event.scope], kernels, bool(written_out))
            for event, written_out in zip(work.take(firsts), traits[-1][firsts], strict=True)
        ]
        self.numbers = np.full(len(run.events), -1)  # for each of the run's events, into `distinct`
        self.numbers[rows] = numbers
        launches, times = (
            np.bincount(numbers),
            np.bincount(numbers, work.numbers("duration_ns")).astype(float),
        )
        self.distinct = self._with_demands(run, jobs, places[firsts], launches, times)

    def _rows(self, run: Run, *kinds: EventKind) -> Indices:
        rows = run.events.where("kind", *kinds)
        return rows.compress(self._wanted[rows])

    def _in_written_out_attention(self, places: Indices, traces: Indices, kernels: Indices) -> Mask:
        """A softmax between batched products, with them and all in between. Backward, each product is two."""
        names = [place.operator.name if place.operator else "" for place in self.places.distinct]
        softmax = np.array([bool(pytorch.SOFTMAX.fullmatch(name)) for name in names])[places[kernels]]
        products = np.flatnonzero(np.isin(names, pytorch.BATCHED_PRODUCTS)[places[kernels]])
        copies = np.array(
            [
                place.is_in("aten::reshape", "aten::matmul") and place.is_in("aten::clone")
                for place in self.places.distinct
            ]
        )[places[kernels]]
        inside = np.zeros(len(places), bool)
        for middle in np.flatnonzero(softmax).tolist():
            reach = 2 if "backward" in names[places[kernels[middle]]] else 1
            after = int(np.searchsorted(products, middle))
            if not reach <= after <= len(products) - reach:
                continue
            near = max(middle - products[after - 1], products[after] - middle) <= _MOST_BETWEEN
            start, last = products[after - reach], kernels[products[after + reach - 1]]
            while start and copies[start - 1]:  # they lay the operands out, which a fused kernel does without
                start -= 1
            first = kernels[start]
            inside[first : last + 1] |= near and traces[first] == traces[last]
        return inside

    def _with_demands(
        self, run: Run, jobs: list[Job], places: Indices, launches: Indices, times: NDArray[np.float64]
    ) -> list[Job]:
        """An operator's FLOPs and bytes are shared among its kernels by their time."""
        by_place: dict[int, list[int]] = defaultdict(list)
        for number, place in enumerate(places.tolist()):
            if jobs[number].kind == "kernel" and jobs[number].place.operator:
                by_place[place].append(number)
        scopes = run.events.numbers("scope")[self._rows(run, "operator")]
        visits = np.bincount(np.array(self.places.numbers)[scopes], minlength=len(self.places.distinct))
        # gpuprof's own tracer sees only a few calls of each operator.
        sees_every_call = all("operators" in (trace.options or ()) for trace in run.traces)
        for place, numbers in by_place.items():
            if not (working := _working(jobs, numbers)):
                continue
            longest = max(working, key=times.__getitem__)
            calls = min(visits[place], launches[numbers].sum()) if sees_every_call else launches[longest]
            demand = demand_of(jobs[longest].place, jobs[longest].category, jobs[longest].name)
            for number in working:
                share = calls * times[number] / (times[working].sum() or 1) / launches[number]
                flops, moved = (None if amount is None else float(amount * share) for amount in demand)
                jobs[number] = replace(jobs[number], flops=flops, bytes=moved)
        return jobs


def _working(jobs: list[Job], numbers: list[int]) -> list[int]:
    """Which of an operator's kernels do its work. None, if that may be fused into a collective."""
    own = [n for n in numbers if not jobs[n].communicates]
    if len(own) < len(numbers):
        return [n for n in own if jobs[n].multiplies]
    return [n for n in own if jobs[n].category != Category.LAYOUT] or own
