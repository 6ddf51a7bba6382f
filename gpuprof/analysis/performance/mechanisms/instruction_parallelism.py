"""Latency that a warp could hide by itself, by starting work before it needs the result."""

import math

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.same_code import same_schedule
from gpuprof.analysis.performance.terms import INSTRUCTION_TERMS, ISSUE_TERMS, OPERAND_TERMS, WAIT_TERMS, Term
from gpuprof.analysis.performance.thresholds import (
    CLEAR,
    FEW_WAVES,
    LEADING_STALL,
    LOOPING_LOADS,
    MOSTLY,
    SLIGHT,
    STRONG,
    steady,
)
from gpuprof.causes import Cause

_WAITED_FOR = {
    "long_scoreboard": "global loads",
    "short_scoreboard": "shared loads and special functions",
    "wait": "earlier arithmetic",
}
# The loads or chains of arithmetic that a thread can keep in flight. More bring little.
_MOST_IN_FLIGHT = 8
_UNROLLING = 4  # what the compiler does to a loop that allows it
_UNROLLING_GAIN = 2.5  # less than that, as a warp waits for the slowest of its loads
# More elements a thread also means fewer threads, which takes back part of the gain.
_COARSENING_GAIN = 1.5
_FOR_EACH_THREAD = (*INSTRUCTION_TERMS, *OPERAND_TERMS, *WAIT_TERMS, Term.SPECIAL, Term.BLOCK_STARTS)
_LESS_WAITING = 1.15  # stalls repeat less well than counts do
_LESS_TIME = 1.03  # beyond the noise of a launch

_LOADS_PER_BRANCH = Quantity(
    "Global loads for each branch", Unit.NUMBER, lambda k: ratio(k.load_requests, k.total("branches"))
)


class InstructionParallelism(Mechanism):
    cause = Cause.INSTRUCTION_PARALLELISM
    as_gain = "more independent work in flight"
    as_loss = "less independent work in flight"
    order = 220
    hides_latency = True
    needs = ("warp_cycles_per_instruction", *(f"stall_{state}" for state in _WAITED_FOR))
    located_by = "stall_samples"

    def advise(self, kernel: Facts) -> Remedy | None:
        state = max(_WAITED_FOR, key=lambda state: first_known(kernel.stall_share(state), 0))
        share = kernel.stall_share(state)
        if not share > LEADING_STALL:
            return None
        if state == "long_scoreboard":
            return _advise_more_loads(kernel)
        if kernel.works_mostly_on_tensor_cores:
            return None  # there, these stalls are the tensor cores at work
        waited_for = _WAITED_FOR[state]
        return Remedy(
            cut(_MOST_IN_FLIGHT, Term.ARITHMETIC_WAIT) | cut(_UNROLLING, Term.SHARED_WAIT),
            Evidence(
                "Warps spend {} of their time waiting for {}, {} cycles for each instruction, and too few "
                "are resident to fill the gaps.",
                Amount(f"Warp time waiting for {waited_for}", share, Unit.SHARE),
                waited_for,
                Amount(
                    "Cycles of that wait for each instruction", kernel.mean(f"stall_{state}"), Unit.NUMBER
                ),
            ),
            "Interleave independent chains: use several accumulators, or several elements a thread.",
            "medium",
        )

    def explain(self, change: Change) -> Claim | None:
        worse, better = change.worse, change.better
        if _is_coarsened(change):
            words = "For the same global accesses, threads {}, and instructions {}."
            evidence = Evidence(words, change.moved(q.THREADS), change.moved(q.INSTRUCTIONS))
            cuts = cut(change.fall(q.THREADS), *_FOR_EACH_THREAD)
            return Claim(self, evidence, cuts, confidence="medium")
        # Every other mechanism shortens stalls too, so the usual ones must have been looked for.
        ruled_out = worse.sector_excess > 0 and (worse.shared_passes == 0 or worse.wavefront_excess > 0)
        if worse.loads_mostly_bulk:
            return None  # its warps wait for asynchronous work, which no scheduling of theirs overlaps
        waiting = change.fall(lambda k: sum(k.stall_cycles(state) for state in _WAITED_FOR))
        # Fewer warps also wait less in all, without being any faster for it.
        if not (ruled_out and change.fall(lambda k: k.time_ns) > _LESS_TIME):
            return None
        if _is_unrolled(change):
            words = "Global loads for each branch {}: an unrolled loop keeps more of them in flight."
            cuts = cut(min(change.rise(_LOADS_PER_BRANCH), _UNROLLING), Term.MEMORY_WAIT)
            evidence = Evidence(words, change.moved(_LOADS_PER_BRANCH))
            return Claim(self, evidence, cuts, (*WAIT_TERMS, *ISSUE_TERMS), "medium", stands_alone=True)
        if not waiting > _LESS_WAITING:
            return None
        state = max(_WAITED_FOR, key=lambda s: worse.stall_cycles(s) - change.work * better.stall_cycles(s))
        # The compiler fixes arithmetic stalls. Others can change with the data, under the very same code.
        if same_schedule(worse, better) and state != "wait":
            return None
        label = f"Warp cycles spent waiting for {_WAITED_FOR[state]}"
        evidence = Evidence(
            "{} {}: {} of those waits overlap.",
            label,
            change.moved(Quantity(label, Unit.COUNT, lambda k: k.stall_cycles(state))),
            "fewer" if change.better_came_first else "more",
        )
        return Claim(self, evidence, owns=(*WAIT_TERMS, Term.BLOCK_STARTS), confidence="medium")


