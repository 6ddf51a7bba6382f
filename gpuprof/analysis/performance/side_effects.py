"""Moves gains between the causes of one change: side effects to their roots, and knock-on effects to all."""

import math
from collections.abc import Mapping
from dataclasses import replace

from gpuprof.analysis.evidence import Evidence, joined
from gpuprof.analysis.performance.facts import first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import Claim
from gpuprof.causes import Cause

# How far a cause's own terms may understate it. It is about the error of the model's predictions.
_MODEL_ERROR = 1.35
_MOST_OVERSTATED = 0.5  # of a cause's log gain, that it gives up where the causes add up to too much
_FAR_BEYOND = 1.5  # times that error
_DWARFED = 3  # a gain this many times its root's own is no side effect
_STANDS_ALONE = 1 / 3  # of the log speedup
_CLOCK_INCLUDED = Evidence("It follows the power that the code draws, so the factor includes it.")


def one_for_each_cause(gains: Mapping[Claim, float]) -> dict[Claim, float]:
    """A cause can act both ways, as when shared atomics replace global ones. The larger effect speaks."""
    speakers = {claim.mechanism: claim for claim in sorted(gains, key=lambda claim: abs(gains[claim]))}
    return {
        speaker: sum(gain for claim, gain in gains.items() if claim.mechanism is mechanism)
        for mechanism, speaker in speakers.items()
    }


def give_side_effects_to_roots(gains: Mapping[Claim, float]) -> dict[Claim, float]:
    """Barriers added by tiling count against tiling, and so on, unless the side effect is the larger."""
    merged = dict(gains)
    for claim in reversed(list(gains)):
        size = abs(merged[claim])
        roots = [
            root
            for root, gain in merged.items()
            if (root.brings(claim) and root.sign * gain > size / _DWARFED)
            or (root.costs(claim) and root.sign * gain > size)
        ]
        if roots:
            gain, weight = merged.pop(claim), sum(abs(merged[root]) for root in roots)
            if claim.mechanism.cause == Cause.INSTRUCTION_PARALLELISM and not claim.cuts:
                continue  # shorter stalls count nothing, so they are left to the knock-on effects
            merged |= {root: merged[root] + gain * abs(merged[root]) / weight for root in roots}
    return merged


def with_knock_on_effects(
    gains: Mapping[Claim, float], unhidden: Mapping[Claim, float], total: float, withheld: float
) -> dict[Claim, float]:
    """Relieving one resource shortens queues everywhere, so the causes share what is left over, each up
    to the most that it could have saved. What goes beyond that stays unexplained, as does `withheld`."""
    direction = math.copysign(1, total)
    leading = {claim: max(direction * gain, 0) for claim, gain in gains.items() if claim.sign == direction}
    rest = direction * (total - sum(gains.values()))
    if rest > 0:
        rest -= min(max(direction * withheld, 0), rest)
        room = {
            c: max(min((_MODEL_ERROR - 1) * gain, math.log(_MODEL_ERROR)), unhidden[c] - gain)
            for c, gain in leading.items()
        }
    else:
        room = {claim: _MOST_OVERSTATED * gain for claim, gain in leading.items()}
    needed = first_known(ratio(abs(rest), sum(room.values())), 0)
    # A rest far beyond the model's error is another cause's, so the further it goes, the less is shared.
    used = math.copysign(min(needed, 1, _FAR_BEYOND / needed if rest > 0 < needed else 1), rest)
    return {claim: gain + direction * used * room.get(claim, 0) for claim, gain in gains.items()}


def with_the_clock_shared_out(gains: Mapping[Claim, float], total: float) -> dict[Claim, float]:
    """Where the code set its own clock, by the power that it drew, its changes share the clock's effect,
    the unexplained ones too. A clock that undoes those that were found, or dwarfs them, stays a cause."""
    clock = next((claim for claim in gains if claim.follows_the_code), None)
    if not clock:
        return dict(gains)
    changes = {claim: gain for claim, gain in gains.items() if not claim.mechanism.is_circumstance}
    circumstances = {claim: gain for claim, gain in gains.items() if claim not in changes}
    share = ratio(gains[clock], total - sum(circumstances.values()))
    if not all(-1 < each < _DWARFED for each in (share, ratio(gains[clock], sum(changes.values())))):
        return dict(gains)
    del circumstances[clock]
    return circumstances | {
        _including(claim, clock, is_mostly_clock=share > 1): gain * (1 + share)
        for claim, gain in changes.items()
    }


def _including(claim: Claim, clock: Claim, is_mostly_clock: bool) -> Claim:
    confidence = "medium" if is_mostly_clock and claim.confidence == "high" else claim.confidence
    return replace(
        claim, evidence=joined(claim.evidence, clock.evidence, _CLOCK_INCLUDED), confidence=confidence
    )


def only_what_stands_alone(gains: Mapping[Claim, float], total: float) -> dict[Claim, float]:
    """With counters missing, a small or contrary effect may be the side effect of a root unseen."""
    sized = {claim: gain for claim, gain in gains.items() if claim.mechanism.cause == Cause.PROBLEM_SIZE}
    return {
        claim: math.copysign(min(abs(gain), abs(total - sum(sized.values()))), gain)
        for claim, gain in gains.items()
        if gain * total > 0 and abs(gain) > _STANDS_ALONE * abs(total)
    } | sized
