"""Attribution: what each optimization was worth, and the evidence for the chosen step."""

from collections.abc import Iterator

from dashboards.page import Choice, Controls, Page, Selection
from dashboards.pages.choices import chosen_family
from dashboards.pages.versions import program_attribution
from gpuprof import units
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.report.blocks import Block, Paragraph, Section
from gpuprof.report.sections.common import Links, badges_of, family_key
from gpuprof.report.sections.family import family_answer
from gpuprof.report.sections.steps import averaged_steps, step_evidence, step_key
from gpuprof.report.sections.variants import family_details
from gpuprof.report.sections.vendors import problem_table


def waterfall(selection: Selection) -> Iterator[Block | Controls]:
    analysis = selection.analysis
    if not analysis.run.is_suite:
        yield from program_attribution(selection)
        return
    family, found = chosen_family(selection)
    menus, target = _target(selection, found)
    yield Controls([family, *menus])
    yield from family_answer(analysis, found, selection.links, target)
    for many in (many for many in analysis.many_problems if many.family == found.name):
        content = Paragraph(many.headline), problem_table(many)
        yield Section("All of its problems", badges_of(analysis.run), content)


def step(selection: Selection) -> Iterator[Block | Controls]:
    if not selection.analysis.run.is_suite:
        return
    _, found = chosen_family(selection)
    _, target = _target(selection, found)
    factors = found.factors_to(target.name) if target else found.factors
    largest = sorted(factors, key=lambda factor: -factor.speedup.value)
    behind = {step_key(step): factor for factor in largest for step, _ in found.steps_behind(factor)}
    if not (steps := {step_key(step): step for step in found.steps}):
        return
    key, chosen = selection.pick("step", steps, next(iter(behind), None))
    options = {key: f"{key} · {units.factor(step.speedup.value)}" for key, step in steps.items()}
    yield Controls([Choice("step", "Step (or click a bar above)", options, key, wide=True)])
    if key in behind:
        here = {"family": family_key(found), "to": target.name if target else None}
        yield averaged_steps(found, behind[key], Links(selection.run_name, {**selection.links.kept, **here}))
    yield from step_evidence(selection.analysis, found, chosen, selection.links)


def variants(selection: Selection) -> Iterator[Block]:
    if selection.analysis.run.is_suite:
        yield from family_details(selection.analysis, chosen_family(selection)[1], selection.links)


def _target(selection: Selection, found: FamilyAnalysis) -> tuple[list[Choice], VariantAnalysis | None]:
    """Where the waterfall ends, unless that is where the family's factors lead."""
    ends = {v.name: v for v in found.variants if v.result.role == "step" and v.speedup and v.parent}
    if not ends:
        return [], None
    name, end = selection.pick("to", ends, found.end.name if found.end else None)
    options = {name: name + " (fastest)" * (variant is found.best) for name, variant in ends.items()}
    return [Choice("to", "From the baseline to", options, name, ["step"])], None if end is found.end else end


PAGE = Page("attribution", "Attribution", [waterfall, step, variants])
