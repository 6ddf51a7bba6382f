"""Warps that wait for each other at barriers, or for their writes at fences."""

from gpuprof.analysis.evidence import Evidence, Unit, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.limits import AT_ROOF
from gpuprof.analysis.performance.mechanisms.less_work import work_saved
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, without
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import INSTRUCTION_TERMS, OPERAND_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, STRONG
from gpuprof.causes import Cause

# Of warp time: the least that can be a cause, and the least that is worth a rewrite.
_SOME_WAITING, _MUCH_WAITING = 0.05, 0.15
_THINNING = 3  # one barrier in this many has to stay
# The barrier unit's load, outright and against that of the issue slots, from which the barriers and the
# exchanges between them are much of the work itself; and what goes with them then.
_BUSY_UNIT, _BUSY_FOR_EACH_ISSUE, _LESS_WORK = 0.25, 0.5, 1.5
# A fence is a round trip to L2, and empties L1.
_AT_FENCES = (Term.L2, Term.MEMORY_WAIT, Term.EXCESS_WAIT)

_WAITING = Quantity("Warp time at barriers and fences", Unit.SHARE, lambda k: k.barrier_share)
_UNIT_CYCLES = Quantity(
    "Busy cycles of the barrier unit", Unit.COUNT, lambda k: k.pipe_cycles("barrier_unit")
)


class Synchronization(Mechanism):
    cause = Cause.SYNCHRONIZATION
    as_gain = "less synchronization"
    as_loss = "more synchronization"
    as_optimization = "cutting synchronization"
    order = 150
    brings = (Cause.DIVERGENCE, Cause.CHEAPER_MATH, Cause.INSTRUCTION_PARALLELISM)
    needs = ("stall_barrier", "stall_membar", "barrier_unit_busy")
    located_by = "stall_samples"

    def advise(self, kernel: Facts) -> Remedy | None:
        share = kernel.barrier_share
        # Where copies run by themselves, a barrier is how warps wait for work that is under way.
        if (
            not share > _MUCH_WAITING
            or kernel.loads_mostly_bulk
            or (kernel.loads_mostly_async and kernel.tensor_share)
        ):
            return None
        if _waits_at_fences(kernel):
            evidence = Evidence("Warps spend {} of their time waiting at memory fences.", _WAITING.of(kernel))
            change = "Fence once, after the last write, or with a narrower scope."
            cuts = cut(without(share), Term.BARRIERS) | cut(STRONG, *_AT_FENCES)
            return Remedy(cuts, evidence, change, "medium")
        cuts = cut(without(share) / without(share / _THINNING), Term.BARRIERS)
        has_many = kernel.busy("barrier_unit") > max(_BUSY_FOR_EACH_ISSUE * kernel.busy("issue"), _BUSY_UNIT)
        if has_many or (kernel.only_exchanges and kernel.busy("l1") > max(kernel.busy("issue"), AT_ROOF)):
            cuts |= cut(_LESS_WORK, *OPERAND_TERMS, *INSTRUCTION_TERMS)
        return Remedy(
            cuts,
            Evidence("Warps spend {} of their time waiting at barriers.", _WAITING.of(kernel)),
            "Synchronize less often: exchange values within a warp by shuffles, do more work between "
            "barriers, or use smaller blocks.",
            "medium",
        )

    def explain(self, change: Change) -> Claim | None:
        if not (change.worse.barrier_share > _SOME_WAITING and change.fall(_barrier_cycles) > STRONG):
            return None
        # Barrier stalls fall with any speedup. Barriers went if their unit also had less to do for each
        # thread. Fences do not use it.
        fewer, rarer = (
            change.fall(_UNIT_CYCLES) / (change.coarsening * work_saved(change)),
            change.drop(_WAITING),
        )
        if not (rarer > 1 and (fewer > CLEAR or _waits_at_fences(change.worse))):
            return None
        clauses = [Evidence("The share of warp time spent at barriers and fences {}", change.moved(_WAITING))]
        if fewer > CLEAR:
            clauses.append(Evidence("the barrier unit's busy cycles {}", change.moved(_UNIT_CYCLES)))
        # A wait for an asynchronous barrier is recorded as a wait for memory.
        also = (Term.MEMORY_WAIT,) if change.better.loads_mostly_bulk else ()
        fenced = without(change.worse.barrier_share) if _waits_at_fences(change.worse) else 1
        exchanges = change.fall(lambda k: k.total("ideal_shared_wavefronts"))
        return Claim(
            self,
            listed(*clauses),
            cut(fewer, Term.BARRIER_UNIT)
            | cut(min(fewer, exchanges), *OPERAND_TERMS)
            | cut(fenced, *_AT_FENCES),
            (Term.BARRIERS, Term.BARRIER_UNIT, Term.SHARED_WAIT, *also),
            "high" if fewer > CLEAR else "medium",
        )


def _waits_at_fences(kernel: Facts) -> bool:
    return kernel.stall_share("membar") > kernel.stall_share("barrier")


def _barrier_cycles(kernel: Facts) -> float:
    return kernel.barrier_share * q.CYCLES_PER_INSTRUCTION(kernel) * kernel.instructions
