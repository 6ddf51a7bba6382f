"""What a kernel author declares. This module is public API; docs/suites.md is its guide.

A suite is a Python file or package with `Family` objects at its top level. Declaring one needs no GPU:
everything that does is reached through the `Gpu` that gpuprof passes in.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, Protocol

from gpuprof.causes import Cause
from gpuprof.errors import GpuprofError
from gpuprof.metrics import PRECISIONS
from gpuprof.model import Device, Role

__all__ = [
    "Compiled",
    "Family",
    "Gpu",
    "Kernel",
    "Problem",
    "Step",
    "Unsupported",
    "Variant",
    "Workload",
    "sweep",
    "switches",
]

Array = Any  # a cupy.ndarray
# Queues a variant's work on the current stream, once. If it returns an array (anything with DLPack),
# that is checked in place of the workload's output.
Step = Callable[[], object]


class Unsupported(Exception):
    """Raise this while binding a variant that cannot run on this GPU or at these sizes. Say why."""


@dataclass(frozen=True)
class Kernel:
    """An `extern "C"` kernel, in a file or in a string. A file may `#include` others by relative path."""

    source: Path | str
    entry: str
    _: KW_ONLY
    defines: Mapping[str, int | str] = field(default_factory=dict)
    options: Sequence[str] = ()  # for NVRTC
    needs: str = "7.5"  # this compute capability or later; "9.0a" is that architecture alone


class Compiled(Protocol):
    """A `Kernel`, loaded on the GPU."""

    def launch(
        self, grid: int | Sequence[int], block: int | Sequence[int], *args: object, shared_bytes: int = 0
    ) -> Step:
        """The step that launches it. Python's int and float pass as 32 bits, NumPy scalars as they are."""

    def blocks_per_sm(self, threads: int, shared_bytes: int = 0) -> int:
        """How many blocks fit on an SM, by the driver's count."""


class Gpu(Protocol):
    """The GPU that a suite runs on. A dtype is NumPy's name, or "bfloat16"."""

    device: Device
    xp: Any  # the cupy module

    def random(self, shape: int | Sequence[int], dtype: str = "float32", scale: float = 1.0) -> Array:
        """Normally distributed values with this standard deviation."""

    def empty(self, shape: int | Sequence[int], dtype: str = "float32") -> Array:
        """An uninitialised array."""

    def graph(self, step: Step) -> Step:
        """Captures a step as a CUDA graph, and returns the step that replays it."""

    def fastest(self, candidates: Iterable[Callable[[], Step]]) -> Step:
        """Autotunes: makes each candidate's step, times them in turns with L2 flushed, and returns the best.

        A candidate that raises `Unsupported` is passed over.
        """

    def tensor_map(self, array: Array, box: Sequence[int], swizzle: int = 0) -> object:
        """A TMA descriptor, to pass as a `__grid_constant__` argument.

        `box` is a tile's shape, with axes in the array's order. `swizzle` is 0, 32, 64 or 128 bytes.
        """


class Workload(SimpleNamespace):
    """One problem's data. Further keywords, such as inputs and sizes, become attributes."""

    def __init__(
        self,
        *,
        output: Array,
        expected: Callable[[], Array],
        flops: float | None = None,
        bytes: float | None = None,
        reset: Step | None = None,
        **data: Any,
    ) -> None:
        """`expected` computes the right output in higher precision.

        `flops` and `bytes` are the least that the problem needs. The output is filled with NaN before a
        check, unless the kernel also reads it: then `reset` restores it.
        """
        super().__init__(output=output, expected=expected, flops=flops, bytes=bytes, reset=reset, **data)


@dataclass(frozen=True)
class Problem:
    """Sizes for a family's `prepare`."""

    name: str
    sizes: Mapping[str, int]
    _: KW_ONLY
    headline: bool = False  # as a family's first problem always is: also timed under sustained load
    tokens: int | None = None  # that one step handles, for tokens a second and joules a token


