"""What is shown of fair pairs, errors, tokens and many shapes, on a constructed run."""

import pytest

from docs.suite_results import headline_results
from gpuprof.analysis.overview import analyze
from gpuprof.report.markdown import to_markdown
from gpuprof.report.sections.common import NO_LINKS
from gpuprof.report.sections.family import _waterfall, family_chapters
from gpuprof.report.sections.run import run_report
from gpuprof.report.sections.suite import suite_summary
from gpuprof.store import Store
from tests.fair_suite import constructed_suite

SHAPES = "geometric mean of 2.00x the speed of library. The worst is 0.500x, on shape 1."


@pytest.fixture(scope="module")
def analysis():
    return analyze(constructed_suite())


@pytest.mark.parametrize("compose", [run_report, suite_summary])
def test_a_report_and_a_runs_last_words(analysis, compose):
    text = to_markdown([compose(analysis)])
    assert "| layer | decode | FP8 cache | 1.00 ms | 4.00x | 3.0e-02 |  |  |  |" in text
    assert "| layer | decode | graph | 2.00 ms | 2.00x |  | torch.compile | 1.20x | 1.10x |" in text
    assert "| precision | 2.00x | 1.99 to 2.01 | 6.0e-03 to 3.0e-02 |" in text
    assert "| eager | 2.00 k | 250 mJ | 900 MB |\n| FP8 cache | 8.00 k | 80.0 mJ | 600 MB |" in text
    assert SHAPES in text
    assert text.count("shape 8") == 1


def test_each_side_has_its_clock_and_power(analysis):
    text = to_markdown([run_report(analysis)])
    assert "| vendor FP8 | 3.7e-02 | 1.10 ms | 1.20 ms | 1.60 GHz | 700 W | power cap |" in text
    assert "| tensor BF16, mma.sync | 600 TFLOP/s | measured |" in text


def test_the_waterfall_marks_the_error_and_a_vendor_of_other_numerics(analysis):
    decode = next(found for found in analysis.families if found.problem.name == "decode")
    layout = _waterfall(decode, NO_LINKS, None).draw()["layout"]
    error = "error 6.0e-03 to 3.0e-02"
    assert layout["yaxis2"]["ticktext"] == ["", error, f"1.00 ms, {error}"]
    assert layout["annotations"][-1]["text"] == "torch.compile, other numerics 1.67x"


def test_two_variants_compare_with_their_errors(gpuprof_cli):
    name = Store().save(constructed_suite()).name
    text = " ".join(gpuprof_cli("compare", f"{name}::gemm/BF16", f"{name}::gemm/FP8").out.split())
    assert "2.00x faster, with the error up from 1.7e-03 to 3.7e-02." in text


def test_the_readme_has_each_fair_pair_of_each_headline_problem(analysis):
    text = to_markdown(list(headline_results(analysis)))
    assert text.splitlines()[2:10] == [
        "| gemm | square | FP8 | 2.00x | 3.7e-02 | vendor FP8 | 1.10x | 0.960x |",
        "| gemm | square | BF16 | 1.00x | 1.7e-03 | vendor BF16 | 0.950x |  |",
        "| gemm | square | scaled | 1.60x | 3.7e-02 | vendor scaled | 0.800x |  |",
        "| layer | decode | FP8 cache | 4.00x | 3.0e-02 |  |  |  |",
        "| layer | decode | graph | 2.00x | 6.0e-03 | torch.compile | 1.20x | 1.10x |",
        "| layer | prompt | FP8 cache | 4.00x | 3.0e-02 |  |  |  |",
        "| layer | prompt | graph | 2.00x | 6.0e-03 | torch.compile | 1.20x | 1.10x |",
        "",
    ]
    assert SHAPES in text


def test_many_shapes_get_one_chapter(analysis):
    headings = [line for line in to_markdown(list(family_chapters(analysis))).splitlines() if line[:1] == "#"]
    assert [heading for heading in headings if "shape" in heading] == ["# shapes"]
