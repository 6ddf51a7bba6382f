"""The same result from fewer operations: another algorithm, skipped blocks, or no recomputation."""

from gpuprof.analysis.evidence import Evidence, joined
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, cut
from gpuprof.analysis.performance.mechanisms.precision import narrowing
from gpuprof.analysis.performance.quantities import Formula
from gpuprof.analysis.performance.same_code import same_code_at_any_size
from gpuprof.analysis.performance.terms import WORK_TERMS
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRONG, steady
from gpuprof.causes import Cause

_STRAY = 0.01  # of the instructions: a small table, or a block's last reduction


class LessWork(Mechanism):
    cause = Cause.LESS_WORK
    as_gain, as_loss = "doing less work", "doing more work"
    order = 75
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    costs = (Cause.CACHE_LOCALITY, Cause.GRID_SIZE)
    shown_by = (q.FLOPS, q.INSTRUCTIONS)

    def explain(self, change: Change) -> Claim | None:
        if (gain := work_saved(change)) == 1:
            return None
        same_output = _has_the_same_output(change)
        evidence = Evidence(
            "{} {}, and bytes loaded {}.",
            "For about the same output, instructions" if same_output else "Instructions",
            change.moved(q.INSTRUCTIONS),
            change.moved(q.LOADED_BYTES),
        )
        if change.fall(q.FLOPS) > CLEAR:
            evidence = joined(evidence, Evidence("FLOPs {}.", change.moved(q.FLOPS)))
        same_code = same_code_at_any_size(change.worse, change.better)
        if not (same_output and change.keeps_its_input):
            evidence = joined(evidence, Evidence("A smaller problem would look alike."))
        elif same_code:
            evidence = joined(evidence, Evidence("A shorter run on the same data would look alike."))
        owns = WORK_TERMS if same_code else ()
        is_product = _multiplies_less(change) > 1
        return Claim(self, evidence, cut(gain, *WORK_TERMS), owns, "medium", stands_alone=is_product)


def work_saved(change: Change) -> float:
    """How many times less work `better` does. Work that goes takes its share of every count with it, so
    what a count falls beyond this is another cause's."""
    if (gain := _multiplies_less(change)) > 1:
        return gain
    if _has_the_same_output(change):
        return max(_computes_less(change), _fewer_passes(change), _fewer_integer_steps(change))
    return _computes_less(change) if change.keeps_its_input else 1


def _has_the_same_output(change: Change) -> bool:
    stored = change.fall(q.STORED_BYTES)
    return steady(stored, STRONG) or steady(stored / narrowing(change), STRONG)


def _multiplies_less(change: Change) -> float:
    """Neither reuse, fusion nor a number format lowers a product's FLOPs."""
    on_tensor_cores = all(side.works_mostly_on_tensor_cores for side in (change.worse, change.better))
    gain = change.fall(q.TENSOR_FLOPS)
    return gain if on_tensor_cores and gain > CLEAR else 1


def _computes_less(change: Change) -> float:
    gain = change.fall(q.FLOPS)
    # A fused kernel saves arithmetic on the way too, and another format counts it in another way.
    if not gain > CLEAR or change.fall(q.LAUNCHES) > 1 or change.worse.precision != change.better.precision:
        return 1
    if _is_no_cheaper_math(change, gain):
        return gain
    # Cheaper math saves no loads, so work went as far as they did. A thread's several outputs share theirs.
    operands = max(change.fall(lambda k: k.operand_passes), _fewer_operand_loads(change))
    if change.coarsening > STRONG and change.fall(_functions) > gain > STRONG * operands:
        return gain  # what each thread worked out for itself now serves several elements
    if not steady(change.fall(q.LOADED_BYTES) / gain, SLIGHT):
        gain = min(gain, operands / change.coarsening)
    return gain if gain > STRONG else 1


def _fewer_integer_steps(change: Change) -> float:
    """With no FLOPs to go by, work went as far as the same threads' instructions and loads both did."""
    if not (change.worse.flops == 0 and steady(change.fall(q.THREADS), SLIGHT) and change.keeps_its_input):
        return 1
    gain = min(change.fall(q.THREAD_INSTRUCTIONS), _fewer_operand_loads(change))
    return gain if gain > CLEAR and not change.rise(q.SHARED_BYTES) > CLEAR else 1


def _fewer_operand_loads(change: Change) -> float:
    fewer = change.fall(lambda k: k.load_requests + (0 if k.only_exchanges else k.shared_loads))
    return fewer / change.widening


def _is_no_cheaper_math(change: Change, gain: float) -> bool:
    """That changes the mix of instructions: a precise function takes its special functions and its tests of
    the range with it."""
    mix: list[Formula] = [q.THREAD_INSTRUCTIONS, lambda k: k.special_functions * k.lanes]
    if change.worse.shared_loads > _STRAY * change.worse.instructions:
        mix.append(q.SHARED_LOADS)
    same_mix = all(steady(first_known(change.fall(count) / gain, 1), SLIGHT) for count in mix)
    only_flops = change.fall(lambda k: k.memory_instructions) < CLEAR and not any(
        change.fall(count) > SLIGHT for count in (_functions, lambda k: k.pipe_cycles("alu"))
    )
    return same_mix or (only_flops and change.has_the_same_data)


def _functions(kernel: Facts) -> float:
    return kernel.special_functions


def _fewer_passes(change: Change) -> float:
    """How many times fewer elements the same threads load, with nothing to stand in for those loads."""
    narrower = narrowing(change)
    gain = change.fall(q.LOADED_BYTES) / narrower
    no_tile = not change.rise(lambda k: k.shared_loads) > CLEAR and not change.rise(q.SHARED_BYTES) > CLEAR
    # Accesses of another width also load less where they overlapped, but L1 had served those repeats.
    as_wide = steady(change.drop(q.BYTES_PER_REQUEST), SLIGHT)
    were_passes = as_wide or change.fall(q.L2_BYTES) / narrower > STRONG
    same_threads = steady(change.fall(q.THREADS), SLIGHT)
    is_kept = change.keeps_operands_in_registers
    return gain if gain > CLEAR and same_threads and no_tile and were_passes and not is_kept else 1
