"""Changes that show across a whole step, and that the changes of single kernels may follow from."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpuprof.analysis.programs.differences.difference import Both, Version, differs, ratio
from gpuprof.analysis.programs.job import Job
from gpuprof.analysis.programs.tally import Tally
from gpuprof.causes import Cause
from gpuprof.kernel_names import parse_name
from gpuprof.libraries.kernels import MATRIX_CATEGORIES, Category, converts_layout

SAME_WORK = 1.03
MANY_MORE = 1.5
_OTHER_SHARE = 0.3
_HIDDEN = 0.15  # a change in the share of some work that runs beside other work
_SAME_PROGRAM = 1.15  # in launches; a library picks other kernels for other sizes
_FOLLOWS_ITS_GRID = 1.4

OVERLAPPING: dict[str, Callable[[Job], bool]] = {
    "copies": lambda job: job.category == Category.TRANSFERS,
    "collectives": lambda job: job.category == Category.COMMUNICATION,
    "kernels": lambda job: job.kind != "copy" and job.category != Category.COMMUNICATION,
}


class Signs:
    def __init__(self, versions: Both[Version]) -> None:
        self.versions = versions
        self.work = versions.each(lambda version: version.step.work.times(version.steps))

    def launches(self, test: Callable[[Job], object]) -> Both[float]:
        return self.work.each(lambda work: work.where(test).launches)

    def waits(self, cause: Cause) -> Both[float]:
        return self.versions.each(lambda version: version.step.waits(cause) * version.steps)

    def waits_changed(self, cause: Cause) -> bool:
        before, after = waits = self.waits(cause)
        return abs(before - after) >= 0.5 * min(version.steps for version in self.versions) and differs(
            waits, 1.2
        )

    @cached_property
    def exposed_launch_ns(self) -> float:
        """What one launch adds to a step that the host bounds, if either is one."""
        steps = [version.step for version in self.versions if not version.step.is_gpu_bound]
        return max((s.plan.host_ns(Cause.LAUNCH_OVERHEAD) / (s.work.launches or 1) for s in steps), default=0)

    @cached_property
    def graph_launches(self) -> Both[float]:
        return self.versions.each(lambda version: version.step.timeline.graph_launches * version.steps)

    @property
    def graphed(self) -> bool:
        return bool(self.graph_launches.before) != bool(self.graph_launches.after)

    @cached_property
    def compiled(self) -> bool:
        return differs(self.launches(lambda job: job.named.compiled), MANY_MORE)

    @cached_property
    def attention_fused(self) -> bool:
        fused = self.launches(lambda job: job.category == Category.ATTENTION and not job.written_out)
        return bool(fused.before) != bool(fused.after)

    @cached_property
    def converted(self) -> bool:
        """Whether convolutions got another layout."""
        convolves = all(self.launches(lambda job: job.category == Category.CONVOLUTION))
        return convolves and differs(self.launches(lambda job: converts_layout(job.name)), 2 * MANY_MORE)

    @cached_property
    def realigned(self) -> bool:
        return other_share(
            self.work.each(lambda work: work.of_category(*MATRIX_CATEGORIES)), lambda job: job.misaligned
        )

    @cached_property
    def retyped(self) -> bool:
        """Whether the step's tensors have another type."""
        typed = self.work.each(
            lambda work: work.where(
                lambda job: job.element_bytes and job.in_pass != "optimizer" and not job.is_cast
            )
        )
        matrix = self.work.each(lambda work: work.where(lambda job: job.precision))
        old, new = typed.each(lambda work: work.by(function_of))
        retyped = {name for name in old.keys() & new.keys() if _changed_width(Both(old[name], new[name]))}
        widely = any(side.share(lambda job: function_of(job) in retyped) > _OTHER_SHARE for side in typed)
        return widely or other_share(matrix, lambda job: job.precision in ("tensor_bf16", "tensor_fp16"))

    @cached_property
    def overlaps(self) -> dict[str, Both[float]]:
        """The kinds of work whose share beside other work changed, with those shares."""
        steps = [version.step for version in self.versions]
        shares = {
            name: Both(*(step.hidden_share(step.launches(test)) for step in steps))
            for name, test in OVERLAPPING.items()
            if all(self.launches(test))
        }
        return {name: both for name, both in shares.items() if abs(both.before - both.after) > _HIDDEN}

    @cached_property
    def paged(self) -> Both[float]:
        return self.versions.each(lambda v: float(v.step.paging[0].sum()) / v.step.plan.steps * v.steps)

    @cached_property
    def resized(self) -> float | None:
        """How many times larger the problem was, if the same operators all ran on other sizes."""
        kernels = self.work.each(
            lambda work: work.where(lambda job: job.kernel and job.in_pass != "optimizer")
        )
        if differs(
            kernels.each(lambda work: work.launches), _SAME_PROGRAM * (MANY_MORE if self.retyped else 1)
        ):
            return None
        # A cache or a skipped part spares some products their work, and leaves the others as they were.
        sizes_before, sizes_after = kernels.each(
            lambda work: {_sized(job) for job in work.jobs if job.precision}
        )
        kept = (sizes_before & sizes_after) - {None}
        if any(work.share(lambda job: _sized(job) in kept) > _OTHER_SHARE for work in kernels):
            return None
        old, new = kernels.each(lambda work: work.by(function_of))
        for ours, theirs in ((old, new), (new, old)):
            only_here = (part for name, part in ours.items() if name not in theirs)
            if not self.retyped and any(part.jobs[0].category not in MATRIX_CATEGORIES for part in only_here):
                return None
        pairs = [Both(part, new[name]) for name, part in old.items() if name in new]
        known = [
            (size, pair.before.time_ns + pair.after.time_ns) for pair in pairs if (size := size_ratio(pair))
        ]
        if not known:
            return None
        sizes, times = np.array(sorted(known)).T
        typical = float(sizes[np.searchsorted(np.cumsum(times), times.sum() / 2)])
        changed = times[np.abs(np.log(sizes)) > np.log(SAME_WORK)].sum() / times.sum()
        return typical if differs(Both(typical, 1), SAME_WORK) and changed > 1 - _OTHER_SHARE else None


