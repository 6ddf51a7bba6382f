"""Why one run is faster than another."""

from collections.abc import Sequence
from dataclasses import replace

from gpuprof.analysis.changes import comparability
from gpuprof.analysis.changes.matching import Override
from gpuprof.analysis.changes.outcome import Comparison, On, summed
from gpuprof.analysis.changes.programs import compare_parts, compare_programs
from gpuprof.analysis.changes.servers import compare_servers
from gpuprof.analysis.changes.summary import headline_of
from gpuprof.analysis.changes.variant_pairs import ablation_pair, shared_problem, variant_pairs
from gpuprof.analysis.impossible import without_impossible_values
from gpuprof.analysis.traces.pace import slowing_warnings
from gpuprof.analysis.traces.timeline import timelines_of
from gpuprof.errors import GpuprofError
from gpuprof.model import Run


def compare(before: Run, after: Run, overrides: Sequence[Override] = (), on: On | None = None) -> Comparison:
    """`overrides` pair kernels by hand, each as a pattern for `before` and one for `after`.

    Traces compare by wall time where that is fair, unless `on` says which time. That also sets a server's
    benchmarks aside.
    """
    has_profiles = before.has_launches and after.has_launches
    if before.serving and after.serving and on is None:
        profiles = replace(before, serving=()), replace(after, serving=())
        found = compare_servers(before, after, compare(*profiles, overrides) if has_profiles else None)
        warnings = (f"{run.name}: {warning}" for run in (before, after) for warning in run.warnings)
        return replace(found, headline=headline_of(found), warnings=tuple(dict.fromkeys(warnings)))
    if (before.serving or after.serving) and not has_profiles:
        raise GpuprofError(
            f"{(after if before.has_launches else before).name} is a server's benchmark with no kernels. "
            "Compare it with another benchmark, and without --on."
        )
    before, after = without_impossible_values(before), without_impossible_values(after)
    if on == "wall" and not (before.has_wall_time and after.has_wall_time):
        raise GpuprofError(
            "--on wall needs two whole traces. Record both with `gpuprof trace`, or leave it out."
        )
    timelines = [timelines_of(run) if run.has_wall_time else [] for run in (before, after)]
    if before.is_traced and after.is_traced and not all(timelines):
        found = compare_parts(before, after, overrides)
    elif not comparability.are_suites(before, after):
        found = compare_programs(before, after, overrides, timelines, on)
    elif overrides:
        raise GpuprofError("Suites are paired by variant. To compare two others, use RUN::FAMILY/VARIANT.")
    else:
        found = _compare_suites(before, after)
    own = (
        f"{run.name.partition('::')[0]}: {warning}"  # two parts of one run share its warnings
        for run, side in zip((before, after), timelines, strict=True)
        for warning in (*run.warnings, *slowing_warnings(side))
    )
    if bool(before.serving) != bool(after.serving):
        alone = f"Only {(before if before.serving else after).name} has a benchmark, so that is left out."
        found = replace(found, warnings=(*found.warnings, alone))
    return replace(found, headline=headline_of(found), warnings=(*found.warnings, *dict.fromkeys(own)))


def _compare_suites(before: Run, after: Run) -> Comparison:
    if problem := shared_problem(before, after):
        pair, inferred = ablation_pair(before, after, problem)
        found = summed(before, after, [pair], "geometric mean", 0)
        # The two took turns, so the drift that they share is not in their ratio.
        return replace(found, speedup=pair.speedup, inferred=inferred, ranges=())
    noise = comparability.shared_noise(before, after)
    return summed(before, after, variant_pairs(before, after, noise), "geometric mean", noise)
