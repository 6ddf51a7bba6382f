"""Kernel: the diagnosis of one, where it comes from, its code and all its counters."""

from collections.abc import Iterator

from dashboards.page import Controls, Page, Selection
from dashboards.pages.absent import without_kernels
from dashboards.pages.choices import chosen_kernel, rank_menu
from gpuprof.report.blocks import Block
from gpuprof.report.sections.kernel import every_counter, kernel_diagnosis


def diagnosis(selection: Selection) -> Iterator[Block | Controls]:
    menu, entry = chosen_kernel(selection)
    yield Controls([*rank_menu(selection, entry.kernel.rank), menu])
    yield from kernel_diagnosis(selection.analysis, entry, selection.links)


def counters(selection: Selection) -> list[Block]:
    return every_counter(selection.analysis.run, chosen_kernel(selection)[1])


PAGE = Page("kernel", "Kernel", [diagnosis, counters], instead=without_kernels)
