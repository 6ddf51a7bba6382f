"""The report on why one run is faster than another."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gpuprof import units
from gpuprof.analysis.changes.accuracy import error_text
from gpuprof.analysis.changes.ladder import Ladder
from gpuprof.analysis.changes.outcome import Comparison
from gpuprof.analysis.overview import Analysis, analyze
from gpuprof.analysis.ranks.parts import are_ranks_of_one_job
from gpuprof.report.blocks import Badge, Block, Chapter, Chart, Code, Detail, Paragraph, Section, Stat, Stats
from gpuprof.report.clipping import clipped, clipped_apart
from gpuprof.report.figures.waterfall import WaterfallBar, waterfall
from gpuprof.report.sections.advice import missing_counters
from gpuprof.report.sections.causes import cause_chart, cause_table
from gpuprof.report.sections.combinations import factors_compared
from gpuprof.report.sections.common import NO_LINKS, Links, badges_of, error_remark, interval, origin_sentence
from gpuprof.report.sections.operator_roofline import operator_charts
from gpuprof.report.sections.pairs import comparison_parts, grouped_kernels, pair_evidence, telling_pairs
from gpuprof.report.sections.roofline import PlottedRun, comparison_arrows, roofline_charts
from gpuprof.report.sections.serving import figure_changes
from gpuprof.report.sections.tree import Href, change_tree

_WAITING = "Ranks wait for each other, which evens out their steps. The causes show how each spends its own."
_IN_THE_TREE = ("By module", "By operator", "By NVTX range")
_WORTH_DECIDING = 0.03  # of log time


def comparison_report(ladder: Ladder, regressions: Sequence[str] = ()) -> Chapter:
    """Of two runs or more."""
    overall, runs = ladder.overall, (ladder.overall.before, *(step.after for step in ladder.steps))
    content = list(comparison_answer(overall, regressions))
    if len(ladder.steps) > 1:
        content += [_versions(ladder), *(_step(step, overall) for step in ladder.steps)]
    elif overall.before.is_ablation:  # it has no kernels to give evidence of
        content += _ablations_by_part(overall)
    else:
        content += comparison_by_part(overall)
        content += [pair_evidence(overall, pair) for pair in telling_pairs(overall)]
    content.append(Detail(lambda: change_on_the_roofline(ladder.steps, map(analyze, runs))))
    return Chapter(comparison_title(overall), content, "Comparison")


def comparison_answer(comparison: Comparison, regressions: Sequence[str] = ()) -> Iterator[Block]:
    """The start of the report. Without a speedup there are no totals: they would not compare."""
    speedup, measure, runs = comparison.speedup, comparison.measure, (comparison.before, comparison.after)
    timed: str = "time" if comparison.before.is_ablation else measure  # no CUDA event took those
    if (comparison.before.is_ablation or comparison.before.is_nvbench) and len(comparison.pairs) > 1:
        timed = "geometric mean time"
    before, after = units.duration(comparison.before_ns), units.duration(comparison.after_ns)
    notes = sorted({origin_sentence(r) for r in runs if r.provenance.recording})
    if speedup:
        notes.insert(0, f"{timed.capitalize()}: {before} to {after}, a speedup of {speedup.as_factor()}.")
    yield Paragraph(comparison.headline, "answer")
    yield Paragraph(" ".join(notes), "note")
    if are_ranks_of_one_job(*runs):
        yield Detail(lambda: [Paragraph(_WAITING)])
    yield from (Paragraph(f"Regression: {reason}", "failure") for reason in regressions)
    yield from (Paragraph(warning, "warning") for warning in comparison.warnings)
    if speedup:
        ratio = Stat("Speedup", units.factor(speedup.value), f"95% interval {interval(speedup)}")
        verdict = Stat("Verdict", comparison.verdict.capitalize())
        yield Stats(
            [
                Stat("Before", before, timed),
                Stat("After", after, timed),
                ratio,
                *_error(comparison),
                verdict,
                *_kernels(comparison),
            ]
        )
    if comparison.serving:
        yield figure_changes(comparison.serving, badges_of(*runs))
    if server := comparison.server:
        own = tuple(warning for warning in server.warnings if warning not in comparison.warnings)
        yield Chapter(
            "The server", [*comparison_answer(replace(server, warnings=own)), *comparison_parts(server)]
        )
    yield _causes(comparison, "Causes")
    more = [*_to_decide(comparison), *missing_counters(comparison.command)]
    yield Section("To explain more", [], more, headed=False)


def comparison_by_part(
    comparison: Comparison, links: Links = NO_LINKS, *kernel_pages: Href
) -> Iterator[Block]:
    """`kernel_pages` give the address of a kernel of each run."""
    yield factors_compared(comparison)
    yield Detail(lambda: change_tree(comparison, *kernel_pages))
    for part in comparison_parts(comparison, links):
        in_the_tree = isinstance(part, Section) and part.title in _IN_THE_TREE and comparison.wall
        yield replace(part, folded=True) if isinstance(part, Section) and in_the_tree else part
    yield grouped_kernels(comparison)


def _ablations_by_part(comparison: Comparison) -> list[Block]:
    """Text leaves out the combinations where the factors are there and none of them moved."""
    factors, parts = factors_compared(comparison), list(comparison_parts(comparison))
    moved = any(pair.verdict in ("faster", "slower") or not pair.speedup for pair in comparison.pairs)
    return [factors, Detail(lambda: parts, parts if moved or not factors else [])]


def _error(comparison: Comparison) -> Iterator[Stat]:
    if loss := comparison.accuracy_loss:
        yield Stat("Error", error_text(loss.after), f"up from {error_text(loss.before)}")


def _kernels(comparison: Comparison) -> Iterator[Stat]:
    """A headline may lead with these, where the other figures are of wall time."""
    if (wall := comparison.wall) and comparison.measure != "kernel time":
        times = " to ".join(map(units.duration, (wall.kernels_before_ns, wall.kernels_after_ns)))
        yield Stat("Speedup of the kernels", units.factor(wall.kernel_speedup), times)


def _to_decide(comparison: Comparison) -> list[Block]:
    doubted = (effect for effect in comparison.causes if abs(math.log(effect.factor)) > _WORTH_DECIDING)
    metrics = next(filter(None, (effect.deciding_metrics for effect in doubted)), ())
    words = Paragraph("To decide on the cause, profile both versions again with this added:")
    return [words, Code(f"--metrics {','.join(metrics)}")] if metrics else []


def change_on_the_roofline(steps: Sequence[Comparison], analyses: Iterable[Analysis]) -> list[Block]:
    """`analyses` are of each run in turn."""
    if len(steps[0].pairs) > 1 and steps[0].before.is_suite:
        return []  # whole suites would bury each other
    runs = [PlottedRun.of(analysis, NO_LINKS) for analysis in analyses]
    arrows = [a for i, step in enumerate(steps) for a in comparison_arrows(runs[i], runs[i + 1], step)]
    versions = [(runs[i], runs[i + 1]) for i, step in enumerate(steps) if not step.unrelated]
    operators = operator_charts(runs, versions) if all(run.operators for run in runs) else []
    return [*roofline_charts(runs, arrows), *operators]


def comparison_title(comparison: Comparison) -> str:
    return f"{comparison.before.name} -> {comparison.after.name}"


def _causes(comparison: Comparison, title: str) -> Section | None:
    speedup, causes = comparison.speedup, comparison.causes
    if comparison.serving or (comparison.verdict == "same" and not causes):
        return None
    chart = cause_chart(causes, speedup, clipped(comparison.before.name)) if speedup else None
    inferred: list[Badge] = ["inferred"] if any(effect.basis == "inferred" for effect in causes) else []
    badges = [*inferred, *badges_of(comparison.before, comparison.after)]
    # A headline may lead with the kernels where the wall time is too close to call.
    differs = comparison.wall and comparison.measure == "wall time" and comparison.verdict == "inconclusive"
    note = Paragraph("These factors are of the wall time.", "note") if differs and causes else None
    return Section(
        title, badges, [note, chart, cause_table(causes, speedup, comparison.inferred)], headed=False
    )


def _versions(ladder: Ladder) -> Section | None:
    total, overall = ladder.overall.speedup, ladder.overall
    names = clipped_apart(step.after.name for step in ladder.steps)
    bars = [
        WaterfallBar.measured(
            names[step.after.name], step.speedup, ", ".join(error_remark(step.accuracy_loss))
        )
        for step in ladder.steps
        if step.speedup
    ]
    if not total or len(bars) < len(ladder.steps):
        return None
    whole = WaterfallBar.measured("Total", total, ", ".join(error_remark(overall.accuracy_loss)))
    chart = Chart(lambda: waterfall(bars, whole, clipped(overall.before.name), {}))
    return Section("Version by version", badges_of(overall.before, overall.after), [chart])


def _step(step: Comparison, overall: Comparison) -> Chapter:
    warnings = [Paragraph(warning, "warning") for warning in step.warnings if warning not in overall.warnings]
    return Chapter(
        comparison_title(step), [Paragraph(step.headline), *warnings, _causes(step, "Causes of this step")]
    )
