"""Why one version of a kernel is faster than another, from their counters alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpuprof.analysis.effect import Effect
from gpuprof.analysis.evidence import Confidence, Evidence, joined
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance import limits
from gpuprof.analysis.performance.account import Account, account_of, has_stalls
from gpuprof.analysis.performance.apportion import apportion
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, or_none, ratio
from gpuprof.analysis.performance.likeliest.guess import Guess, deciding_metrics, guess, second_opinion
from gpuprof.analysis.performance.limits import Load
from gpuprof.analysis.performance.mechanisms import MECHANISMS
from gpuprof.analysis.performance.mechanisms.circumstances import work_ratio
from gpuprof.analysis.performance.mechanisms.mechanism import Claim
from gpuprof.analysis.performance.missing import collect_command, is_partial, missing_from
from gpuprof.analysis.performance.moved import MovedCounter, moved_counters
from gpuprof.analysis.performance.side_effects import (
    give_side_effects_to_roots,
    one_for_each_cause,
    only_what_stands_alone,
    with_knock_on_effects,
    with_the_clock_shared_out,
)
from gpuprof.analysis.performance.terms import RESOURCE_TERMS, Term
from gpuprof.analysis.performance.thresholds import QUEUEING
from gpuprof.causes import Cause, label

# An effect smaller than this, in log time, is within the noise of one profiled launch.
_NEGLIGIBLE = 0.02
_WORTH_A_GUESS = 0.07  # of log time
_RIVALLED = 0.5  # an unexplained rest of this much of a cause's size could be a cause as good
# With less of the gain than this, a leading cause is wrong in a third of the recordings, against 2% above.
_ALONE = 0.75
_DID_NOT_PAY = Evidence(
    "The version with that saving is the slower one: it cost more elsewhere than it gained."
)


@dataclass(frozen=True)
class Inference:
    """The effects' factors times `unexplained` equal `speedup`, which is None where a side has no time."""

    speedup: float | None
    effects: tuple[Effect, ...]  # the largest first
    unexplained: float
    limiter_before: Load | None
    limiter_after: Load | None
    moved: tuple[MovedCounter, ...]
    missing: tuple[str, ...]  # catalogue keys

    @property
    def command(self) -> str | None:
        """The ncu command that collects what is missing."""
        return collect_command(self.missing)


def infer(before: Sequence[MeasuredKernel], after: Sequence[MeasuredKernel]) -> Inference:
    """Explains the change in the summed time of kernels that do the same job. Neither side may be empty."""
    old, new = Facts(before), Facts(after)
    speedup = or_none(ratio(old.time_ns, new.time_ns)) or None
    found = _effects(old, new) if speedup else []
    effects = tuple(sorted(found, key=lambda effect: -abs(math.log(effect.factor))))
    return Inference(
        speedup,
        effects,
        (speedup or 1) / math.prod(effect.factor for effect in effects),
        limits.limiter(old, limits.utilization(old)),
        limits.limiter(new, limits.utilization(new)),
        moved_counters(old, new),
        missing_from(old, new),
    )


def _effects(old: Facts, new: Facts) -> list[Effect]:
    total, partial, claims = math.log(old.time_ns / new.time_ns), is_partial(old, new), _claims(old, new)
    division = apportion(*_accounts(old, new), claims, _fewer_loads(old, new))
    counted = give_side_effects_to_roots(division.counted)
    if partial:
        gains = only_what_stands_alone(counted, total)
    else:
        # Where no unit had a queue, relieving one cannot have shortened the wait for memory.
        withheld = 0 if _has_a_queue(old if total > 0 else new) else division.stalled
        gains = with_knock_on_effects(counted, division.unhidden, total, withheld)
        gains = with_the_clock_shared_out(gains, total)
    gains = {claim: gain for claim, gain in one_for_each_cause(gains).items() if _counts(claim, gain)}
    rest = total - sum(gains.values())
    effects = [
        _effect(
            claim,
            gain,
            sum(own for c, own in counted.items() if c.mechanism is claim.mechanism),
            _confidence(claim, gain, gains, rest, partial),
        )
        for claim, gain in gains.items()
    ]
    leads = any(gain * total > 0 and abs(gain) > abs(rest) for gain in gains.values())
    other_gpu = any(claim.mechanism.cause == Cause.HARDWARE for claim in claims)
    change = Change(old, new) if total > 0 else Change(new, old, better_came_first=True)
    if other_gpu or abs(total) < _WORTH_A_GUESS:
        return effects
    # With every counter, a longer wait where no unit has a queue is no sign of a change in the code.
    may_guess = partial or _has_a_queue(change.worse)
    if may_guess and not leads and rest * total > 0 and abs(rest) > _WORTH_A_GUESS:
        return _with_a_guess(effects, guess(change), rest)
    return [
        _with_its_doubts(each, effects, change) if math.log(each.factor) / total > _ALONE else each
        for each in effects
    ]


