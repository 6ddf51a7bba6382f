"""Threads that read different addresses of constant memory, which serves one address at a time."""

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, without
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import ISSUE_TERMS, OPERAND_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, LOOPING_LOADS, SLIGHT, STRONG, WORTH_TILING, steady
from gpuprof.analysis.resources.traffic import LINE_BYTES, SECTOR_BYTES
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

_BUSY_UNIT = 0.4  # of the peak of the unit that replays such loads
_FEW_BARRIERS = 0.15  # of warp time: the same unit runs barriers
_REPLAYS = 8
_UNROLLED_LOADS = 128  # a constant is an operand only at a fixed address, and so in an unrolled loop
_TERMS = (Term.BARRIER_UNIT, Term.SHARED_WAIT)

_UNIT_LOAD = Quantity(
    "Load of the unit for indexed constant loads", Unit.SHARE, lambda k: k.busy("barrier_unit")
)


class ConstantMemory(Mechanism):
    cause = Cause.CONSTANT_MEMORY
    as_gain = as_loss = "the change in the use of constant memory"
    order = 145
    brings = (Cause.INSTRUCTION_PARALLELISM, Cause.SYNCHRONIZATION, Cause.CHEAPER_MATH)
    costs = brings

    def advise(self, kernel: Facts) -> Remedy | None:
        if not _replays_constant_loads(kernel):
            return _advise_broadcasts(kernel)
        return Remedy(
            cut(_REPLAYS, *_TERMS),
            Evidence(
                "The unit for indexed constant loads is {} busy, and not with barriers. "
                "Indirect branches look alike.",
                _UNIT_LOAD.of(kernel),
            ),
            "If a warp's threads read different entries of a __constant__ table, keep it in shared memory.",
            "medium",
        )

    def explain(self, change: Change) -> Claim | None:
        fewer = change.fall(lambda k: k.pipe_cycles("barrier_unit"))
        if not (_replays_constant_loads(change.worse) and fewer > 2 * STRONG * change.coarsening):
            return self._explain_broadcasts(change)
        evidence = Evidence(
            "With few barriers, the load of the unit for indexed constant loads {}.", change.moved(_UNIT_LOAD)
        )
        return Claim(self, evidence, owns=(*_TERMS, Term.EXECUTION), confidence="medium")

    def _explain_broadcasts(self, change: Change) -> Claim | None:
        """An operand in constant memory needs no load at all."""
        others = (first_known(change.fall(count), 1) for count in (q.THREADS, q.SHARED_LOADS, q.FLOPS))
        same_rest = change.worse.flops > 0 and all(steady(other, SLIGHT) for other in others)
        if not (change.drops_broadcasts and same_rest):
            return None
        words = "Global requests {}, and those that went read one sector a warp. Registers look alike."
        terms = (*OPERAND_TERMS, *ISSUE_TERMS, Term.MEMORY_WAIT)
        return Claim(self, Evidence(words, change.moved(q.GLOBAL_REQUESTS)), owns=terms, confidence="low")


def _advise_broadcasts(kernel: Facts) -> Remedy | None:
    """A load of one address for the whole warp uses one sector, where the others use a line or more."""
    each = ratio(kernel.loaded_bytes, kernel.load_requests)
    is_repeated = kernel.reuse > WORTH_TILING and LOOPING_LOADS <= kernel.loads_per_thread < _UNROLLED_LOADS
    if not (
        each < STRONG * SECTOR_BYTES
        and is_repeated
        and kernel.warp_threads == WARP_SIZE
        and kernel.sector_excess < CLEAR
    ):
        return None
    share = (
        ratio(kernel.load_requests, kernel.memory_instructions)
        * (LINE_BYTES - each)
        / (LINE_BYTES - SECTOR_BYTES)
    )
    return Remedy(
        cut(without(share), *OPERAND_TERMS, Term.MEMORY_WAIT)
        | cut(without(ratio(kernel.load_requests, kernel.instructions)), *ISSUE_TERMS),
        Evidence(
            "A warp's global load uses {} on average, as when all its threads read one address.",
            Amount("Bytes in a warp's load", each, Unit.BYTES),
        ),
        "If they do, and the table is under 64 kB, keep it in __constant__ memory, which needs no loads.",
        "low",
    )


def _replays_constant_loads(kernel: Facts) -> bool:
    """Ordinary code keeps the unit far less busy than the issue slots."""
    return (
        _UNIT_LOAD(kernel) > max(_BUSY_UNIT, 2 * kernel.busy("issue"))
        and kernel.barrier_share < _FEW_BARRIERS
    )
