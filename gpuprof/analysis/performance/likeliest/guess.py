"""The likeliest cause as an answer: with its signs, its rivals and the metrics that would decide."""

from collections.abc import Mapping
from dataclasses import dataclass

from gpuprof.analysis.evidence import Confidence, Evidence, listed
from gpuprof.analysis.performance.likeliest.candidates import DECIDED_BY
from gpuprof.analysis.performance.likeliest.model import Model
from gpuprof.analysis.performance.likeliest.sign import THERE, Seen
from gpuprof.analysis.performance.likeliest.signs import SIGNS
from gpuprof.analysis.performance.mechanisms.mechanism import Change
from gpuprof.causes import Cause, label
from gpuprof.metrics import CATALOGUE

# Of the model's own likelihood. Below the first it is wrong more often than right.
_WORTH_SAYING, _FAIRLY_SURE = 0.5, 0.8
_RIVAL, _MOST_RIVALS = 0.05, 2
_MOST_SIGNS = 3
_NO_NEWS = (
    *("same grid", "same registers", "same shared memory", "had shared memory", "far faster"),
    *("computes", "DRAM keeps pace", "L1 keeps pace", "SM keeps pace"),
)


@dataclass(frozen=True)
class Guess:
    cause: Cause
    evidence: Evidence
    confidence: Confidence
    rivals: tuple[Cause, ...]
    metrics: tuple[str, ...]  # ncu's names


def signs_in(change: Change) -> Seen:
    return {name: there for name, sign in SIGNS.items() if (there := sign.seen_in(change)) is not None}


def guess(change: Change, model: Model) -> Guess | None:
    """None where no cause stands out, or nothing says how busy the GPU was."""
    seen = signs_in(change)
    if not seen.keys() & {"less DRAM", "less L1", "less SM"}:
        return None
    cause, *others = ranked = model.likelihoods(seen)
    if ranked[cause] < _WORTH_SAYING or not (telling := _telling_signs(change, seen, model.lifts(cause))):
        return None
    rivals = tuple(other for other in others[:_MOST_RIVALS] if ranked[other] > _RIVAL)
    keys = dict.fromkeys(key for each in (cause, *rivals) for key in DECIDED_BY[each])
    kernels = (*change.worse.kernels, *change.better.kernels)
    metrics = tuple(CATALOGUE[key].raw_names[0] for key in keys if any(k[key] is None for k in kernels))
    first, *more = (SIGNS[name].words(change) for name in telling)
    others_too = f" It could also be {' or '.join(map(label, rivals))}." * bool(rivals)
    evidence = Evidence("{}{}", listed(Evidence("The signs: {}", first), *more), others_too)
    return Guess(cause, evidence, "medium" if ranked[cause] >= _FAIRLY_SURE else "low", rivals, metrics)


def _telling_signs(change: Change, seen: Seen, lifts: Mapping[str, float]) -> list[str]:
    """Those that are there, and that the cause leaves more often than the others do. The rarest first."""
    news = (name for name, there in seen.items() if there >= THERE and name not in _NO_NEWS)
    names = sorted((name for name in news if lifts[name] > 1), key=lambda name: -lifts[name])
    names = [name for name in names if SIGNS[name].words(change).is_known]
    by_subject = {SIGNS[name].subject: name for name in reversed(names)}
    return [name for name in names if name in by_subject.values()][:_MOST_SIGNS]