def _effect(claim: Claim, gain: float, counted: float, confidence: Confidence) -> Effect:
    counted = math.copysign(min(abs(counted), abs(gain)), gain)
    return Effect(
        claim.mechanism.cause.value,
        math.exp(gain),
        "inferred",
        claim.evidence if claim.sign * gain > 0 else joined(claim.evidence, _DID_NOT_PAY),
        confidence,
        counted=math.exp(counted),
    )


def _with_a_guess(effects: list[Effect], found: Guess | None, rest: float) -> list[Effect]:
    """The likeliest cause is assigned all that was not counted."""
    if not found:
        return effects
    own = math.prod(effect.factor for effect in effects if effect.cause == found.cause)
    likeliest = Effect(
        found.cause.value,
        own * math.exp(rest),
        "inferred",
        found.evidence,
        found.confidence,
        counted=1,
        rivals=found.rivals,
        deciding_metrics=found.metrics,
    )
    return [likeliest, *(effect for effect in effects if effect.cause != found.cause)]


def _with_its_doubts(effect: Effect, found: Sequence[Effect], change: Change) -> Effect:
    """Where the recorded changes point to another cause, the rules are wrong about ten times as often."""
    rival, is_unusual = second_opinion(Cause(effect.cause), change)
    if not rival or any(other.cause == rival for other in found):
        return replace(effect, confidence="medium") if is_unusual and effect.confidence == "high" else effect
    doubt = Evidence("Among recorded changes, this looks more like {}.", label(rival))
    return replace(
        effect,
        evidence=joined(effect.evidence, doubt),
        confidence="medium" if effect.confidence == "high" else "low",
        rivals=(rival,),
        deciding_metrics=deciding_metrics((Cause(effect.cause), rival), change),
    )


def _accounts(old: Facts, new: Facts) -> tuple[Account, Account]:
    """Two accounts with the same terms: what only one side recorded is left out of both."""
    shares = limits.utilization(old), limits.utilization(new)
    # The SM's overall figure is dropped wherever a named unit repeats it, so one side may well lack it.
    resources = [name for name in RESOURCE_TERMS if all(name in side for side in shares)]
    resources += [Term.SM] if any(Term.SM in side for side in shares) else []
    by_stall = has_stalls(old) and has_stalls(new)
    before, after = (
        account_of(facts, {name: side.get(name, 0) for name in resources}, by_stall)
        for facts, side in zip((old, new), shares, strict=True)
    )
    return before, after


def _has_a_queue(facts: Facts) -> bool:
    return any(share >= QUEUEING for share in limits.utilization(facts).values())


def _fewer_loads(old: Facts, new: Facts) -> float:
    """The log of the factor by which the loads, each waited for alone, would take less time, or NaN."""
    fall = ratio(*(k.awaited_loads * k.mean_latency for k in (old, new)))
    return math.log(fall) if fall else -math.inf


def _counts(claim: Claim, gain: float) -> bool:
    """Less waste cannot cost time. A restructuring that certainly took place can."""
    restructured = claim.owns and claim.confidence == "high"
    return (abs(gain) if restructured else claim.sign * gain) > _NEGLIGIBLE


def _claims(old: Facts, new: Facts) -> list[Claim]:
    """Asking every mechanism in both directions makes a slowdown the exact mirror of a speedup."""
    forward = Change(old, new)
    forward = replace(forward, work=work_ratio(forward))
    backward = Change(new, old, better_came_first=True, work=1 / forward.work)
    return [
        replace(claim, sign=sign)
        for mechanism in MECHANISMS
        for sign, change in ((1, forward), (-1, backward))
        if (claim := mechanism.explain(change)) and claim.evidence.is_known
    ]


def _confidence(
    claim: Claim, gain: float, gains: Mapping[Claim, float], rest: float, partial: bool
) -> Confidence:
    """The evidence's own strength, a step lower where something unseen could rival the cause."""
    if partial or abs(rest) > _RIVALLED * abs(gain):
        return "medium" if claim.confidence == "high" else "low"
    together = sum(other for other in gains.values() if other * gain > 0)
    is_shared = gain / together < _ALONE and not claim.mechanism.is_circumstance
    return "medium" if is_shared and claim.confidence == "high" else claim.confidence
