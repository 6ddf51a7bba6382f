"""The evidence for one step of a family: its counters and its change to the source."""

from collections.abc import Iterator

from gpuprof import units
from gpuprof.analysis import wording
from gpuprof.analysis.changes.headline import change_in_words
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.instructions.change import code_change
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.family_steps import LadderStep
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.analysis.timing.ablation import Factor
from gpuprof.causes import label
from gpuprof.model import Run
from gpuprof.report.blocks import Beside, Block, Bullet, Bullets, Code, Paragraph, Section
from gpuprof.report.sections.causes import cause_chart, moved_table
from gpuprof.report.sections.code_change import code_change_blocks
from gpuprof.report.sections.common import Links, badges_of, family_key, interval, link, longest_kernels
from gpuprof.report.sections.defines import lines_reading_defines
from gpuprof.report.tables import Column, TableBlock

_SAME_SOURCE = Paragraph("No kernel source or define differs between the two.", "note")


def step_key(step: LadderStep) -> str:
    return f"{step.parent} → {step.child}"


def step_table(found: FamilyAnalysis, links: Links) -> TableBlock:
    columns = [
        Column("Step", step_key),
        Column("Optimization", lambda step: ", ".join(map(found.label, step.added))),
        Column("Measured", lambda step: step.speedup, Unit.FACTOR),
        Column("95% interval", lambda step: interval(step.speedup)),
        Column("Error", lambda step: str(step.accuracy_loss or "")),
        Column("Inferred", lambda step: step.inferred_for_declared, Unit.FACTOR),
        Column("Verdict", lambda step: step.speedup.verdict),
    ]
    here = Links(links.run, {**links.kept, "family": family_key(found)})
    return TableBlock(found.steps, columns, lambda step: here.to("attribution", "#step", step=step_key(step)))


def factor_link(
    found: FamilyAnalysis, factor: Factor, links: Links, target: VariantAnalysis | None = None
) -> str | None:
    """To the weightiest step behind it."""
    step = next((step_key(step) for step, _ in found.steps_behind(factor)), None)
    to = target.name if target else None
    return links.to("attribution", "#step", family=family_key(found), to=to, step=step)


def averaged_steps(found: FamilyAnalysis, factor: Factor, links: Links) -> Section | None:
    """The steps behind a factor, where there are several: any one of them may tell another story."""
    if len(steps := found.steps_behind(factor)) < 2:
        return None
    text = (
        f"The bar of {found.label(factor.name)}, {units.factor(factor.speedup.value)}, is a weighted "
        f"geometric mean of {len(steps)} steps, which add it to different "
    ) + ("combinations." if found.family.is_ablation else "variants. Click a step for its evidence.")
    columns = [
        Column("Step", lambda row: step_key(row[0])),
        Column("Measured", lambda row: row[0].speedup, Unit.FACTOR),
        Column("95% interval", lambda row: interval(row[0].speedup)),
        Column("Weight", lambda row: row[1], Unit.SHARE),
        Column("Verdict", lambda row: row[0].speedup.verdict),
    ]
    rows = TableBlock(steps, columns, lambda row: links.to("attribution", "#step", step=step_key(row[0])))
    return Section("The steps behind this bar", [], [Paragraph(text), rows])


def step_evidence(analysis: Analysis, found: FamilyAnalysis, step: LadderStep, links: Links) -> list[Block]:
    parent, child = found.variant(step.parent).result, found.variant(step.child).result
    added = " and ".join(wording.optimization(name, found.family.is_ablation) for name in step.added)
    text = f"{added}, from {step.parent} to {step.child}: {change_in_words(step.speedup)}"
    text += f", with the error up from {step.accuracy_loss}" if step.accuracy_loss else ""
    change = wording.sentence(text, found.family.is_ablation)
    summary = f" {child.summary.rstrip('.')}." if child.summary else ""
    if found.family.is_ablation:
        times = (found.variant(name).time_ns for name in (step.parent, step.child))
        old_time, new_time = (units.duration(time.value if time else None) for time in times)
        return [Paragraph(f"{change} The time goes from {old_time} to {new_time}.", "answer")]
    reading = lines_reading_defines(found.family.sources, parent, child)
    diff = "\n".join(filter(None, [found.diff(step), reading]))
    kernels = longest_kernels(analysis, found)
    kernel = links.kernel(kernels.get(step.child))
    old, new = (entry.kernel if entry else None for entry in map(kernels.get, (step.parent, step.child)))
    sass = Section(
        "Change to the instructions", badges_of(analysis.run), code_change_blocks(code_change(old, new))
    )
    source = [Code(diff, "diff") if diff else _SAME_SOURCE, link(f"Open the kernel of {step.child}", kernel)]
    counters = _counters(analysis.run, step)
    return [
        Paragraph(change + summary, "answer"),
        *counters,
        Section("Change to the source", [], source),
        sass,
    ]


def _counters(run: Run, step: LadderStep) -> Iterator[Block]:
    if (effects := step.inferred) is None:
        reason = "These two were timed but not profiled, so there are no counters to explain the step."
        yield Paragraph(reason, "note")
        if not run.is_profiled:
            yield from (Paragraph("This says what it takes to collect them:", "note"), Code("gpuprof doctor"))
        return
    evidence = [f"{label(e.cause).capitalize()} ({e.confidence} confidence): {e.evidence}" for e in effects]
    split = cause_chart(effects, step.speedup, step.parent, "Measured"), Bullets(list(map(Bullet, evidence)))
    inferred = Section("The speedup, split by what the counters show", ["inferred", *badges_of(run)], split)
    moved = moved_table(step.moved) if step.moved else Paragraph("None moved noticeably.", "note")
    yield Beside([inferred, Section("Counters that moved", badges_of(run), [moved])])
