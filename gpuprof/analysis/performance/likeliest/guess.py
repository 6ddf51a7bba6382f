"""The likeliest cause as an answer: with its signs, its rivals and the metrics that would decide."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gpuprof.analysis.evidence import Confidence, Evidence, listed
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.likeliest.candidates import DECIDED_BY, is_possible
from gpuprof.analysis.performance.likeliest.model import CHANGES_FILE, fitted
from gpuprof.analysis.performance.likeliest.sign import Seen, Sign
from gpuprof.analysis.performance.likeliest.signs import SIGNS
from gpuprof.analysis.performance.likeliest.telling import telling_changes, telling_state
from gpuprof.analysis.performance.missing import is_partial
from gpuprof.causes import Cause, label
from gpuprof.metrics import CATALOGUE

# Below this score a cause is wrong more often than right. It takes more without a count of the instructions,
# and more where every counter is there and the rules find nothing.
_WORTH_SAYING, _WORTH_SAYING_IN_DOUBT = 0.3, 0.4
_USUAL = 0.5  # below this score, a cause that the rules are sure of is wrong about one time in fifteen
_CLEAR_LEAD = 0.3  # with which it is right nine times in ten
_RIVAL, _MOST_RIVALS = 0.1, 2


@dataclass(frozen=True)
class Guess:
    cause: Cause
    evidence: Evidence
    confidence: Confidence
    rivals: tuple[Cause, ...]
    metrics: tuple[str, ...]  # ncu's names


class Opinion(NamedTuple):
    rival: Cause | None  # that they had more often
    is_unusual: bool  # few of them had this cause


def signs_in(change: Change, signs: Mapping[str, Sign] = SIGNS) -> Seen:
    values = {name: sign.measure(change) for name, sign in signs.items()}
    return {name: round(value, 2) + 0.0 for name, value in values.items() if math.isfinite(value)}


def ranked(seen: Seen) -> dict[Cause, float]:
    """The possible causes, the likeliest first. None without a unit's load and the SMs' work."""
    if not (seen.keys() & {"dram", "l1", "sm"} and seen.keys() & {"sm", "instructions", "threads"}):
        return {}
    return {
        cause: score for cause, score in fitted(CHANGES_FILE).scores(seen).items() if is_possible(cause, seen)
    }


def guess(change: Change) -> Guess | None:
    """None where no cause stands out."""
    seen = signs_in(change)
    partial = is_partial(change.worse, change.better)
    least = _WORTH_SAYING if partial and "instructions" in seen else _WORTH_SAYING_IN_DOUBT
    if max((scores := ranked(seen)).values(), default=0) < least:
        return None
    cause, *others = scores
    changes = telling_changes(change, seen, cause)
    if not (signs := changes + telling_state(change, seen, cause)):
        return None
    rivals = tuple(other for other in others[:_MOST_RIVALS] if scores[other] > _RIVAL)
    metrics = deciding_metrics((cause, *rivals), change)
    others_too = f" It could also be {' or '.join(map(label, rivals))}." * bool(rivals)
    by_timing = " Timing each change on its own would decide." * (not metrics)
    evidence = Evidence(
        "{}{}{}", listed(Evidence("The signs: {}", signs[0]), *signs[1:]), others_too, by_timing
    )
    is_clear = partial and changes and scores[cause] - scores[others[0]] >= _CLEAR_LEAD
    return Guess(cause, evidence, "medium" if is_clear else "low", rivals, metrics)


def deciding_metrics(causes: Iterable[Cause], change: Change) -> tuple[str, ...]:
    """Those that were not recorded, by ncu's names."""
    keys = dict.fromkeys(key for cause in causes for key in DECIDED_BY[cause])
    kernels = (*change.worse.kernels, *change.better.kernels)
    return tuple(CATALOGUE[key].raw_names[0] for key in keys if any(k[key] is None for k in kernels))


def second_opinion(cause: Cause, change: Change) -> Opinion:
    """On the cause that the rules found, from recorded changes like this one."""
    scores = ranked(signs_in(change)) if cause in DECIDED_BY else {}
    likely = [each for each, score in scores.items() if score >= _WORTH_SAYING]
    rival = likely[0] if likely and likely[0] != cause else None
    return Opinion(rival, is_unusual=bool(scores) and scores.get(cause, 0) < _USUAL)
