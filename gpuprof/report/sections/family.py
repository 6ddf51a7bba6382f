"""A family's way from its baseline to its best variant, and what each optimization was worth."""

from collections.abc import Iterator
from dataclasses import replace

from gpuprof import units
from gpuprof.analysis import wording
from gpuprof.analysis.changes.accuracy import accuracy_loss, error_text
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.analysis.suites.many_problems import ManyProblems
from gpuprof.analysis.timing.ablation import Factor
from gpuprof.causes import label
from gpuprof.report.blocks import Block, Bullet, Bullets, Chapter, Chart, Detail, Paragraph, Section
from gpuprof.report.figures.waterfall import WaterfallBar, waterfall
from gpuprof.report.sections.combinations import best_combination, by_failure, failures
from gpuprof.report.sections.common import NO_LINKS, Links, badges_of, error_remark, family_key, interval
from gpuprof.report.sections.roofline import PlottedRun, family_arrows, roofline_charts
from gpuprof.report.sections.steps import factor_link, step_evidence, step_key
from gpuprof.report.sections.variants import family_details, token_table
from gpuprof.report.sections.vendors import fair_pair_section, problem_table, vendor_name
from gpuprof.report.tables import Column, TableBlock, table

_COUNTERS_SHOWN = 2
_INTERACTIONS_SHOWN = 4
_CACHE = {"cold": "L2 flushed before each", "warm": "caches warm"}
_TIMING = {"kernel": "launch latency kept out", "wall": "the host's launching included"}


def family_chapters(analysis: Analysis, tab: str = "") -> Iterator[Block]:
    """In the run's order. `tab` goes to the first."""
    summed_up = {many.family: many for many in analysis.many_problems}
    for found in analysis.families:
        if found.on_first_problem and found.name in summed_up:
            yield many_problems_chapter(summed_up[found.name], tab)
            tab = ""
        if stands_alone(analysis, found):
            yield family_chapter(analysis, found, tab)
            tab = ""


def stands_alone(analysis: Analysis, found: FamilyAnalysis) -> bool:
    """One of many problems is only a row of their table, unless it has a ladder, a sweep or a fault."""
    is_a_row = any(m.family == found.name and found.problem.name in m.ratios for m in analysis.many_problems)
    return bool(not is_a_row or len(found.steps) > 1 or found.sweeps or any(untimed_variants(found)))


def many_problems_chapter(many: ManyProblems, tab: str = "") -> Chapter:
    return Chapter(many.family, [Paragraph(many.headline, "answer"), problem_table(many)], tab)


def family_chapter(analysis: Analysis, found: FamilyAnalysis, tab: str = "") -> Block:
    """A page folds away all but the answer, and that too for any but a headline problem."""

    def roofline() -> list[Block]:
        plotted = PlottedRun.of(analysis, NO_LINKS, found)
        return roofline_charts([plotted], family_arrows(analysis, found))

    def steps() -> Iterator[Block]:
        for step in found.steps:
            yield Section(step_key(step), [], step_evidence(analysis, found, step, NO_LINKS), folded=True)

    answer = family_answer(analysis, found, NO_LINKS)
    details = [Detail(roofline), *family_details(analysis, found, NO_LINKS)]
    if not found.on_headline_problem:
        return Section(family_key(found), [], [*answer, *details], folded=True)
    evidence = [
        Section("Roofline, variants and sweeps", [], details, folded=True, headed=False),
        Section("The evidence for each step", [], [Detail(steps)], folded=True),
    ]
    return Chapter(family_key(found), [*answer, *evidence], tab)


def family_answer(
    analysis: Analysis, found: FamilyAnalysis, links: Links, target: VariantAnalysis | None = None
) -> list[Block]:
    """To where the factors lead, unless `target` is another."""
    badges, chart, tried = badges_of(analysis.run), _waterfall(found, links, target), _tried_advice(found)
    remarks = [*_reasons(found), *untimed_variants(found), *_remarks(found)]
    worth = Section(
        "What each optimization was worth",
        badges,
        [chart, tokens_gained(found, target), Bullets(remarks), tried],
        headed=False,
    )

    def of_an_ablation() -> Iterator[Block]:
        factors = chart and replace(
            factor_table(found), items=found.factors_to(target.name) if target else found.factors
        )
        yield best_combination(found)
        yield Section("What each switch was worth", badges, [chart, factors, Bullets(list(_remarks(found)))])
        yield Section("Why, as two traces show it", ["inferred"], [Bullets(list(_reasons(found)))])
        yield Section("The advice that was tried", [*badges, "inferred"], [tried])
        yield failures(found)

    return [
        Paragraph(found.headline_of(target or found.best), "answer"),
        *_on_other_inputs(analysis, found),
        Paragraph(_method(found), "note"),
        Detail(of_an_ablation, [worth]) if found.family.is_ablation else worth,
        fair_pair_section(found, badges),
    ]


def factor_table(found: FamilyAnalysis) -> TableBlock:
    def counters_moved(factor: Factor) -> str:
        steps = found.steps_behind(factor)
        return "; ".join(change.sentence for step, _ in steps[:1] for change in step.moved[:_COUNTERS_SHOWN])

    return table(
        found.factors,
        Column("Switch" if found.family.is_ablation else "Optimization", lambda f: found.label(f.name)),
        Column("Measured", lambda factor: factor.speedup, Unit.FACTOR),
        Column("95% interval", lambda factor: interval(factor.speedup)),
        Column("Error", lambda factor: str(found.accuracy_loss_of(factor) or "")),
        Column("Inferred", found.inferred_factor, Unit.FACTOR),
        Column("Counters that moved", counters_moved),
        Column("Inferred reason", lambda factor: (why := found.reason_for(factor)) and wording.reason(why)),
    )


