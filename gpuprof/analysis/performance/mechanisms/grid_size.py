"""Too few blocks to keep the GPU at work, or so many that starting them is the limit."""

import math

from gpuprof.analysis.evidence import Amount, Evidence, Unit, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import NAN, Facts, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.load_balance import is_long, is_uneven
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.mechanisms.occupancy import ResidentWarps
from gpuprof.analysis.performance.mechanisms.vectorization import elements_widening
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import Term
from gpuprof.analysis.performance.thresholds import CLEAR, FEW_WAVES, MOSTLY, SLIGHT, STRONG
from gpuprof.causes import Cause

# What a full grid reaches, as launches start and end: the share of SMs at work, and of their room in use.
_BEST_ACTIVITY, _BEST_FILL = 0.95, 0.9
# A grid that covers every SM was probably sized to; count on its work splitting only this many ways.
_CAUTIOUS_SPLIT = 2
_SPLIT = "Launch more blocks: give each less work, or split the reduced dimension across blocks."

_WAVES = Quantity("Waves", Unit.NUMBER, lambda k: k.waves)


class GridSize(Mechanism):
    cause = Cause.GRID_SIZE
    as_gain = "a grid that suits the GPU better"
    as_loss = "a grid that suits the GPU less"
    order = 210
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    # More blocks share less, work out more indices, and have more results to combine.
    costs = (Cause.LESS_WORK, Cause.CHEAPER_MATH)
    needs = (*ResidentWarps.needs, "active_cycles", "elapsed_cycles")
    shown_by = (q.SMS_AT_WORK, q.THREADS)

    def advise(self, kernel: Facts) -> Remedy | None:
        waves = kernel.waves
        if _starts_limit(kernel):
            return _advise_fewer_blocks(kernel)
        if not waves < FEW_WAVES:
            return None
        idle = ratio(_BEST_ACTIVITY, kernel.active_share)
        if is_uneven(kernel):
            return None  # more blocks of the same kind would not shorten the longest
        thin = ratio(_BEST_FILL * kernel.room, q.ACHIEVED_OCCUPANCY(kernel))
        blocks, sms = q.BLOCKS.of(kernel), q.SMS.of(kernel)
        if kernel.blocks < kernel.sm_count / CLEAR:
            words = "The grid has {} {} for {} SMs, so the average SM idles {} of the time."
            noun = "block" if kernel.blocks == 1 else "blocks"
            evidence = Evidence(
                words, blocks, noun, sms, Amount("Idle SMs", 1 - kernel.active_share, Unit.SHARE)
            )
            return Remedy(cut(idle, Term.IDLE_SMS) | cut(thin, Term.FEW_WARPS), evidence, _SPLIT)
        if waves < 1 / CLEAR:
            filled = Amount("Room filled", waves, Unit.SHARE)
            evidence = Evidence("{} blocks fill only {} of the room on {} SMs.", blocks, filled, sms)
            cuts = cut(idle, Term.IDLE_SMS) | cut(min(thin, _CAUTIOUS_SPLIT), Term.FEW_WARPS)
            return Remedy(cuts, evidence, _SPLIT, "medium")
        tail = 1 / _wave_fill(kernel)
        if waves <= 1 or not tail > SLIGHT:
            return None
        last = Amount("Last wave", waves % 1, Unit.SHARE)
        return Remedy(
            cut(min(idle, tail), Term.IDLE_SMS)
            | cut(min(thin, tail / max(min(idle, tail), 1)), Term.FEW_WARPS),
            Evidence(
                "{} blocks make {} waves, so the last wave runs {} full.", blocks, _WAVES.of(kernel), last
            ),
            "Size the grid to whole waves, or cut the work into many more, smaller blocks.",
        )

    def explain(self, change: Change) -> Claim | None:
        worse = change.worse
        fewer = change.fall(lambda k: k.blocks_started)
        # Wider accesses need fewer blocks too.
        wider = (
            elements_widening(change)
            if worse.global_requests > 0
            else change.fall(lambda k: k.pipe_cycles("load_store"))
        )
        if (
            _starts_limit(worse)
            and fewer > STRONG * max(wider, 1)
            and not change.rise(lambda k: k.room) > SLIGHT
        ):
            evidence = Evidence(
                "Blocks {}: each was too short for what it costs to start.", change.moved(q.BLOCKS)
            )
            cuts = cut(fewer, Term.BLOCK_STARTS) | cut(change.rise(q.ACHIEVED_OCCUPANCY), Term.FEW_WARPS)
            return Claim(self, evidence, cuts)
        # The same grid makes other waves where an SM has other room, which is not the grid's doing.
        same_grid = worse.blocks == change.better.blocks and worse.threads == change.better.threads
        if same_grid or not worse.waves < FEW_WAVES:
            return None
        more_blocks = worse.waves < 1 and change.rise(lambda k: k.supply) > SLIGHT
        fuller = worse.waves > 1 and change.rise(_wave_fill) > SLIGHT
        evened = change.rise(q.SMS_AT_WORK) > CLEAR and worse.blocks != change.better.blocks
        if not (more_blocks or fuller or evened):
            return None
        most = math.inf if more_blocks else change.rise(_wave_fill)
        return Claim(
            self,
            listed(
                Evidence("Blocks {} on {} SMs", change.moved(q.BLOCKS), q.SMS.of(worse)),
                Evidence("waves {}", change.moved(_WAVES)),
                Evidence("the share of SMs at work {}", change.moved(q.SMS_AT_WORK)),
                Evidence("their occupancy {}", change.moved(q.ACHIEVED_OCCUPANCY)),
            ),
            cut(change.rise(q.SMS_AT_WORK), Term.IDLE_SMS)
            | cut(min(change.rise(q.ACHIEVED_OCCUPANCY), most), Term.FEW_WARPS),
            # A short kernel has a small grid for want of work, which fusing or batching brings it.
            stands_alone=worse.waves < MOSTLY
            and is_long(worse)
            and not is_uneven(worse)
            and not worse.has_a_library_kernel,
        )


def _starts_limit(kernel: Facts) -> bool:
    return kernel.block_start_load > LIMITING


def _advise_fewer_blocks(kernel: Facts) -> Remedy:
    load = Amount("Block starts against their peak", min(kernel.block_start_load, 1), Unit.SHARE)
    return Remedy(
        cut(kernel.waves, Term.BLOCK_STARTS)
        | cut(ratio(_BEST_FILL * kernel.room, q.ACHIEVED_OCCUPANCY(kernel)), Term.FEW_WARPS),
        Evidence(
            "{} blocks start at {} of the highest rate, and each does little.", q.BLOCKS.of(kernel), load
        ),
        "Give each block more work: launch a few waves, each with a grid-stride loop.",
    )


def _wave_fill(kernel: Facts) -> float:
    return kernel.waves / math.ceil(kernel.waves) if kernel.waves > 0 else NAN