def _is_unrolled(change: Change) -> bool:
    """Whether each turn of a loop that had few loads in flight issues more of them."""
    worse = change.worse
    # Register tiling and the cure for spills unroll loops too.
    if len(worse.kernels) > 1 or change.coarsening > STRONG or worse.local_requests > 0:
        return False
    was_rolled = _LOADS_PER_BRANCH(worse) < _MOST_IN_FLIGHT and worse.loads_per_thread >= LOOPING_LOADS
    return was_rolled and q.MEMORY_STALLS(worse) > MOSTLY and change.rise(_LOADS_PER_BRANCH) > CLEAR


def _is_coarsened(change: Change) -> bool:
    """Each thread takes more elements, and so shares its indexing and its part in a reduction among them."""
    same_data = all(steady(change.fall(count)) for count in (q.GLOBAL_REQUESTS, q.DRAM_BYTES))
    fewer = change.fall(q.THREADS) > STRONG and change.fall(q.INSTRUCTIONS) > SLIGHT
    return (
        same_data
        and fewer
        and change.worse.waves > FEW_WAVES
        and not change.worse.block_start_load > LIMITING
    )


def _advise_more_loads(kernel: Facts) -> Remedy | None:
    if math.isnan(kernel.load_requests):
        words = "Warps wait for global memory {} of the time, as when few loads are in flight."
        change = "Keep more bytes in flight: load 16 at a time, and issue several loads before using any."
        evidence = Evidence(words, q.MEMORY_STALLS.of(kernel))
        return Remedy(cut(_COARSENING_GAIN, Term.MEMORY_WAIT, Term.UNSEEN), evidence, change, "low")
    wait = ratio(kernel.stall_cycles("long_scoreboard"), kernel.load_requests)
    overlapped = kernel.architecture.memory_latency_cycles / _MOST_IN_FLIGHT  # each load's share of the wait
    if not overlapped < wait < math.inf or kernel.stages_tiles or kernel.loads_mostly_async:
        return None
    looping = kernel.loads_per_thread >= LOOPING_LOADS
    return Remedy(
        cut(min(_UNROLLING_GAIN if looping else _COARSENING_GAIN, wait / overlapped), Term.MEMORY_WAIT)
        | cut(1 if looping else _UNROLLING, Term.BLOCK_STARTS),
        Evidence(
            "Warps wait {} cycles for each global load, {} of their time: few loads are in flight.",
            Amount("Cycles waited for each global load", wait, Unit.WHOLE),
            q.MEMORY_STALLS.of(kernel),
        ),
        "Unroll the loop and issue several loads before using any; mark pointers __restrict__."
        if looping
        else "Give each thread several elements, and load them all before using any.",
        "medium",
    )