def _changed_width(work: Both[Tally]) -> bool:
    """Launches that only come or go, with a type of their own, change no other's type."""
    old, new = work.each(lambda side: side.by(lambda job: job.element_bytes))

    def gained(ours: dict[object, Tally], theirs: dict[object, Tally]) -> bool:
        return any(size not in theirs or part.launches > theirs[size].launches for size, part in ours.items())

    return other_width(work) and gained(old, new) and gained(new, old)


def _sized(job: Job) -> object:
    operator = job.place.operator
    return (operator.name, operator.shapes) if operator and operator.shapes else None


def function_of(job: Job) -> str:
    return job.operator_name or parse_name(job.name).function


def size_ratio(work: Both[Tally]) -> float | None:
    """Of the work that they do: by FLOPs, else by elements moved, else by threads."""
    if not all(work):
        return None
    for size in (
        lambda job: job.flops or None,
        lambda job: job.bytes and job.bytes / (job.element_bytes or 1),
    ):
        if all(side.share(size) > 1 - _OTHER_SHARE for side in work):
            return ratio(Both(*(side.total(size) or 0 for side in work)))
    # A library's product may have one grid for every size, and a thread takes 16 bytes of any type.
    jobs = [job for side in work for job in side.jobs if job.kernel]
    if not jobs or other_width(work) or any(job.multiplies or not job.threads for job in jobs):
        return None
    threads = ratio(work.each(lambda side: side.total(lambda job: job.threads) or 0))
    # A user's kernel may have been given another grid for the same work.
    follows = not differs(Both(threads, ratio(work.each(lambda side: side.time_ns))), _FOLLOWS_ITS_GRID)
    return threads if follows or all(job.named.library for job in jobs) else None


def other_share(work: Both[Tally], test: Callable[[Job], object]) -> bool:
    """Whether such jobs have a much larger share of the time on one side."""
    return all(work) and abs(work.before.share(test) - work.after.share(test)) > _OTHER_SHARE


def other_width(work: Both[Tally]) -> bool:
    typed = work.each(lambda side: side.where(lambda job: job.element_bytes))

    def has_other_share(size: int) -> bool:
        return other_share(typed, lambda job: job.element_bytes == size)

    return any(map(has_other_share, (2, 4, 8)))
