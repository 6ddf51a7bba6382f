"""Figures that are right must not read as if they disagreed."""

import io
import re
from itertools import takewhile

import pytest
from rich.console import Console

from gpuprof.analysis.changes.comparison import compare
from gpuprof.analysis.overview import analyze
from gpuprof.analysis.resources.occupancy import occupancy
from gpuprof.analysis.selection import select
from gpuprof.report.html import to_html
from gpuprof.report.markdown import to_markdown
from gpuprof.report.sections.common import NO_LINKS
from gpuprof.report.sections.family import factor_table
from gpuprof.report.sections.kernel import every_counter
from gpuprof.report.sections.kernels import kernel_table
from gpuprof.report.sections.occupancy import occupancy_report, occupancy_sentence
from gpuprof.report.sections.pairs import comparison_parts
from gpuprof.report.sections.program import headline
from gpuprof.report.sections.roofline import PlottedRun, roofline_charts
from gpuprof.report.sections.run import run_report
from gpuprof.report.sections.steps import step_evidence
from gpuprof.report.sections.timeline import time_split
from gpuprof.report.sections.variants import family_details
from gpuprof.report.text import print_blocks
from gpuprof.store.samples import suite_recording
from tests.recordings import h200_suite, recording


@pytest.fixture(scope="module")
def block():
    return analyze(recording("exports/block_bf16.raw.csv"))


@pytest.fixture(scope="module")
def suite():
    return analyze(suite_recording())


def headline_problem(suite, family):
    return next(found for found in suite.families if found.name == family)


def test_a_kernel_bound_far_below_its_roof_shows_how_busy_the_unit_is(block):
    positions = [row[-3:-1] for row in kernel_table(block.kernels).rows]
    assert positions[4:6] == [("87%", "DRAM"), ("30%", "L2 (66% busy)")]
    assert "counts only FLOPs and bytes" in kernel_table(block.kernels).footnotes[0]
    assert not kernel_table(block.kernels[:5]).footnotes


def test_the_tensor_roof_is_drawn_at_the_clock_of_tensor_kernels(block):
    group = PlottedRun.of(block, NO_LINKS)
    # The longest kernel uses no tensor cores, so it runs at a clock that those which do never reach.
    assert block.kernels[0].ceilings["tensor_bf16"].per_second > 1.05e15
    assert 8.8e14 < group.ceilings["tensor_bf16"].per_second < 9.5e14
    assert group.ceilings["tensor_bf16"].label in to_html(roofline_charts([group], []))


def test_the_names_of_a_pair_are_not_spliced_into_one(block):
    *_, by_kernel = comparison_parts(compare(recording("exports/block_fp32.raw.csv"), block.run))
    names = [row[0] for row in by_kernel.content[0].rows if row[0].startswith("sm80")]
    assert len(names) == 6
    assert all(re.fullmatch(r"sm80_\S+cublas\n-> nvjet_\S+", name) for name in names)


@pytest.mark.parametrize(("terminal", "width"), [(False, 120), (True, 80), (True, 100), (True, 160)])
def test_a_table_keeps_names_whole(block, terminal, width):
    table, text = kernel_table(block.kernels), io.StringIO()
    print_blocks([table], Console(file=text, width=width, force_terminal=terminal, color_system=None))
    lines = text.getvalue().splitlines()
    body = takewhile(lambda line: not line.startswith("A share of a roof"), lines)
    starts = [line.split("  ")[0] for line in body if line[0].isalpha()]
    assert starts[-len(table.rows) :] == [row[0] for row in table.rows]
    assert not terminal or max(map(len, lines)) <= width


def test_a_large_counter_has_a_prefix_and_no_false_zeros(block):
    assert ">867 G</td>" in to_html(every_counter(block.run, block.kernels[5]))


def test_a_trace_that_mostly_waits_says_so_first(block):
    eager = analyze(recording("traces/decode_eager.json"))
    assert headline(eager).split(". ")[1] == "The GPU is idle for 97% of the wall time, mostly for launching"
    assert headline(block).startswith("17 launches")


def test_rows_of_one_kernel_are_told_apart_by_their_grids():
    kernels = analyze(recording("traces/decode_eager.json")).kernels
    namesakes = [row[:3] for row in kernel_table(kernels).rows if row[2]]
    assert [row[0] for row in namesakes] == ["nvjet_sm90_tst_64x8_64x16_4x2_h_bz_NNT"] * 2
    assert namesakes[0][2] != namesakes[1][2]


def test_the_split_of_wall_time_is_of_the_chosen_gpu():
    steps = [analyze(recording(f"traces/decode_{n}.json")).step for n in ("eager", "graph")]
    for step in steps:
        chosen = step.timeline
        _, chapter = time_split([each.timeline for each in steps], step)
        times = chapter.content[0].filled[1].cells
        assert chapter.title == chosen.label
        assert sum(cell.value for cell in times) == pytest.approx(chosen.per_step.wall_ns)


def test_a_small_grid_is_a_part_of_one_wave():
    launch = occupancy(cc="9.0", threads=128, registers=32, grid_blocks=16, sm_count=132)
    assert occupancy_sentence(launch).endswith("The grid fills 0.8% of one wave.")


def test_a_carve_out_that_ties_with_the_limiter_is_explained():
    launch = occupancy(cc="9.0", threads=256, registers=122, shared_bytes=49920, carveout_bytes=102400)
    rows = occupancy_report(launch)[-1].content[0].rows
    assert rows[:2] == [("registers", "2"), ("shared memory (carved out to fit)", "2")]


def test_a_step_that_flips_a_define_shows_the_code_that_reads_it(suite):
    found = headline_problem(suite, "gemm_fp32")
    step = next(step for step in found.steps if step.child == "coalesced")
    diff = step_evidence(suite, found, step, NO_LINKS)[-2].content[0].text
    assert re.search(r"\+#define COALESCED 1\n@@ .*\n #if COALESCED\n.*\n #else\n.*\n #endif", diff, re.S)


@pytest.mark.parametrize(
    ("family", "optimization", "counter"),
    [
        ("attention", "fusion", "DRAM traffic"),
        ("decode_attention", "precision", "DRAM traffic"),
        ("transpose", "coalescing", "Global sectors"),
        ("reduction", "atomics", "Global atomic updates"),
        ("gemm_fp32", "register tiling", "Shared loads"),
    ],
)
def test_a_factor_leads_with_the_counter_that_is_its_reason(suite, family, optimization, counter):
    moved = {row[0]: row[-1] for row in factor_table(headline_problem(suite, family)).rows}
    assert moved[optimization].startswith(counter)


def test_a_variant_of_several_kernels_says_which_one_its_row_is_of(suite):
    text = to_markdown(family_details(suite, headline_problem(suite, "attention"), NO_LINKS))
    assert "the longest of several kernels for: unfused." in text


def test_a_share_of_another_roof_than_the_bound_names_that_roof():
    entries = [e for e in analyze(h200_suite()).kernels if e.kernel.ranges[:2] == ("gemm_bf16", "square")]
    bounds = {
        entry.kernel.ranges[-1]: row[-2]
        for entry, row in zip(entries, kernel_table(entries).rows, strict=True)
    }
    assert (bounds["TMA"], bounds["overlapped store"]) == ("compute (nearest roof: L2)", "compute")


def test_a_suite_shows_its_fastest_kernels_and_claims_no_more_than_them():
    text = to_markdown([run_report(analyze(select(suite_recording(), "transpose")))])
    assert "no waste in each family's fastest variant" in text
    assert re.search(r"transpose/square/padded/transpose_tiled: \d+ us\n", text)
    assert "square/naive/" not in text
