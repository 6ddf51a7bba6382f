"""A comparison's headline, with whatever limits what it shows."""

import math
from collections.abc import Iterator

from gpuprof import units
from gpuprof.analysis.changes.headline import causes_in_words, change_in_words, headline, without_total
from gpuprof.analysis.changes.outcome import Comparison
from gpuprof.analysis.changes.servers import serving_headline
from gpuprof.analysis.programs.attribution import StepChange
from gpuprof.analysis.programs.differences.difference import differs
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.analysis.traces.comparison import WallComparison

_MOST_NAMED = 2
_TRACER_MATTERS = 1.1
_SAME_STEP = 1.01


def headline_of(found: Comparison) -> str:
    if found.serving:
        return serving_headline(found, found.serving)
    if found.speedup is None:
        return without_total(found.pairs, found.unjudged)
    if found.unrelated:
        return f"{found.unrelated} Taken as versions of one, the second is {change_in_words(found.speedup)}."
    remarks = [found.repetitions.sentence] if found.repetitions else []
    if found.wall is None or found.step_change is None:
        remarks += [*_changed_kernels(found), "The times are a step's."] if found.step_change else []
        loss = found.accuracy_loss
        how = f", with the error up from {loss}" if loss and len(found.pairs) == 1 else ""
        if loss and (not how or found.speedup.too_close_to_call):
            name = next(pair.brief_name for pair in found.pairs if pair.accuracy_loss == loss)
            remarks.append(f"In {name}, the error is up from {loss}.")
        return " ".join([headline(found.speedup, found.causes, found.pairs, found.ranges, how), *remarks])
    return " ".join([*_of_traces(found, found.speedup, found.wall, found.step_change), *remarks])


def _of_traces(
    found: Comparison, speedup: Estimate, wall: WallComparison, change: StepChange
) -> Iterator[str]:
    """Kernel time and wall time apart."""
    paced = [when for when, is_paced in zip(("before", "after"), wall.host_paced, strict=True) if is_paced]
    wall_time = "traced wall time" if paced else "wall time"
    walls = f"{_change(wall.before_ns, wall.after_ns)} {'a step' if wall.per_step else 'for the whole trace'}"
    kernels = _change(wall.kernels_before_ns, wall.kernels_after_ns)
    if found.measure == "untraced wall time":
        yield headline(speedup, found.causes, (), (), " without the tracer, by a replay of both steps")
        yield f"The tracer hides that: {wall_time} went {walls}. Kernel time went {kernels}."
    elif found.measure == "kernel time" or (paced and speedup.too_close_to_call):
        verdict = change_in_words(wall.kernels)
        if wall.kernels.verdict == "same":
            verdict = "unchanged" if wall.kernels_unchanged else "within their noise"
        judged = ", which is too close to call" if found.measure == "wall time" else ""
        yield f"Kernels are {verdict}: their time went {kernels}."
        if not wall.kernels.too_close_to_call:
            own = found.causes if found.measure == "kernel time" else change.in_kernel_time.effects
            yield from causes_in_words(math.log(wall.kernel_speedup), own)
        yield f"{wall_time.capitalize()} went {walls}{judged}."
    else:
        yield headline(speedup, found.causes, (), (), " as traced" if paced else "")
        verdict = "is unchanged, within 5%:" if wall.kernels_unchanged else "went"
        yield f"The speedup is of {wall_time}, which went {walls}. Kernel time {verdict} {kernels}."
    yield from _changed_kernels(found)
    yield from _without_the_tracer(found, wall, change)
    if found.measure == "wall time" and wall.hidden_by_uneven_steps:
        yield "The steps are too uneven to tell from so few: trace more of them."
    elif paced:
        yield f"As traced, the host sets the pace {' and '.join(paced)}:"
        yield "its time differs between processes, and tracing adds to it."
    if paced and found.measure == "wall time" and wall.kernels.verdict == "slower":
        yield "To judge the kernels alone, add --on kernels."


def _changed_kernels(found: Comparison) -> Iterator[str]:
    """Those that the traces give no reason for. Counters may have given one."""
    for kernels in sorted(found.changed_kernels, key=lambda k: -abs(k.before_ns - k.after_ns))[:_MOST_NAMED]:
        way = "fell" if kernels.after_ns < kernels.before_ns else "rose"
        size = f" ({units.factor(max(kernels.times) / min(kernels.times))})" if all(kernels.times) else ""
        yield f"The time in {kernels.subject} {way} {_change(*kernels.times)}{size}."


def _without_the_tracer(found: Comparison, wall: WallComparison, change: StepChange) -> Iterator[str]:
    """A host-bound step's time wanders, so neither is said where nothing else changed."""
    if not found.causes or change.waits_for_ranks:
        return
    before_ns, after_ns = change.untraced_ns
    slowdown = max(wall.before_ns / before_ns, wall.after_ns / after_ns)
    if slowdown > _TRACER_MATTERS and found.measure != "untraced wall time":
        size, way = (
            units.factor(max(before_ns / after_ns, after_ns / before_ns)),
            "faster" if after_ns < before_ns else "slower",
        )
        change_by = f", about {size} {way}" * differs(change.untraced_ns, _SAME_STEP)
        yield f"Without the tracer it would go {_change(before_ns, after_ns)}{change_by}."
    was, now = ("GPU" if gpu_bound else "host" for gpu_bound in change.gpu_bound)
    if was != now:
        yield f"The bound moved from the {was} to the {now}."


def _change(before_ns: float, after_ns: float) -> str:
    return f"from {units.duration(before_ns)} to {units.duration(after_ns)}"
