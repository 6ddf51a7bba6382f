"""What `gpuprof run` or `ablate` measured, with enough of each declaration to analyse it again."""

import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from gpuprof.model.identity import Dimensions

# step: part of the family's ablation. vendor: a library to measure against. sweep: one setting of a sweep.
Role = Literal["step", "vendor", "sweep"]
# wrong: failed its check. skipped: cannot run here. failed: did not compile, faulted or hung.
Status = Literal["ok", "wrong", "skipped", "failed"]

MMA_SYNC_BF16 = "tensor_bf16_mma_sync"  # measured where the tensor cores' peak takes a newer instruction
_FEW_FLOPS_PER_BYTE = 20  # about where the FP32 roof meets the DRAM roof


class Sample(msgspec.Struct, frozen=True, gc=False):
    """One timing between two CUDA events."""

    round: int  # the variants of a problem take turns within each round
    duration_ns: float
    sm_clock_hz: float | None = None
    memory_clock_hz: float | None = None
    throttle_reasons: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Stretch:
    """A variant run back to back, with the state that the card was in meanwhile."""

    steps: int
    duration_ns: float  # of one step, on average
    watts: float | None = None  # the whole board's
    sm_clock_hz: float | None = None
    throttle_reasons: tuple[str, ...] = ()
    starved: bool = False  # the host could not keep the queue fed, so this is no kernel time


@dataclass(frozen=True, slots=True)
class LaunchShape:
    """A launch as the driver describes it: enough to compute occupancy without counters."""

    kernel: str
    grid: Dimensions
    block: Dimensions
    registers: int
    shared_bytes: int  # static and dynamic
    local_bytes: int = 0


@dataclass(frozen=True)
class VariantResult:
    """One variant on one problem. Its profiled launches have its family, problem and itself as scopes."""

    name: str
    status: Status
    reason: str | None = None  # why the status is not "ok"
    role: Role = "step"
    optimizations: tuple[str, ...] = ()
    summary: str = ""
    sweep: str | None = None
    setting: dict[str, int] = field(default_factory=dict)
    source_files: tuple[str, ...] = ()  # keys of FamilyResult.sources, the main file first
    defines: dict[str, str] = field(default_factory=dict)
    shapes: tuple[LaunchShape, ...] = ()  # distinct launches; none for library calls
    flops: int | float | None = None  # declared work, which is printed as it was given
    bytes: int | float | None = None
    precision: str | None = None
    error: float | None = None  # relative to the reference, in the L2 norm
    samples: tuple[Sample, ...] = ()
    peak_memory_bytes: int | None = None
    energy_joules: float | None = None  # of one run of the variant
    # Where another tool timed it, its one sample is the mean of so many, with this relative deviation.
    mean_of: int | None = None
    spread: float | None = None
    # A relative error that its samples cannot show, as of a rounded figure. None for CUDA's events.
    hidden_noise: float | None = None
    sustained: tuple[Stretch, ...] = ()  # taken in turns with the other side of its fair pair
    aliases: tuple[str, ...] = ()

    @property
    def sample_count(self) -> int:
        return self.mean_of or len(self.samples)

    @property
    def is_timed(self) -> bool:
        """A variant that is wrong earns nothing, however fast it ran."""
        return self.status == "ok" and bool(self.samples)

    @property
    def median_ns(self) -> float:
        """Of one that has samples."""
        return statistics.median(sample.duration_ns for sample in self.samples)

    @property
    def is_flop_heavy(self) -> bool:
        """By its declared work."""
        return (self.flops or 0) > _FEW_FLOPS_PER_BYTE * (self.bytes or 0)


@dataclass(frozen=True)
class InferredReason:
    """What two traces showed of one of `ablate`'s factors. It is kept because the traces are not."""

    factor: str
    before: str  # the two combinations
    after: str
    cause: str | None = None  # None where they do not show why
    confidence: str | None = None
    evidence: str | None = None
    now_bound_by: Literal["host", "GPU"] | None = None  # where that changed


@dataclass(frozen=True)
class TriedAdvice:
    switch: str
    change: str  # that would keep it in the program
    changes_numerics: bool
    predicted_speedup: float | None = None  # before it was tried


@dataclass(frozen=True)
class ProblemResult:
    name: str
    sizes: dict[str, int]
    variants: tuple[VariantResult, ...]
    sampled_orders: int = 0  # where the variants are only those on the way of so many orders of switches
    reasons: tuple[InferredReason, ...] = ()
    advice: tuple[TriedAdvice, ...] = ()
    headline: bool = False  # as declared; a family's first problem is one in any case
    tokens: int | None = None  # that one step handles


@dataclass(frozen=True)
class FamilyResult:
    name: str
    problems: tuple[ProblemResult, ...]  # the first is a headline problem
    summary: str = ""
    cache: Literal["cold", "warm"] = "cold"
    timing: Literal["kernel", "wall"] = "kernel"
    causes: dict[str, str] = field(default_factory=dict)  # a suite's own optimization -> its Cause
    sources: dict[str, str] = field(default_factory=dict)  # file name -> text
    method: str | None = None  # of `ablate`: a sentence that says what its times are
    is_rate: bool = False  # each time is of one item, at a rate that was measured
    numerics: tuple[str, ...] = ()  # the optimizations that change the arithmetic

    @property
    def is_ablation(self) -> bool:
        """Whether its variants are combinations of a program's settings, and not a suite's kernels."""
        return self.method is not None


@dataclass(frozen=True, slots=True)
class MeasuredCeiling:
    """A micro-benchmark's best rate: FLOP/s for a precision, bytes/s for a memory level."""

    resource: str  # one of gpuprof.metrics.PRECISIONS or MEMORY_LEVELS, or MMA_SYNC_BF16
    per_second: float
    method: str
    sm_clock_hz: float | None = None


def variants_of(families: Iterable[FamilyResult]) -> Iterator[tuple[tuple[str, str, str], VariantResult]]:
    """Every variant on every problem, with its path: the names of its family, its problem and itself."""
    for family in families:
        for problem in family.problems:
            for variant in problem.variants:
                yield (family.name, problem.name, variant.name), variant
