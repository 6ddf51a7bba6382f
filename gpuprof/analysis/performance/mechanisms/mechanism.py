"""What every cause of a speedup has to say for itself."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from gpuprof.analysis.evidence import Confidence, Evidence
from gpuprof.analysis.performance.account import Cuts
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import Term
from gpuprof.analysis.resources.hot_lines import Waste
from gpuprof.causes import Cause

_MOST_REMOVED = 0.99  # of a term: a sliver always remains
ACCESS_METRICS = (
    "global_load_requests",
    "global_store_requests",
    "global_load_sectors",
    "global_store_sectors",
    "ideal_global_sectors",
)


@dataclass(frozen=True)
class Remedy:
    """Waste found in one kernel, and the terms of its account that removing it would cut."""

    cuts: Cuts
    evidence: Evidence
    change: str
    confidence: Confidence = "high"
    # It would nearly always gain, but removes no waste that counters show. Only the kernel's owner knows
    # whether the accuracy or the data allow it.
    removes_no_waste: bool = False


@dataclass(frozen=True)
class SequenceRemedy:
    """Waste that lies between kernels, and what removing it would cut in each of them."""

    cuts: Mapping[Facts, Cuts]
    evidence: Evidence
    change: str
    confidence: Confidence = "high"


@dataclass(frozen=True, eq=False)
class Claim:
    """What a mechanism says of a change: that one version has less of its waste than the other."""

    mechanism: "Mechanism"
    evidence: Evidence
    cuts: Cuts = field(default_factory=dict)  # the most by which the mechanism can have cut each term
    owns: tuple[Term, ...] = ()  # terms that it reshapes, so that any change left in them is its doing
    confidence: Confidence = "high"
    sign: int = 1  # 1 where the later version has less of the waste, -1 where it has more
    stands_alone: bool = False  # it has a count of its own, which no other cause moves
    is_other_code: bool = False  # the versions differ in every way, so it is the root of all later causes
    follows_the_code: bool = False  # a circumstance that any change to the code can bring about

    def brings(self, other: "Claim") -> bool:
        return (
            self.sign == other.sign
            and not other.stands_alone
            and self._is_root_of(other.mechanism, gain=True)
        )

    def costs(self, other: "Claim") -> bool:
        return self.sign != other.sign and self._is_root_of(other.mechanism, gain=False)

    def _is_root_of(self, other: "Mechanism", *, gain: bool) -> bool:
        if self.is_other_code:
            return other.order > self.mechanism.order and not other.is_circumstance
        return self.mechanism.is_root_of(other, gain=gain)


class Mechanism:
    """All that is known of one cause. One that counters cannot show needs only its name and its words."""

    cause: ClassVar[Cause]
    # The subject of a sentence, where the cause made the later version faster and where it made it slower.
    # A restructuring may be adopted and still lose, so it has the same words for both.
    as_gain: ClassVar[str]
    as_loss: ClassVar[str]
    # For a cause named after a waste: "with bank conflicts" would say the opposite of what an author did.
    as_optimization: ClassVar[str | None] = None

    # Side effects are handed to their roots from the highest order down, so roots have the low ones.
    order: ClassVar[int] = 1000
    brings: ClassVar[tuple[Cause, ...]] = ()  # gains that come with it, and are credited to it
    costs: ClassVar[tuple[Cause, ...]] = ()  # losses that are its price, and are charged to it
    is_circumstance: ClassVar[bool] = False  # it changes the time, and leaves the code no better or worse
    hides_latency: ClassVar[bool] = (
        False  # it shortens the wait for each load, where others leave fewer loads
    )

    needs: ClassVar[tuple[str, ...]] = ()  # catalogue metrics, without which it may go unnoticed
    # What it changes directly. A side effect can be the larger ratio, and is not the reason.
    shown_by: ClassVar[tuple[Quantity, ...]] = ()
    # What points to its lines of source. Some causes, such as occupancy, belong to no line.
    located_by: ClassVar[Waste | None] = None

    def advise(self, kernel: Facts) -> Remedy | None:
        return None

    def advise_sequence(self, kernels: Sequence[Facts]) -> Iterable[SequenceRemedy]:
        """`kernels` are a run's, in the order of their first launches."""
        return ()

    def explain(self, change: Change) -> Claim | None:
        return None

    def is_root_of(self, other: "Mechanism", *, gain: bool) -> bool:
        """Whether a gain, or a loss, by the other is a side effect of this one."""
        return other.cause in (self.brings if gain else self.costs)


def cut(factor: float, *terms: Term) -> Cuts:
    """These terms, cut by this factor. An unknown factor, or one below 1, cuts nothing."""
    return dict.fromkeys(terms, factor) if factor > 1 else {}


def together(*parts: Cuts) -> Cuts:
    """Cuts made one after another."""
    return {term: math.prod(each.get(term, 1) for each in parts) for part in parts for term in part}


def without(share: float) -> float:
    """The factor by which a term shrinks when this share of it goes."""
    return 1 / (1 - min(share, _MOST_REMOVED))
