"""Why a page shows little or nothing of a run, and where to go instead."""

from dashboards.page import Selection
from gpuprof.report.blocks import Block, Missing
from gpuprof.report.sections.common import PROFILE_COMMAND, link


def without_kernels(selection: Selection) -> list[Block]:
    """Empty where the run has some."""
    if selection.analysis.has_kernels:
        return []
    run, links, command = selection.analysis.run, selection.links, PROFILE_COMMAND
    if run.is_ablation:
        reason = "An ablation keeps only each combination's time. To look inside one, run it like this:"
        way = link("See what each setting was worth", links.to("attribution"))
    elif run.is_nvbench:
        reason = "nvbench times each state as a whole. To look inside one, run it like this:"
        way = link("See each benchmark's states", links.to("attribution"))
    elif not run.has_launches:
        reason = (
            "It holds what a server's client saw. Trace the server under that load, and read both together:"
        )
        command, way = "gpuprof ingest BENCHMARK TRACE", link("See the latencies", links.to(""))
    elif run.is_suite:
        reason = "None of its variants was timed, or only the settings of a sweep."
        command, way = "", link("See what became of each", links.to("attribution"))
    else:
        reason = "It has only copies, or graphs that were traced whole. This records each kernel:"
        way = link("See its timeline", links.to("launches")) if run.is_traced else None
    return [Missing("This run has no kernels", reason, command), way]
