"""A comparison's answer, in a few sentences."""

import math
from collections.abc import Iterator, Sequence

from gpuprof import units
from gpuprof.analysis import wording
from gpuprof.analysis.changes.pairs import Pair, RangeChange
from gpuprof.analysis.effect import Effect
from gpuprof.analysis.performance.mechanisms import CIRCUMSTANCES
from gpuprof.analysis.timing.estimate import Estimate

_EXTENTS = ((0.85, "nearly all"), (0.55, "most"), (0.4, "about half"), (0.0, "part"))
_WORTH_NAMING = 0.1  # of the log speedup
_ALWAYS_NAMED = 0.07  # of log time


def headline(
    speedup: Estimate,
    causes: Sequence[Effect],
    pairs: Sequence[Pair],
    ranges: Sequence[RangeChange],
    how: str = "",
) -> str:
    if speedup.too_close_to_call:
        sentences = [_no_change(speedup), *_offsetting(causes, pairs)]
    else:
        gain = math.log(speedup.value)
        sentences = [
            f"{change_in_words(speedup)}{how}.",
            *causes_in_words(gain, causes),
            *_rest(gain, causes, pairs),
        ]
        sentences += _limit(pairs) if len(pairs) == 1 else _unchanged_ranges(ranges)
    return " ".join(sentences)


def without_total(pairs: Sequence[Pair], reason: str | None) -> str:
    """What can still be said: of the kernels that both runs have, or of their counters."""
    lead = (
        f"No total can be given. {reason}"
        if reason
        else "No speedup can be given: one of the runs has no times."
    )
    compared = [pair for pair in pairs if pair.speedup]
    changed = sorted(
        (pair for pair in compared if pair.verdict in ("faster", "slower")),
        key=lambda pair: -abs((pair.before_ns or 0) - (pair.after_ns or 0)),
    )
    if compared:
        news = " and ".join(map(_fate, changed[:2])) or "none changed measurably"
        return f"{lead} Of the kernels that both have ({len(compared):,}), {news}."
    moved = [entry.sentence for pair in pairs for entry in pair.moved[:1]]
    return " ".join([lead, *(f"{sentence}." for sentence in moved[:2])])


def change_in_words(speedup: Estimate) -> str:
    """Such as "2.50x faster", "1.06x slower" or "too close to call"."""
    if speedup.too_close_to_call:
        return "too close to call"
    return f"{units.factor(max(speedup.value, 1 / speedup.value))} {speedup.verdict}"


def _no_change(speedup: Estimate) -> str:
    if speedup.verdict == "same":
        return f"No measurable change: {speedup.as_factor()}."
    return f"Too close to call: {speedup.as_factor()}, and the noise could hide a real change."


def _offsetting(causes: Sequence[Effect], pairs: Sequence[Pair]) -> Iterator[str]:
    moved = [
        pair for pair in pairs if pair.verdict in ("faster", "slower") or not (pair.before and pair.after)
    ]
    moved.sort(key=lambda pair: pair.contribution)
    if len(pairs) > 1 and moved:
        both_ways = moved[0].contribution < 1 < moved[-1].contribution
        named = [moved[-1], moved[0]] if both_ways else [max(moved, key=_weight)]
        lead = "Changes in both directions cancel out" if both_ways else "Within that total"
        yield f"{lead}: {', and '.join(map(_fate, named))}."
    gains, losses = ([e for e in causes if sign * math.log(e.factor) > 0] for sign in (1, -1))
    if len(pairs) == 1 and gains and losses:
        yield wording.sentence(
            f"{_subject(gains[0])} gained {units.factor(gains[0].factor)}, "
            f"and {_subject(losses[0])} cost {units.factor(1 / losses[0].factor)}",
            _starts_with_switch(gains[0]),
        )


