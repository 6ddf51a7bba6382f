"""Kernel time in the program's own terms: by operator, module, category and pass."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.programs.job import Job, job_by_name
from gpuprof.analysis.programs.jobs import Jobs
from gpuprof.analysis.programs.tally import Tally
from gpuprof.analysis.resources.ceilings import Ceiling
from gpuprof.libraries.kernels import Category
from gpuprof.libraries.pytorch import TYPE_BYTES
from gpuprof.model import Run
from gpuprof.model.scopes import Shapes

By = Literal["kernel", "operator", "module", "category", "range"]

NO_MODULE = {"forward": "(no module)", "backward": "(backward pass)", "optimizer": "(optimizer)"}
_MUCH_UNKNOWN, _FAR_BELOW = 0.2, 0.25
_COVERED = 0.5  # of the time, for FLOPs to stand for a step


@dataclass(frozen=True)
class Part:
    name: str
    work: Tally
    whole_ns: float
    ceilings: Mapping[str, Ceiling]
    shapes: Shapes | None = None

    @property
    def launches(self) -> float:
        return self.work.launches

    @property
    def duration_ns(self) -> float:
        return self.work.time_ns

    @property
    def share(self) -> float:
        return self.duration_ns / (self.whole_ns or 1)

    @property
    def flops(self) -> float | None:
        return self.work.total(lambda job: job.flops)

    @property
    def bytes(self) -> float | None:
        return self.work.total(lambda job: job.bytes)

    @property
    def precision(self) -> str | None:
        """Of its longest kernel that has FLOPs. Elementwise operators compute in FP32 whatever they store."""
        for job, _, _ in sorted(self.work.entries, key=lambda entry: -entry[2]):
            if job.flops:
                return job.precision or (None if job.multiplies else "fp64" if job.is_double else "fp32")
        return None

    @property
    def roof(self) -> tuple[str, float] | None:
        """The nearer of its two roofs, and the share of it that it reaches."""
        amounts = {self.precision or "": self.flops, "dram": self.bytes}
        shares = [
            (resource, amount / self.ceilings[resource].per_second / self.duration_ns * 1e9)
            for resource, amount in amounts.items()
            if amount and self.duration_ns and resource in self.ceilings
        ]
        nearest = max(shares, key=lambda share: share[1], default=None)
        # Without its precision, only a high share of DRAM's rate rules the other roof out.
        return None if self.flops and not self.precision and nearest and nearest[1] < _COVERED else nearest

    @property
    def tensors(self) -> Shapes:
        """Its operator's shapes, without the arguments that are no tensors."""
        operator = self.work.jobs[0].place.operator
        kinds = (operator and operator.types) or ("float",) * len(self.shapes or ())
        pairs = zip(self.shapes or (), kinds, strict=False)
        return tuple(shape for shape, kind in pairs if shape and (kind in TYPE_BYTES or kind == "TensorList"))


class Breakdown:
    """Each list has the longest part first, and is empty where the trace does not tell."""

    def __init__(self, kernels: Tally, ceilings: Mapping[str, Ceiling]) -> None:
        self._kernels, self._ceilings = kernels, ceilings

    @classmethod
    def of_trace(cls, run: Run, jobs: Jobs) -> "Breakdown":
        """Summed over all of it."""
        rows = run.kernel_events
        return cls(Tally.of(jobs, jobs.numbers[rows], run.events.numbers("duration_ns")[rows]), {})

    @classmethod
    def of_kernels(cls, kernels: Iterable[MeasuredKernel]) -> "Breakdown":
        """With no trace, only their names tell what they are for."""
        return cls(Tally(tuple((job_by_name(k.name), k.launches, k.total_ns or 0) for k in kernels)), {})

    @property
    def operators(self) -> list[Part]:
        """The innermost operator that launched each kernel: a part for each name and shapes."""
        known = self._kernels.where(lambda job: job.place.operator)
        groups = known.by(_operator_and_shapes).values()
        return [self._operator(work) for work in groups]

    @property
    def operator_names(self) -> list[Part]:
        return (
            self._parts(lambda job: job.label) if any(job.operator_name for job in self._kernels.jobs) else []
        )

    @property
    def modules(self) -> list[Part]:
        """By class, with the modules inside it."""
        names = dict.fromkeys(name for job in self._kernels.jobs for name in job.place.modules)

        def part(name: str) -> Part:
            return self._part(name, self._kernels.where(lambda job: name in job.place.modules))

        return sorted(map(part, names), key=lambda part: -part.duration_ns)

    @property
    def innermost_modules(self) -> list[Part]:
        """They add up to the whole."""
        known = any(job.place.modules for job in self._kernels.jobs)
        return self._parts(lambda job: job.place.module or NO_MODULE[job.in_pass]) if known else []

    @property
    def categories(self) -> list[Part]:
        return (
            self._parts(lambda job: job.category)
            if any(job.named.library for job in self._kernels.jobs)
            else []
        )

    @property
    def passes(self) -> list[Part]:
        trains = any(job.in_pass == "backward" for job in self._kernels.jobs)
        return self._parts(lambda job: job.in_pass) if trains else []

    @property
    def matrix_flops(self) -> float | None:
        matrix = self._kernels.where(lambda job: job.precision)
        return matrix.total(lambda job: job.flops) if matrix.share(lambda job: job.flops) > _COVERED else None

    @property
    def may_have_more_flops(self) -> bool:
        """Whether much of the time is in kernels whose work is not known."""
        return self._kernels.share(lambda job: job.category == Category.OTHER) > _MUCH_UNKNOWN

    @property
    def far_below_roofs(self) -> list[Part]:
        """The operators that reach little of either roof, if they take most of the time."""
        slow = [part for part in self.operators if part.roof and part.roof[1] < _FAR_BELOW]
        return slow if sum(part.share for part in slow) > _COVERED else []

    @property
    def matrix_ns_at_peak(self) -> float | None:
        """What its products, attention and convolutions would take at the peak of their precisions."""
        by_precision = self._kernels.where(lambda job: job.precision and job.flops).by(
            lambda job: job.precision
        )
        if not self.matrix_flops or not self._ceilings.keys() >= by_precision.keys():
            return None
        rates = {name: ceiling.per_second / 1e9 for name, ceiling in self._ceilings.items()}
        return sum(
            (work.total(lambda job: job.flops) or 0) / rates[str(name)] for name, work in by_precision.items()
        )

    def _parts(self, name: Callable[[Job], str]) -> list[Part]:
        return [self._part(str(key), work) for key, work in self._kernels.by(name).items()]

    def _operator(self, work: Tally) -> Part:
        name, shapes = _operator_and_shapes(work.jobs[0])
        return self._part(name, work, shapes)

    def _part(self, name: str, work: Tally, shapes: Shapes | None = None) -> Part:
        return Part(name, work, self._kernels.time_ns, self._ceilings, shapes)


def _operator_and_shapes(job: Job) -> tuple[str, Shapes | None]:
    operator = job.place.operators[-1]
    return (job.label, None) if job.is_guest else (operator.name, operator.shapes)
