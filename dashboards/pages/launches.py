"""Launches: a trace's timeline with its gaps, and when a CUDA graph pays off."""

import math
from collections.abc import Iterator

from dashboards.page import Choice, Controls, Number, Page, Selection
from dashboards.pages.choices import other_runs, rank_menu
from dashboards.scenes import scene_address
from gpuprof import units
from gpuprof.analysis.launching.launch_cost import Job
from gpuprof.analysis.launching.launch_payoff import plan_graphs
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.traces.steps import ProgramStep
from gpuprof.analysis.traces.timeline import Timeline
from gpuprof.errors import GpuprofError
from gpuprof.report.blocks import Block, Heading, Lanes, Missing, Paragraph, Section
from gpuprof.report.sections.common import badges_of
from gpuprof.report.sections.lanes import lanes_section
from gpuprof.report.sections.launch_cost import chain_key, graph_plan, launch_costs, typical_chain
from gpuprof.report.sections.same_work import same_work_chart
from gpuprof.report.sections.step import activity_sentence, activity_table
from gpuprof.report.sections.timeline import mean_step_answer, time_split, typical_step

_NOTHING = Missing(
    "This run has no timeline and no launch costs",
    "For a timeline, drop an Nsight Systems report or a PyTorch profiler trace on this page. To measure what "
    "launches cost, and when a CUDA graph pays off, run this on your GPU:",
    "gpuprof run launches",
)
_MEAN = "mean"
_VIEW_KEYS = ("view", "event")  # which the timeline's element keeps in the address
_KERNELS, _LENGTH, _REPLAYS, _LAUNCH = _OWN_GRAPH = (
    Number("kernels", "Kernels", "100"),
    Number("kernel_us", "Mean kernel, in us", "5"),
    Number("replays", "Replays", "1000"),
    Number("launch_us", "Your eager launch, in us", "", "as measured"),
)
_LARGEST = 1e12


def timeline(selection: Selection) -> Iterator[Block | Controls]:
    analysis = selection.analysis
    if not analysis.timelines:
        yield from [] if analysis.launch_costs else [_NOTHING]
        return
    gpus = {found.label: found for found in analysis.timelines}
    gpu, chosen = selection.pick("gpu", gpus, analysis.main_timeline.label)
    step_menu, step = _chosen_step(selection, chosen)
    menus, names = other_runs(selection)
    others = {name: selection.analysis_named(name) for name in names}
    # Another run is drawn at the same rank, unless the visitor chooses one for it.
    theirs = {found.label: found.label for other in others.values() for found in other.timelines}
    other_gpu = selection.pick("with_gpu", theirs, gpu)[0] if theirs else gpu
    if len(gpus) > 1:
        menus.insert(
            0, Choice("gpu", "GPU", {name: name for name in gpus}, gpu, ["step", "with_gpu", *_VIEW_KEYS])
        )
    if len(gpus) == 1 or analysis.large_job:  # or else that menu has every rank
        menus[:0] = rank_menu(selection, chosen.rank)
    if any(len(other.timelines) > 1 for other in others.values()):
        menus.append(Choice("with_gpu", "Their GPU", theirs, other_gpu))
    yield Controls([*[step_menu] * (len(chosen.steps) > 1), *menus])

    badges = badges_of(analysis.run)
    if step:
        alone, number, gaps = (
            analysis.step_of(chosen.of_step(step)),
            step_menu.value,
            analysis.gaps_of(chosen),
        )
        answer = activity_sentence(f"Step {number}" + ", a warm-up," * step.warm_up, alone, gaps)
        split = Section(f"Where step {number}'s time goes", badges, [activity_table(alone, gaps)])
    else:
        answer = mean_step_answer(analysis.step_of(chosen))
        split = Section(
            "Where the wall time goes", badges, time_split(analysis.timelines, analysis.step_of(chosen))
        )
    yield Paragraph(answer, "answer")
    yield from _beside_others(analysis, chosen, step, others, other_gpu)
    shown, kernels = step or typical_step(chosen), selection.links.to("kernel")
    lanes = Lanes(shown.start_ns, shown.end_ns, scene_address(selection, gpu), kernels=kernels)
    yield lanes_section(analysis, chosen, lanes, typical=not step)
    yield split


def graphs(selection: Selection) -> Iterator[Block | Controls]:
    if not (costs := selection.analysis.launch_costs):
        return
    if curve := typical_chain(costs):
        chains = {chain_key(found): found for found in costs.curves}
        key, curve = selection.pick("chain", chains, chain_key(curve))
        yield Controls([Choice("chain", "Chain", {name: name for name in chains}, key)])
    yield from launch_costs(costs, curve, selection.analysis.run)


def own_graph(selection: Selection) -> Iterator[Block | Controls]:
    if selection.analysis.launch_costs:
        yield from (Heading("Would your own graph pay off?", 2), Controls(_OWN_GRAPH))


def own_payoff(selection: Selection) -> Iterator[Block]:
    if not (costs := selection.analysis.launch_costs):
        return
    try:
        kernels, replays = (int(_entered(selection, field, whole=True)) for field in (_KERNELS, _REPLAYS))
        job, model = Job(kernels, 1000 * _entered(selection, _LENGTH), replays), costs.model
        if selection.get(_LAUNCH.key):
            model = model.launching_in(1000 * _entered(selection, _LAUNCH))
    except GpuprofError as error:
        yield Paragraph(str(error), "warning")
    else:
        yield Section("Your graph", ["inferred"], graph_plan(plan_graphs(model, [job])))


def _beside_others(
    analysis: Analysis,
    chosen: Timeline,
    step: ProgramStep | None,
    others: dict[str, Analysis],
    their_gpu: str,
) -> Iterator[Block]:
    lanes = [(analysis, chosen)]
    for name, other in others.items():
        if other.timelines:
            lanes.append((other, min(other.timelines, key=lambda found: found.label != their_gpu)))
        else:
            yield Paragraph(f"{name} is no trace, so it has no timeline.", "note")
    if len(lanes) > 1:
        yield same_work_chart(lanes, badges_of(*(each.run for each, _ in lanes)), step)


def _chosen_step(selection: Selection, chosen: Timeline) -> tuple[Choice, ProgramStep | None]:
    steps = {str(number): step for number, step in enumerate(chosen.steps, start=1)}
    texts = {_MEAN: f"The mean · {units.duration(chosen.per_step.wall_ns)}"}
    texts |= {n: f"{n} · {units.duration(s.duration_ns)}{' (warm-up)' * s.warm_up}" for n, s in steps.items()}
    number, _ = selection.pick("step", texts)
    return Choice("step", "Step", texts, number, _VIEW_KEYS), steps.get(number)


def _entered(selection: Selection, field: Number, *, whole: bool = False) -> float:
    text = selection.get(field.key) or field.initial
    try:
        # A comma is a thousands mark only in a count: 4,5 us must not become 45.
        value = int(text.replace(",", "")) if whole else float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < _LARGEST:
        example = "whole number, such as 200" if whole else "number, such as 4.5"
        raise GpuprofError(f"{field.label}: {text!r} is no positive {example}.")
    return value


PAGE = Page("launches", "Launches", [timeline, graphs, own_graph, own_payoff])
