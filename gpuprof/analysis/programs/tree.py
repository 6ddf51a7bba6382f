"""Kernel time as a tree: from the step, through ranges, modules and operators, down to kernels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from gpuprof.analysis.arrays import numbered
from gpuprof.analysis.kernels import MeasuredKernel, kernel_of_each_event
from gpuprof.analysis.programs.job import Job, job_by_name
from gpuprof.analysis.programs.step import Step
from gpuprof.libraries import pytorch

Kind = Literal["whole", "pass", "range", "module", "category", "operator", "kernel"]


class Key(NamedTuple):
    kind: Kind
    name: str
    identity: object = None  # tells namesakes apart


Path = tuple[Key, ...]


@dataclass(frozen=True, eq=False)
class Leaf:
    """The launches of one kernel from one place: in a step, or in the whole run."""

    job: Job
    kernel: MeasuredKernel | None  # None for a graph that was traced whole
    launches: float
    time_ns: float

    @property
    def name(self) -> str:
        return self.kernel.short_name if self.kernel else self.job.name

    @property
    def scopes(self) -> Path:
        """Its ranges and modules. PyTorch's own ranges only repeat the step and the pass."""
        ranges = (r for r in (self.kernel.ranges if self.kernel else ()) if not pytorch.OWN_RANGE.match(r))
        modules = (Key("module", name) for name in self.job.place.modules)
        return (*(Key("range", name) for name in ranges), *modules)


@dataclass(frozen=True, eq=False)
class Node:
    key: Key
    leaves: Sequence[Leaf]  # all those below it, the longest first
    children: Sequence["Node"]

    @cached_property
    def time_ns(self) -> float:
        return sum(leaf.time_ns for leaf in self.leaves)

    @property
    def launches(self) -> float:
        return sum(leaf.launches for leaf in self.leaves)

    @property
    def is_flat(self) -> bool:
        """Whether it says no more than a list of its kernels."""
        below = self.children
        return below[0].is_flat if len(below) == 1 else not any(child.children for child in below)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def leaves_of_step(step: Step, kernels: Sequence[MeasuredKernel], steps: float = 1) -> list[Leaf]:
    """What `step.kernels` counts, kernel by kernel. `kernels` are all of its run's."""
    work, steady = step.timeline.work, step.timeline.steady_steps
    rows = np.arange(steady[0].work.start, steady[-1].work.stop)
    rows = rows[work.chosen[rows] & (work.is_kernel | work.is_graph)[rows]]
    of_event = kernel_of_each_event(step.run, kernels)
    jobs, owners = step.jobs.numbers[work.rows[rows]], of_event[work.rows[rows]]
    firsts, numbers = numbered([jobs, owners])
    sums = (np.bincount(numbers, weights) for weights in (None, (work.ends - work.starts)[rows]))
    columns = (jobs[firsts], owners[firsts], *(each * steps / len(steady) for each in sums))
    return [
        Leaf(step.jobs.distinct[job], kernels[owner] if owner >= 0 else None, launches, time_ns)
        for job, owner, launches, time_ns in zip(*(column.tolist() for column in columns), strict=True)
    ]


def leaves_of_kernels(kernels: Iterable[MeasuredKernel]) -> list[Leaf]:
    return [Leaf(job_by_name(k.name), k, k.launches, k.total_ns) for k in kernels if k.total_ns]


def tree_of(leaves: Sequence[Leaf]) -> Node:
    trains, by_category = is_training(leaves), has_categories(leaves)

    def path(leaf: Leaf) -> Path:
        job = leaf.job
        category = job.category if by_category else None
        above = path_to(leaf, job.in_pass if trains else None, leaf.scopes, category, job.operator_name)
        return (*above, Key("kernel", leaf.name, leaf.kernel))

    return grown(leaves, path)


def path_to(
    leaf: Leaf, in_pass: str | None, scopes: Path, category: str | None, operator: str | None
) -> Path:
    """A category stands in where no range or module says what a kernel is for."""
    keys = [
        in_pass and Key("pass", in_pass),
        *(scopes or [category and category != in_pass and Key("category", str(category))]),
        operator and operator != leaf.job.name and Key("operator", operator),  # Triton's are named alike
    ]
    return tuple(key for key in keys if isinstance(key, Key))


def is_training(leaves: Iterable[Leaf]) -> bool:
    return any(leaf.job.in_pass == "backward" for leaf in leaves)


def has_categories(leaves: Iterable[Leaf]) -> bool:
    return any(leaf.job.named.library for leaf in leaves)


def grown(leaves: Iterable[Leaf], path_of: Callable[[Leaf], Path]) -> Node:
    def node(key: Key, members: Sequence[Leaf], depth: int) -> Node:
        groups: dict[Key, list[Leaf]] = defaultdict(list)
        for leaf in members if key.kind != "kernel" else ():
            groups[paths[leaf][depth]].append(leaf)
        return Node(key, members, [node(inner, own, depth + 1) for inner, own in groups.items()])

    paths = {leaf: path_of(leaf) for leaf in sorted(leaves, key=lambda leaf: -leaf.time_ns)}
    return node(Key("whole", ""), list(paths), 0)