def tokens_gained(found: FamilyAnalysis, target: VariantAnalysis | None = None) -> TableBlock | None:
    """At the two ends of the waterfall."""
    ends = {end.name: end for end in (found.baseline, target or found.end) if end}
    return token_table(list(ends.values())) if found.problem.tokens and ends else None


def untimed_variants(found: FamilyAnalysis) -> Iterator[Bullet]:
    """A sweep's impossible settings are expected, and left to its own table."""
    untimed = (
        result
        for result in found.problem.variants
        if result.status in ("wrong", "failed") or (result.status == "skipped" and result.role != "sweep")
    )
    for (status, reason), names in by_failure(untimed).items():
        yield Bullet(f"{', '.join(names)}: {status}", [reason or ""])


def _tried_advice(found: FamilyAnalysis) -> TableBlock | None:
    tried = table(
        found.problem.advice,
        Column("Advice", lambda advice: advice.switch),
        Column("Predicted", lambda advice: advice.predicted_speedup, Unit.FACTOR),
        Column("Measured alone", found.measured_alone, Unit.FACTOR),
        Column("95% interval", lambda advice: interval(found.measured_alone(advice))),
        Column("Numerics", lambda advice: "change" if advice.changes_numerics else "same"),
        Column("To keep it", lambda advice: advice.change),
    )
    return tried if found.problem.advice else None


def _on_other_inputs(analysis: Analysis, found: FamilyAnalysis) -> Iterator[Paragraph]:
    """The ratio on each problem that has the same sizes, and differs only by a setting that one lacks."""
    ours = found.problem.sizes.items()
    for other in analysis.families if found.best_vs_vendor else ():
        theirs, versus = other.problem.sizes.items(), other.best_vs_vendor
        if other.name == found.name and versus and ours and theirs and (ours < theirs or theirs < ours):
            yield Paragraph(f"On {other.problem.name}: {versus.variant} has {versus.in_words}.")


def _method(found: FamilyAnalysis) -> str:
    if any(variant.mean_of for variant in found.problem.variants):
        return "Means of nvbench's cold GPU times. Its states ran in turn, and may differ in their work."
    sizes = ", ".join(f"{name}={size}" for name, size in found.problem.sizes.items())
    samples = max(len(variant.samples) for variant in found.problem.variants)
    if found.family.is_ablation:
        fewest = min(len(variant.samples) or samples for variant in found.problem.variants)
        rounds = f"Medians of {f'{fewest} to ' * (fewest < samples)}{units.count(samples, 'shuffled round')}."
        if not (found.factors and found.end and found.end.speedup):
            return rounds
        total = units.factor(found.end.speedup.value)
        return f"{rounds} The factors multiply to {total}, the speedup of {found.end.name}."
    policy = f"{_CACHE[found.family.cache]}, {_TIMING[found.family.timing]}"
    return f"{sizes}. Medians of {samples} interleaved samples: {policy}."


def _reasons(found: FamilyAnalysis) -> Iterator[Bullet]:
    for why in (reason for reason in found.problem.reasons if reason.evidence):
        yield Bullet(f"{why.factor}: {why.evidence}", [f"In the traces of {why.before} and {why.after}."])


def _remarks(found: FamilyAnalysis) -> Iterator[Bullet]:
    """Losses, interactions and doubts."""
    for step in found.losses:
        gain = accuracy_loss(found.variant(step.child).result, found.variant(step.parent).result)
        bought = (
            f" The error falls from {error_text(gain.after)} to {error_text(gain.before)}." if gain else ""
        )
        yield Bullet(f"A loss: {step.parent} to {step.child} is {step.speedup.as_factor()}.{bought}")
    notable = [interaction for interaction in found.interactions if interaction.matters]
    for interaction in notable[:_INTERACTIONS_SHOWN]:
        yield Bullet(wording.interaction(interaction, found.family.is_ablation))
    yield from map(Bullet, found.notes)


def _waterfall(found: FamilyAnalysis, links: Links, target: VariantAnalysis | None) -> Chart | None:
    end, baseline = target or found.end, found.baseline
    if not (end and (speedup := end.speedup) and end.time_ns and baseline and baseline.time_ns):
        return None
    if found.family.is_ablation and end is baseline:
        return None

    def bar(factor: Factor) -> WaterfallBar:
        inferred, gain = found.inferred_factor(factor), factor.speedup
        steps = len(found.steps_behind(factor))
        remark = error_remark(found.accuracy_loss_of(factor))
        remark += [f"mean of {steps} steps"] * (steps > 1 and not found.family.is_ablation)
        remark += [f"inferred {units.factor(inferred)}"] if inferred else []
        remark += [f"inferred: {label(why.cause)}"] if (why := found.reason_for(factor)) and why.cause else []
        remark += ["too close to call"] * gain.too_close_to_call
        href = factor_link(found, factor, links, target)
        return WaterfallBar.measured(found.label(factor.name), gain, ", ".join(remark), href)

    # A combination's name only repeats the bars above it, and would crowd them out.
    whole = "Total" if found.family.is_ablation else f"Total: {end.name}"
    outcome = ", ".join([units.duration(end.time_ns.value), *error_remark(end.accuracy_loss)])
    total = WaterfallBar.measured(whole, speedup, outcome)
    over = f"{baseline.name}, {units.duration(baseline.time_ns.value)}"
    # Where a vendor moves other bytes, its line is its rate applied to this variant's.
    vendors = {vendor_name(versus): speedup.value / versus.ratio.value for versus in end.vs_vendors}
    factors = found.factors_to(end.name)
    return Chart(lambda: waterfall(list(map(bar, factors)), total, over, vendors), factor_table(found))
