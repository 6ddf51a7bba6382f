"""What every cause of a speedup has to say for itself."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from gpuprof.analysis.evidence import Confidence, Evidence, Movement
from gpuprof.analysis.performance.account import Cuts
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.quantities import Formula, Quantity
from gpuprof.analysis.performance.terms import Term
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRADDLING, STRONG, WORTH_TILING, steady
from gpuprof.analysis.resources.hot_lines import Waste
from gpuprof.causes import Cause
from gpuprof.libraries.kernels import Category, kind_of

_MOST_REMOVED = 0.99  # of a term: a sliver always remains
# A warp's line of words that begins within a sector takes five sectors for four.
_ONE_SECTOR_MORE = 1.3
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


@dataclass(frozen=True)
class Change:
    """Two versions. A mechanism is asked in both orders whether `better` has less of its waste."""

    worse: Facts
    better: Facts
    better_came_first: bool = False
    work: float = 1  # the size of `worse`'s problem against `better`'s

    def fall(self, count: Formula) -> float:
        """How many times fewer of something `better` needs, for the same work."""
        return ratio(count(self.worse), count(self.better) * self.work)

    def drop(self, rate: Formula) -> float:
        """How many times lower `better`'s value is, for what does not grow with the problem."""
        return ratio(rate(self.worse), rate(self.better))

    def rise(self, rate: Formula) -> float:
        return ratio(rate(self.better), rate(self.worse))

    @property
    def widening(self) -> float:
        """How many of a thread's global accesses became one."""
        # Loads of one address for the whole warp hide the width of the others, which the stores then show.
        wider = self.rise(lambda k: k.bytes_per_request / k.warp_threads)
        wider = max(wider, self.store_widening) if wider > SLIGHT else wider
        return max(min(wider, self.fall(lambda k: k.global_requests)), 1) if wider > 0 else 1

    @property
    def store_widening(self) -> float:
        return self.rise(lambda k: ratio(k.stored_bytes, k.total("global_store_requests") * k.warp_threads))

    @property
    def coarsening(self) -> float:
        """How many threads' work became one's. What each thread does once falls as much."""
        return max(first_known(self.fall(lambda k: k.threads), 1), 1)

    @property
    def stops_straddling(self) -> bool:
        """Whether the same accesses had touched about one sector too many each."""
        fewer = self.drop(lambda k: k.sector_excess) > SLIGHT and self.worse.sector_excess < _ONE_SECTOR_MORE
        return fewer and steady(self.fall(lambda k: k.global_requests), SLIGHT)

    @property
    def widens_by_aligning(self) -> bool:
        """Whether accesses widened as they stopped straddling sectors: a wide one must be aligned. Narrow
        ones side by side, or scattered ones, would have touched each sector twice or more."""
        straddled = SLIGHT * self.better.sector_excess < self.worse.sector_excess < STRADDLING
        is_aligned = self.better.sector_excess < SLIGHT
        return straddled and is_aligned and self.widening > CLEAR and not self.replaces_its_loads

    @property
    def sectors_saved_by_widening(self) -> float:
        """Narrow accesses side by side touch one sector again and again, but L1 serves the repeats. Where
        L2 had to serve them, the accesses were scattered."""
        in_l2 = first_known(self.fall(lambda k: k.l2_read_bytes), 1)
        in_l1 = first_known(self.drop(lambda k: k.sector_excess), 1) / max(in_l2, 1)
        return max(min(in_l1, self.widening), 1)

    @property
    def replaces_its_loads(self) -> bool:
        """Whether most global loads became shared ones. Those that fill the tile have another shape."""
        more_shared = self.rise(lambda k: k.shared_loads) > CLEAR
        return more_shared and self.fall(lambda k: k.loaded_bytes) > WORTH_TILING

    @property
    def keeps_operands_in_registers(self) -> bool:
        """Whether loads went while the arithmetic stayed, and either L1 had served them or more registers
        hold their values."""
        fewer, flops = self.fall(lambda k: k.loaded_bytes), self.fall(lambda k: k.flops)
        were_hits = steady(self.fall(lambda k: k.l2_bytes))
        are_held = fewer > WORTH_TILING and self.rise(lambda k: k.registers) > STRONG
        return fewer > STRONG * flops and flops < STRONG and (were_hits or are_held)

    @property
    def runs_one_library_kernel(self) -> bool:
        """A library names a product after its types and its tiles, so only the problem can differ."""
        name, *others = (kernel.name for side in (self.worse, self.better) for kernel in side.kernels)
        return others == [name] and kind_of(name).category == Category.PRODUCTS

    @property
    def keeps_its_input(self) -> bool:
        return steady(self.drop(lambda k: k.dram_read_bytes), SLIGHT)

    @property
    def keeps_its_output(self) -> bool:
        return steady(self.drop(lambda k: k.stored_bytes), SLIGHT)

    @property
    def has_the_same_data(self) -> bool:
        return self.keeps_its_input and self.keeps_its_output

    def in_order(self) -> tuple[Facts, Facts]:
        return (self.better, self.worse) if self.better_came_first else (self.worse, self.better)

    def moved(self, quantity: Quantity) -> Movement:
        """From the earlier version to the later."""
        before, after = self.in_order()
        return Movement(quantity.label, quantity(before), quantity(after), quantity.unit)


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
