"""What is particular to the combinations of `gpuprof ablate`, where every switch is owed a factor."""

from collections.abc import Iterator, Sequence

from gpuprof import units
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.analysis.suites.sweeps import fastest
from gpuprof.analysis.timing.noise import Timings
from gpuprof.model import ProblemResult, VariantResult

_AS_FAST = 1.02
_UNEVEN = 1.1
_STANDS_OUT = 3  # times the spread of any other combination


def fullest(steps: Sequence[VariantAnalysis], baseline: VariantAnalysis) -> VariantAnalysis | None:
    """The factors lead here. The fastest would leave out a switch that loses, and is chosen by noise."""
    least = set(baseline.result.optimizations)
    reached = [step for step in steps if step.time_ns and least <= set(step.result.optimizations)]
    most = max(len(step.result.optimizations) for step in reached)
    return fastest([step for step in reached if len(step.result.optimizations) == most])


def simplest_as_fast(
    steps: Sequence[VariantAnalysis], best: VariantAnalysis | None, timings: Timings
) -> str | None:
    """Noise chooses the fastest among equals, so it often has a switch that does nothing."""
    if not best:
        return None
    simpler = (s for s in steps if s.time_ns and set(s.result.optimizations) < set(best.result.optimizations))
    losses = ((step, timings.speedup(step.name, best.name)) for step in simpler)
    equals = [step for step, loss in losses if loss.verdict == "same" and loss.value < _AS_FAST]
    if not equals:
        return None
    name = min(equals, key=lambda step: len(step.result.optimizations)).name
    time = units.duration(timings.median_ns(name).value)
    return f"Fewer switches do as well as the fastest, within the noise: {name}, at {time}."


def uneven_timings(timed: Sequence[VariantResult]) -> Iterator[str]:
    """One process that was disturbed widens the interval of every factor."""
    times = {variant.name: sorted(sample.duration_ns for sample in variant.samples) for variant in timed}
    spreads = {name: own[-1] / own[0] for name, own in times.items() if len(own) > 1}
    if len(spreads) > 1:
        *_, runner_up, name = sorted(spreads, key=spreads.__getitem__)
        if spreads[name] > max(_UNEVEN, spreads[runner_up] ** _STANDS_OUT):
            least, most = map(units.duration, (times[name][0], times[name][-1]))
            yield f"{name} took from {least} to {most}, which widens the intervals."


def notes_on_switches(
    problem: ProblemResult, steps: Sequence[VariantAnalysis], baseline: VariantAnalysis, end: VariantAnalysis
) -> Iterator[str]:
    least, held = set(baseline.result.optimizations), set(end.result.optimizations)
    if least:
        yield f"The baseline has no time, so speedups are against {baseline.name}."
    for step in steps:
        if len(step.result.optimizations) == 1 and step.name not in held and step.speedup and not least:
            yield (
                f"{step.name} has no factor, as it has no time together with {end.name}. "
                f"Alone it gives {step.speedup.as_factor()}."
            )
    if any(not step.time_ns and least < set(step.result.optimizations) < held for step in steps):
        yield "The factors leave out the orders that pass through a combination with no time."
    if problem.sampled_orders:
        yield (
            f"The factors are of {problem.sampled_orders} sampled orders of the switches, and their "
            "intervals allow for that."
        )