def causes_in_words(gain: float, causes: Sequence[Effect]) -> Iterator[str]:
    least = min(_WORTH_NAMING * abs(gain), _ALWAYS_NAMED)
    # Only the first guess is marked as one, so the table alone has the others.
    named = [e for e in causes if abs(math.log(e.factor)) >= least and (e is causes[0] or not e.is_guess)]
    along = [effect for effect in named if math.log(effect.factor) * gain > 0]
    if along:
        first = along[0]
        share = math.log(first.factor) / gain
        extent = next(words for floor, words in _EXTENTS if share >= floor)
        verb = "probably explains" if first.confidence == "low" else "explains"
        is_whole = first.basis == "measured" and share > 0.995
        size = "" if 0.85 <= share <= 1.15 else f" ({_size(first)})"
        place = f" In {first.where}, " if first.where else " "
        claim = f"{_subject(first)} {verb} {'all' if is_whole else extent} of it{size}"
        lead = wording.sentence(claim, _starts_with_switch(first))
        evidence = str(first.evidence)
        if first.is_guess:
            yield f"The likeliest cause is {_subject(first)}, though these counters cannot prove it."
            yield f"In {first.where}, {_clause(evidence)}." if first.where else evidence
        elif first.basis == "measured":
            yield lead
        elif first.where:
            yield f"{lead}{place}{_clause(evidence)}."
        else:
            yield (f"{lead} {evidence}" if ":" in evidence else f"{lead[:-1]}: {_clause(evidence)}.")
        if first.cause in CIRCUMSTANCES:
            that = wording.sentence(_subject(first)).removesuffix(".") if first.rivals else "That"
            yield f"{that} {'would be' if first.is_guess else 'is'} no change in the code's efficiency."
    if others := along[1:3]:
        listed = " and ".join(f"{_subject(effect)} ({_size(effect)})" for effect in others)
        yield f"Next {'come' if others[1:] else 'comes'} {listed}."
    if against := next((effect for effect in named if effect not in along), None):
        yield f"Against that, {_subject(against)} {'cost' if gain > 0 else 'gained'} {_size(against)}."


def _rest(gain: float, causes: Sequence[Effect], pairs: Sequence[Pair]) -> Iterator[str]:
    rest = gain - sum(math.log(effect.factor) for effect in causes)
    if rest / gain > 1 - _WORTH_NAMING and not causes:
        yield "What was recorded does not show why."
    elif abs(rest / gain) > 0.25:
        yield f"A factor of {units.figures(math.exp(rest))} is unexplained."
    if len(pairs) > 1 and rest / gain > 0.25:
        largest = max(pairs, key=lambda pair: math.log(pair.contribution) * gain)
        if math.log(largest.contribution) / gain > _WORTH_NAMING:
            yield f"The largest change is that {_fate(largest)}."


def _limit(pairs: Sequence[Pair]) -> Iterator[str]:
    before, after = pairs[0].explanation.limit_before, pairs[0].explanation.limit_after
    if after:
        yield f"It is {'still' if after == before else 'now'} limited by {after}."


def _unchanged_ranges(ranges: Sequence[RangeChange]) -> Iterator[str]:
    same = {r.ranges for r in ranges if r.speedup and r.speedup.verdict == "same"}
    outermost = [r for r in ranges if r.ranges in same and r.ranges[:-1] not in same]
    if 0 < len(outermost) <= 3:
        yield f"Unchanged: {', '.join(r.ranges[-1] for r in sorted(outermost, key=lambda r: -r.after_ns))}."


def _fate(pair: Pair) -> str:
    if pair.speedup:
        return f"{pair.brief_name} is {change_in_words(pair.speedup)}"
    return f"{pair.brief_name} ({units.duration(pair.before_ns or pair.after_ns)}) was {pair.kind}"


def _weight(pair: Pair) -> float:
    return abs(math.log(pair.contribution))


def _subject(effect: Effect) -> str:
    if effect.basis == "measured":
        return "going without " * effect.undone + wording.optimization(effect.cause, effect.is_switch)
    return wording.inferred_change(effect.cause, effect.factor)


def _starts_with_switch(effect: Effect) -> bool:
    return effect.is_switch and not effect.undone


def _size(effect: Effect) -> str:
    return units.factor(max(effect.factor, 1 / effect.factor))


def _clause(evidence: str) -> str:
    """The evidence as the end of a sentence. An abbreviation such as DRAM keeps its capital."""
    text = evidence.rstrip(".")
    return text[:1].lower() + text[1:] if text[1:2].islower() or text[1:2] == " " else text
