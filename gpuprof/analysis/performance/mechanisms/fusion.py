"""Kernels that hand their results on through memory, where one kernel could keep them in registers."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.account import Cuts
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.layout import drops_only_copies
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, SequenceRemedy, cut, without
from gpuprof.analysis.performance.mechanisms.precision import narrowing
from gpuprof.analysis.performance.terms import (
    CLAIMABLE_TERMS,
    INSTRUCTION_TERMS,
    MEMORY_TERMS,
    OPERAND_TERMS,
    Term,
)
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRONG
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

# What a kernel writes against what the next one reads, if it feeds it. The next may have other inputs too.
_LEAST_HANDED_ON, _MOST_HANDED_ON = 0.2, 1.1
_LEAST_PART, _LEAST_OF_SAVING = 0.1, 0.25  # of the time, and of the time saved
_SOME_STORES = 0.01  # of the traffic: less is the partial sums of a split reduction
_ARITHMETIC = [f"{kind}{operation}" for kind in "fdh" for operation in ("add", "mul", "fma")]
_LIGHT_REUSE = 2  # a kernel that loads each byte less often than this has no tiles to stand in the way


class Fusion(Mechanism):
    cause = Cause.FUSION
    as_gain = as_loss = "the change in kernel fusion"
    order = 40
    brings = (
        Cause.ASYNC_PIPELINING,
        Cause.CACHE_LOCALITY,
        Cause.CHEAPER_MATH,
        Cause.GRID_SIZE,
        Cause.INSTRUCTION_PARALLELISM,
        Cause.REGISTER_TILING,
        Cause.SHARED_MEMORY_TILING,
        Cause.SYNCHRONIZATION,
    )
    needs = ("dram_read_bytes", "dram_write_bytes")
    shown_by = (q.DRAM_BYTES, q.LAUNCHES)

    def is_root_of(self, other: Mechanism, *, gain: bool) -> bool:
        # A fused kernel is a new kernel, and can be worse than the old ones in any way.
        own_causes = (self.cause, Cause.LAYOUT, Cause.TENSOR_CORES, Cause.PRECISION)
        return (
            other.cause in self.brings if gain else not (other.is_circumstance or other.cause in own_causes)
        )

    def advise_sequence(self, kernels: Sequence[Facts]) -> Iterable[SequenceRemedy]:
        return map(_advise_fusing, _chains(kernels))

    def explain(self, change: Change) -> Claim | None:
        worse = change.worse
        # A fill or a counter beside the main kernel hands nothing on.
        beside = 1 - (worse.main.total_ns or 0) / worse.time_ns if len(worse.kernels) > 1 else 1
        matters = beside > max(_LEAST_PART, _LEAST_OF_SAVING * (1 - change.better.time_ns / worse.time_ns))
        if drops_only_copies(change):
            return None
        if not (worse.launches > change.better.launches and has_less_traffic(change) and matters):
            return None
        traffic = Evidence("DRAM traffic {}", change.moved(q.DRAM_BYTES))
        if change.fall(q.STORED_BYTES) > CLEAR and not change.fall(q.DRAM_BYTES) > CLEAR:
            traffic = Evidence("bytes stored {}", change.moved(q.STORED_BYTES))
        evidence = Evidence(
            "Launches {}, and {}: separate kernels hand their results on through memory.",
            change.moved(q.LAUNCHES),
            traffic,
        )
        fewer = change.fall(traffic_of) / narrowing(change)
        # Each pass that goes takes its threads and their addressing with it.
        passes = min(change.fall(q.LAUNCHES), change.coarsening)
        cuts = cut(fewer, *MEMORY_TERMS) | cut(passes, Term.BLOCK_STARTS, *INSTRUCTION_TERMS)
        # A library's fused operator has nothing in common with the separate ones.
        return Claim(self, evidence, cuts, CLAIMABLE_TERMS, is_other_code=change.better.has_a_library_kernel)


def traffic_of(kernel: Facts) -> float:
    return first_known(kernel.global_bytes, kernel.dram_bytes)


def has_less_traffic(change: Change) -> bool:
    stores_matter = change.worse.stored_bytes > _SOME_STORES * traffic_of(change.worse)
    return change.fall(traffic_of) > SLIGHT or (stores_matter and change.fall(q.STORED_BYTES) > STRONG)


def _chains(kernels: Sequence[Facts]) -> Iterator[list[Facts]]:
    chain: list[Facts] = []
    for earlier, later in itertools.pairwise(kernels):
        if _follows(earlier.main, later.main) and _feeds(earlier, later):
            chain = [*(chain or [earlier]), later]
        elif chain:
            yield chain
            chain = []
    if chain:
        yield chain


def _follows(earlier: MeasuredKernel, later: MeasuredKernel) -> bool:
    """Whether every launch of one comes straight after a launch of the other, in the same range."""
    same_place = (earlier.ranges, earlier.rank) == (later.ranges, later.rank)
    is_next = same_place and later.first_row == earlier.first_row + 1 > 0
    return is_next and np.array_equal(later.indices, earlier.indices + 1)


def _written(kernel: Facts) -> float:
    # Writes that are still in L2 when the kernel ends never show as DRAM traffic.
    return first_known(kernel.stored_bytes, kernel.total("dram_write_bytes"))


def _feeds(earlier: Facts, later: Facts) -> bool:
    """Counters show no addresses, so this is only whether the sizes fit and one of the two is light."""
    read = later.dram_read_bytes
    fits = read > 0 and _LEAST_HANDED_ON * read < _written(earlier) < _MOST_HANDED_ON * read
    return fits and any(
        k.l2_read_bytes < _LIGHT_REUSE * k.dram_read_bytes or k.busy("dram") > LIMITING
        for k in (earlier, later)
    )


def _advise_fusing(chain: Sequence[Facts]) -> SequenceRemedy:
    handed_on = [_written(kernel) for kernel in chain[:-1]]
    sides = zip(chain, [0, *handed_on], [*handed_on, 0], strict=True)
    return SequenceRemedy(
        {kernel: _kept_in_registers(kernel, read + written) for kernel, read, written in sides},
        Evidence(
            "{} kernels run back to back, and each writes about as much as the next one reads: {} of their "
            "traffic would only hand results on.",
            Amount("Kernels", len(chain), Unit.WHOLE),
            Amount("Bytes written and read again", 2 * sum(handed_on) / chain[0].launches, Unit.BYTES),
        ),
        "If each does read the output of the one before, fuse them, so that the values stay in registers.",
        "medium",
    )


def _kept_in_registers(kernel: Facts, traffic: float) -> Cuts:
    """What shrinks if these bytes never go to memory. The kernel keeps its arithmetic."""
    of_dram = ratio(traffic, kernel.dram_read_bytes + _written(kernel))
    of_accesses = ratio(traffic, traffic_of(kernel))
    cuts = cut(without(of_dram), Term.DRAM)
    cuts |= cut(without(of_accesses), Term.L2, Term.BLOCK_STARTS, Term.MEMORY_WAIT, Term.UNSEEN)
    if not (kernel.loads_mostly_shared or kernel.tensor_share):
        arithmetic = kernel.operations(*_ARITHMETIC) / WARP_SIZE + kernel.special_functions
        addressing = 1 - ratio(arithmetic, kernel.instructions)
        cuts |= cut(without(min(of_accesses, 1) * addressing), *INSTRUCTION_TERMS)
        cuts |= cut(without(of_accesses), *OPERAND_TERMS, Term.BARRIER_UNIT)
    elif (staged := ratio(kernel.shared_passes, kernel.l1_cycles)) < 1:
        cuts |= cut(without(min(of_accesses, 1) * (1 - staged)), Term.L1)  # shared memory keeps its cycles
    return cuts
