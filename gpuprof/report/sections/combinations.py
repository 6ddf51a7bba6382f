"""What a page adds for a run of `ablate`: the best combination, all of them, and those that failed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gpuprof import units
from gpuprof.analysis.changes.outcome import Comparison
from gpuprof.analysis.suites.family import FamilyAnalysis, factors_of_both
from gpuprof.model import VariantResult
from gpuprof.report.blocks import Badge, Block, Chart, Paragraph, Section, Stat, Stats
from gpuprof.report.clipping import clipped_apart
from gpuprof.report.figures.waterfall import WaterfallBar, speedups
from gpuprof.report.sections.common import badges_of, cut_note, interval
from gpuprof.report.tables import Column, table

_MOST_BARS = 32
_GAINS = {"faster": "grew", "slower": "shrank", "same": "same", "inconclusive": "inconclusive"}
_SWEEPS = "A sweep's settings were timed with every switch off, so they are not among the factors."


def best_combination(found: FamilyAnalysis) -> Stats:
    timed = sum(bool(variant.time_ns) for variant in found.variants)
    untimed = len(found.variants) - timed
    items = [Stat("Combinations timed", f"{timed:,}", f"{untimed:,} more have no time" * bool(untimed))]
    if (best := found.best) and best.time_ns:
        items.insert(0, Stat("Fastest", best.name, units.duration(best.time_ns.value)))
    if best and best.speedup and (baseline := found.baseline) and best is not baseline:
        gain = units.factor(best.speedup.value)
        items.insert(1, Stat(f"Speedup over {baseline.name}", gain, f"95% interval {interval(best.speedup)}"))
    return Stats(items)


def factors_compared(comparison: Comparison) -> Section | None:
    runs = comparison.before, comparison.after
    pairs = factors_of_both(*runs) if all(run.is_ablation for run in runs) else []
    factors = table(
        pairs,
        Column("Switch", lambda pair: pair[0].name),
        Column("Before", lambda pair: pair[0].speedup.as_factor()),
        Column("After", lambda pair: pair[1].speedup.as_factor()),
        Column("Its gain", lambda pair: _GAINS[pair[1].speedup.over(pair[0].speedup).verdict]),
    )
    return Section("By switch", badges_of(*runs), [factors]) if pairs else None


def by_failure(results: Iterable[VariantResult]) -> dict[tuple[str, str | None], list[str]]:
    """Their names, by status and reason. A switch that fails does so in half of all combinations."""
    names: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for result in results:
        names[result.status, result.reason].append(result.name)
    return names


def failures(found: FamilyAnalysis) -> Section | None:
    names = by_failure(result for result in found.problem.variants if result.status != "ok")
    rows = table(
        names,
        Column("Status", lambda key: key[0]),
        Column("Reason", lambda key: key[1]),
        Column("Combinations", lambda key: ", ".join(names[key])),
    )
    return Section("Combinations with no time", [], [rows]) if names else None


def every_combination(found: FamilyAnalysis, badges: list[Badge]) -> Iterator[Block]:
    timed = [(variant, variant.speedup, variant.time_ns) for variant in found.variants]
    names = clipped_apart(variant.name for variant in found.variants)
    bars = [
        WaterfallBar.measured(names[variant.name], speedup, units.duration(time_ns.value))
        for variant, speedup, time_ns in timed
        if speedup and time_ns
    ]
    if (baseline := found.baseline) and len(bars) > 2:
        fastest = sorted(bars, key=lambda bar: -bar.factor)[:_MOST_BARS]
        content: list[Block] = [
            Chart(lambda: speedups(fastest, names[baseline.name])),
            cut_note(_MOST_BARS, len(bars), "fastest"),
            Paragraph(_SWEEPS * bool(found.sweeps and found.factors), "note"),
        ]
        yield Section("Every combination, the fastest first", badges, content)
