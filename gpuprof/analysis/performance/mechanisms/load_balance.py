"""Blocks or warps that have far more work than others, so that most of the GPU waits for a few."""

import math

from gpuprof.analysis.evidence import Evidence
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import NAN, Facts, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.terms import Term
from gpuprof.analysis.performance.thresholds import CLEAR, FEW_WAVES, SLIGHT, steady
from gpuprof.causes import Cause

_EVEN = 0.92  # the share of SMs that a grid of equal blocks keeps at work
_UNEVEN = 0.7
_LONG = 10  # times a launch's fixed cost
_CAUTIOUS_GAIN = 3  # the longest piece of work may not split further


class LoadBalance(Mechanism):
    cause = Cause.LOAD_BALANCE
    as_gain, as_loss = "spreading the work more evenly", "spreading the work less evenly"
    order = 195
    brings = (Cause.GRID_SIZE,)
    costs = (Cause.CHEAPER_MATH,)
    shown_by = (q.SMS_AT_WORK, q.ACHIEVED_OCCUPANCY)

    def advise(self, kernel: Facts) -> Remedy | None:
        if not is_uneven(kernel, below=_EVEN / SLIGHT):
            return None
        gain = min(_EVEN / _at_work(kernel), _CAUTIOUS_GAIN)
        idle = min(1 / kernel.active_share, gain)
        return Remedy(
            cut(idle, Term.IDLE_SMS) | cut(gain / idle, Term.FEW_WARPS),
            Evidence(
                "The grid has enough blocks, yet SMs work for only {} of the time, as when a few "
                "blocks run long.",
                q.SMS_AT_WORK.of(kernel),
            ),
            "Split the longest pieces of work, start them first, or let blocks take work from a queue.",
            "medium" if is_uneven(kernel) else "low",
        )

    def explain(self, change: Change) -> Claim | None:
        # The same instructions in the same launch can only have been dealt out in another way.
        same_launch = change.drop(q.BLOCKS) == change.drop(lambda k: k.waves) == 1
        reordered = same_launch and all(
            steady(change.drop(c), SLIGHT) for c in (q.INSTRUCTIONS, q.GLOBAL_SECTORS)
        )
        if not ((is_uneven(change.worse) or reordered) and change.rise(q.SMS_AT_WORK) > CLEAR):
            return None
        evidence = Evidence(
            "With enough blocks for every SM, the share of SMs at work {}.", change.moved(q.SMS_AT_WORK)
        )
        return Claim(
            self,
            evidence,
            cut(change.rise(q.SMS_AT_WORK), Term.IDLE_SMS)
            | cut(change.rise(q.ACHIEVED_OCCUPANCY), Term.FEW_WARPS),
            confidence="medium",
        )


def _at_work(kernel: Facts) -> float:
    """Equal blocks would leave SMs idle only in the last round."""
    rounds = ratio(kernel.blocks, kernel.sm_count)
    return kernel.active_share * math.ceil(rounds) / rounds if 1 <= rounds < math.inf else NAN


def is_long(kernel: Facts) -> bool:
    return q.LAUNCH_TIME(kernel) > _LONG * kernel.architecture.launch_ns


def is_uneven(kernel: Facts, below: float = _UNEVEN) -> bool:
    """SMs also idle as a short kernel starts and ends, in a thin last wave, and between tiny blocks."""
    has_tail = (
        1 < kernel.waves < FEW_WAVES and kernel.active_share > kernel.waves / math.ceil(kernel.waves) / CLEAR
    )
    awaits_blocks = kernel.block_start_load > LIMITING
    return is_long(kernel) and _at_work(kernel) < below and not (has_tail or awaits_blocks)
