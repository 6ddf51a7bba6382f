"""Which of many runs are likeliest to be versions of one program, without comparing any of them."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from gpuprof import units
from gpuprof.libraries.pytorch import OWN_RANGE
from gpuprof.model import Run
from gpuprof.model.serving import ServingResult, load_differences

Shares = Mapping[Hashable, float]  # of the kernel time

_MUCH = 0.4  # a compiler replaces most kernels but the products
_SOME = 0.05


@dataclass(frozen=True)
class Outline:
    """The little that is kept of each run."""

    name: str
    command: str | None
    method: object  # how it was recorded
    launched: Shares  # by function and launch shape
    functions: Shares
    scopes: frozenset[str]  # the names of its ranges, modules and operators
    benchmark: ServingResult | None
    has_launches: bool

    @classmethod
    def of(cls, run: Run) -> "Outline":
        timed = run.timed
        times = np.nan_to_num(timed.numbers("duration_ns"), nan=1) * timed.numbers("count")
        shares = np.bincount(timed.numbers("kernel"), times / (times.sum() or 1), len(run.kernels))
        launched: Counter[Hashable] = Counter()
        functions: Counter[Hashable] = Counter()
        for kernel, share in zip(run.kernels, shares.tolist(), strict=True):
            launched[kernel.name, kernel.grid, kernel.block] += share if kernel.grid else 0
            functions[kernel.name] += share
        method = run.timer, bool(run.serving), [(trace.tracer, trace.options) for trace in run.traces[:1]]
        scopes = run.scopes.take(run.scopes.where("kind", "range", "module", "operator")).values("name")
        named = frozenset(name for name in set(scopes) if not OWN_RANGE.match(name))
        return cls(
            run.name,
            run.provenance.command,
            method,
            launched,
            functions,
            named,
            next(iter(run.serving), None),
            run.has_launches,
        )


@dataclass(frozen=True)
class Kinship:
    other: str  # its name
    same_command: bool
    same_launches: float  # the share of the kernel time that is in them, in the run that has less
    same_functions: float
    same_scopes: float  # of all that either has
    recorded_alike: bool
    like_names: float
    other_load: list[str] | None  # how two benchmarks of a server differ

    @property
    def is_close(self) -> bool:
        """Libraries' functions serve every program, but the same grids mean the same sizes."""
        if self.other_load is not None:
            return not self.other_load
        return self.same_command or self.same_launches >= _MUCH

    @property
    def reason(self) -> str:
        if self.other_load is not None:
            return f"Another load: {', '.join(self.other_load)}" if self.other_load else "The same load"
        if self.same_command:
            return "The same command"
        if self.same_launches >= _MUCH:
            return f"The same kernels and grids fill {_at_least(self.same_launches)} of each"
        if self.same_scopes >= max(_MUCH, self.same_functions):
            return f"{units.percent(self.same_scopes)} of their ranges, modules and operators are the same"
        if self.same_functions >= _SOME:
            return f"Kernels of the same names fill {_at_least(self.same_functions)} of each"
        return "Few kernels in common, or none"


def closest_first(own: Outline, others: list[Outline]) -> list[Kinship]:
    """Among close runs the most alike is only a repeat, so names decide there."""

    def likelihood(found: Kinship) -> tuple[bool, bool, float]:
        # Another precision replaces nearly every kernel, and keeps the scopes.
        shared = 0 if found.is_close else found.same_launches + found.same_functions + 2 * found.same_scopes
        return found.is_close, found.is_close and found.recorded_alike, shared + found.like_names

    # A server's benchmark alone compares only with another.
    alike = (o for o in others if (own.benchmark and o.benchmark) or (own.has_launches and o.has_launches))
    return sorted((_kinship(own, other) for other in alike), key=likelihood, reverse=True)


def _kinship(own: Outline, other: Outline) -> Kinship:
    return Kinship(
        other.name,
        same_command=own.command is not None and own.command == other.command,
        same_launches=_shared(own.launched, other.launched),
        same_functions=_shared(own.functions, other.functions),
        same_scopes=len(own.scopes & other.scopes) / (len(own.scopes | other.scopes) or 1),
        recorded_alike=own.method == other.method,
        like_names=SequenceMatcher(None, own.name, other.name).ratio(),
        other_load=load_differences(own.benchmark, other.benchmark)
        if own.benchmark and other.benchmark
        else None,
    )


def _shared(one: Shares, other: Shares) -> float:
    both = [key for key in one if one[key] and other.get(key)]
    return min(sum(side[key] for key in both) for side in (one, other))


def _at_least(share: float) -> str:
    return "all" if (percent := units.percent(share)) == "100%" else f"{percent} or more"
