"""The report of `gpuprof ablate`: what each switch was worth, and then every combination."""

from collections.abc import Iterator
from functools import partial

from gpuprof.analysis.overview import Analysis
from gpuprof.report.blocks import Block, Chapter, Detail
from gpuprof.report.sections.combinations import every_combination
from gpuprof.report.sections.common import NO_LINKS, Links, badges_of, link
from gpuprof.report.sections.family import family_answer
from gpuprof.report.sections.variants import family_details


def answer(analysis: Analysis, links: Links) -> Iterator[Block]:
    for found in analysis.families:
        yield from family_answer(analysis, found, links)
        yield Detail(partial(every_combination, found, badges_of(analysis.run)))
    yield link("See the interactions, the sweeps and each step", links.to("attribution"))


def evidence(analysis: Analysis) -> Iterator[Block]:
    for found in analysis.families:
        details = list(family_details(analysis, found, NO_LINKS))
        # An autotuner has only its sweep, which has a heading of its own.
        yield from [Chapter("Combinations", details, "Attribution")] if found.baseline else details
