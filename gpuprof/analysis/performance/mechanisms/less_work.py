"""The same result from fewer operations: another algorithm, skipped blocks, or no recomputation."""

from gpuprof.analysis.evidence import Evidence, joined
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.facts import first_known
from gpuprof.analysis.performance.mechanisms.mechanism import Change, Claim, Mechanism
from gpuprof.analysis.performance.mechanisms.precision import has_narrower_data
from gpuprof.analysis.performance.quantities import Formula
from gpuprof.analysis.performance.same_code import same_code_at_any_size
from gpuprof.analysis.performance.terms import WORK_TERMS
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRONG, steady
from gpuprof.causes import Cause

_MIX: tuple[Formula, ...] = (
    lambda k: k.instructions * k.lanes,
    lambda k: k.special_functions * k.lanes,
    q.SHARED_LOADS,
)


class LessWork(Mechanism):
    cause = Cause.LESS_WORK
    as_gain, as_loss = "doing less work", "doing more work"
    order = 75
    brings = (Cause.CACHE_LOCALITY, Cause.CHEAPER_MATH, Cause.INSTRUCTION_PARALLELISM, Cause.SYNCHRONIZATION)
    costs = (*brings, Cause.GRID_SIZE)
    shown_by = (q.FLOPS, q.INSTRUCTIONS)

    def explain(self, change: Change) -> Claim | None:
        same_output = steady(change.fall(q.STORED_BYTES), STRONG)
        if not (same_output and change.worse.precision == change.better.precision):
            return None
        if not (_does_less_of_all(change) or _makes_fewer_passes(change)):
            return None
        evidence = Evidence(
            "For about the same output, instructions {}, and bytes loaded {}.",
            change.moved(q.INSTRUCTIONS),
            change.moved(q.LOADED_BYTES),
        )
        if change.fall(q.FLOPS) > CLEAR:
            evidence = joined(evidence, Evidence("FLOPs {}.", change.moved(q.FLOPS)))
        if same_code_at_any_size(change.worse, change.better):
            evidence = joined(evidence, Evidence("A shorter run on the same data would look alike."))
        return Claim(self, evidence, owns=WORK_TERMS, confidence="medium")


def _does_less_of_all(change: Change) -> bool:
    """Tiling saves loads and no FLOPs, and cheaper math changes the mix of instructions."""
    gain = change.fall(q.FLOPS)
    if gain > STRONG and change.fall(lambda k: k.operand_passes) > STRONG:
        return True
    same_mix = all(steady(first_known(change.fall(count) / gain, 1), SLIGHT) for count in _MIX)
    fewer_products = change.worse.works_mostly_on_tensor_cores
    return gain > CLEAR and change.has_the_same_data and (same_mix or fewer_products)


def _makes_fewer_passes(change: Change) -> bool:
    """The same threads load less, in accesses as wide as before, and no tile stands in for those loads."""
    same_shape = steady(change.fall(q.THREADS), SLIGHT) and steady(change.drop(q.BYTES_PER_REQUEST), SLIGHT)
    no_tile = not change.rise(lambda k: k.shared_loads) > CLEAR and not change.rise(q.SHARED_BYTES) > CLEAR
    fewer_loads = change.fall(lambda k: k.load_requests) > CLEAR
    return same_shape and no_tile and fewer_loads and not has_narrower_data(change)