@dataclass(frozen=True)
class Variant:
    """One way to solve a family's problems.

    `bind(gpu, workload, *compiled_kernels)` does any set-up and returns the `Step` to check and time.
    """

    name: str
    bind: Callable[..., Step]
    kernels: Sequence[Kernel] = ()
    _: KW_ONLY
    optimizations: Sequence[str] = ()  # all that it contains, its parent's included
    summary: str = ""
    role: Role = "step"
    problems: Sequence[str] | None = None  # time it on these alone
    tolerance: float | None = None  # where it differs from the family's
    precision: str | None = None  # likewise
    bytes: Callable[[Workload], float] | None = None  # where it stores the data in another format
    expected: Callable[[Workload], Array] | None = None  # where it computes something else, as a copy does
    # Entered before its steps run and left after, outside the timing: for device-wide state.
    context: Callable[[Gpu, Workload], AbstractContextManager[object]] | None = None
    aliases: Sequence[str] = ()  # other names that select it, such as an earlier one
    sweep: str | None = None  # these two are filled in by `sweep`
    setting: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Family:
    """Variants that compute the same thing. `prepare(gpu, **sizes)` returns a problem's `Workload`."""

    name: str
    prepare: Callable[..., Workload]
    problems: Sequence[Problem]  # checked and timed; the first is a headline problem
    variants: Sequence[Variant]
    _: KW_ONLY
    summary: str = ""
    checks: Sequence[Problem] = ()  # small and awkward; checked, never timed
    tolerance: float = 1e-5  # on the error, relative to the expected output
    precision: str = "fp32"
    shrink: Sequence[str] = ()  # sizes to halve until a problem fits the GPU's memory
    cache: Literal["cold", "warm"] = "cold"  # before each sample: flush L2, or run the step once
    timing: Literal["kernel", "wall"] = "kernel"  # wall time includes the host's cost of launching
    causes: Mapping[str, str] = field(default_factory=dict)  # an optimization of your own -> its Cause
    # The optimizations that change the arithmetic. A step is held against the vendors that list the same.
    numerics: Sequence[str] = ()
    default: bool = True  # else it runs only when it is named
    counters: bool = True  # ncu takes about a second for each launch of each variant on each problem

    def __post_init__(self) -> None:
        problems = [problem.name for problem in self.problems]
        variants = [name for variant in self.variants for name in (variant.name, *variant.aliases)]
        for what, names in (("problem", problems), ("variant", variants)):
            if not names or len(set(names)) < len(names):
                raise GpuprofError(f"Family {self.name!r} needs {what}s with distinct names; it has {names}.")
        self._require("precision", {self.precision, *(v.precision for v in self.variants)}, PRECISIONS)
        self._require("problem", {name for v in self.variants for name in v.problems or ()}, problems)
        listed = dict.fromkeys(name for variant in self.variants for name in variant.optimizations)
        self._require("optimization", self.numerics, list(listed))
        self._require("cause", self.causes.values(), [cause.value for cause in Cause])
        self._require("cache policy", [self.cache], ("cold", "warm"))
        self._require("timing", [self.timing], ("kernel", "wall"))
        self._require("role", [v.role for v in self.variants], ("step", "vendor", "sweep"))

    def _require(self, what: str, used: Iterable[str | None], known: Sequence[str]) -> None:
        for name in used:
            if name is not None and name not in known:
                raise GpuprofError(
                    f"Family {self.name!r} names the {what} {name!r}. Use one of: {', '.join(known)}."
                )


def switches(bind: Callable[..., Step], kernel: Kernel, **macros: str) -> list[Variant]:
    """A variant for each combination of independent switches.

    Each keyword names an optimization, and its value the macro that is defined as 1 or 0 for it.
    """
    variants = []
    for states in itertools.product((0, 1), repeat=len(macros)):
        chosen = [name for name, state in zip(macros, states, strict=True) if state]
        built = replace(kernel, defines={**kernel.defines, **dict(zip(macros.values(), states, strict=True))})
        variants.append(Variant("+".join(chosen) or "baseline", bind, [built], optimizations=chosen))
    return variants


def sweep(name: str, make: Callable[..., Variant], **axes: Iterable[int]) -> list[Variant]:
    """A variant for each combination of the axes' values, built by `make(**setting)`."""
    variants = []
    for values in itertools.product(*axes.values()):
        setting = dict(zip(axes, values, strict=True))
        label = " ".join(f"{axis}={value}" for axis, value in setting.items())
        variants.append(
            replace(make(**setting), name=f"{name} {label}", role="sweep", sweep=name, setting=setting)
        )
    return variants
