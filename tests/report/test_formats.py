"""Every format renders one tree, so they all say the same."""

import csv
import html
import io
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from rich.console import Console

from dashboards.components import to_components
from dashboards.library import Library
from dashboards.page import Selection
from dashboards.pages import compare as compare_page
from gpuprof.analysis.changes.comparison import compare
from gpuprof.analysis.changes.ladder import Ladder, compare_ladder
from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.overview import analyze
from gpuprof.model import Instruction, Table
from gpuprof.report import blocks
from gpuprof.report.html import to_html
from gpuprof.report.markdown import to_markdown
from gpuprof.report.notebook import static_html
from gpuprof.report.sections.comparison import comparison_report
from gpuprof.report.sections.data import cause_data
from gpuprof.report.sections.kernels import kernel_table
from gpuprof.report.sections.run import run_report
from gpuprof.report.spreadsheet import to_csv
from gpuprof.report.tables import Cell, Column, table
from gpuprof.report.text import print_blocks
from gpuprof.store import Store
from tests.recordings import DATA, recording


def as_text(report):
    print_blocks([report], Console(file=(text := io.StringIO()), width=1000))
    return text.getvalue()


def as_markdown(report):
    return html.unescape(re.sub(r"\\|\*\*|\|", "", to_markdown([report])))


def visible(markup):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.S))


RENDERERS = {
    "text": as_text,
    "markdown": as_markdown,
    "html": lambda report: visible(to_html([report])),
    "notebook": lambda report: visible(static_html(report)),
}


@pytest.fixture(params=RENDERERS)
def shown(request):
    return lambda report: " ".join(RENDERERS[request.param](report).split())


@pytest.fixture(params=[*RENDERERS, "dashboard"])
def compared(request, monkeypatch):
    """The words of a comparison."""

    def on_the_dashboard(comparison):
        library = Library(Store(), [comparison.before, comparison.after], {})
        monkeypatch.setattr(library, "comparison", lambda *_: comparison)
        parts = (
            to_components(panel(Selection.at(library, "/compare"))) for panel in compare_page.PAGE.panels
        )
        return visible("".join(c["props"]["html"] for part in parts for c in part if isinstance(c, dict)))

    def words(comparison):
        if request.param == "dashboard":
            return " ".join(on_the_dashboard(comparison).split())
        return " ".join(
            RENDERERS[request.param](comparison_report(Ladder((comparison,), comparison))).split()
        )

    return words


def blocks_compared(*versions):
    return compare_ladder([recording(f"exports/block_{version}.raw.csv") for version in versions])


def without_a_total(comparison):
    """Derived: the comparison as it would be if the runs' totals did not compare."""
    pairs = tuple(replace(pair, contribution=1.0) for pair in comparison.pairs)
    return replace(comparison, speedup=None, causes=(), pairs=pairs, headline="There is no total.")


def test_the_same_advice_is_given(shown):
    analysis = analyze(recording("exports/block_bf16.raw.csv"))
    causes = re.findall(r"(\w+): [\d.]+x predicted for the run", shown(run_report(analysis)))
    assert causes == ["Fusion", "Layout", "Vectorization", "math", "Coalescing"]


def test_hot_lines_are_shown_without_advice_that_names_them(shown):
    line = Instruction(0, file="src/copy.cu", line=7, text="out = in;", excess_global_sectors=1000)  # made up
    analysis = analyze(replace(recording("pairs/02_before.raw.csv"), instructions=Table(Instruction, [line])))
    assert "copy.cu:7 100% excess global sectors out = in;" in shown(run_report(analysis))


def test_warnings_come_before_the_causes(compared):
    comparison = blocks_compared("bf16", "bf16_sdpa").overall
    text = compared(comparison)
    places = [text.index(part) for part in (comparison.headline, *comparison.warnings, "Confidence")]
    assert len(places) == 3
    assert places == sorted(places)


def test_a_warning_about_one_step_of_a_ladder_is_kept(shown):
    ladder = blocks_compared("bf16_sdpa", "bf16", "fp32")
    warning = "The SM clock was 1.68 GHz before and 1.79 GHz after."
    assert warning not in ladder.overall.warnings
    assert warning in shown(comparison_report(ladder))
    assert warning in next(csv.DictReader(io.StringIO(to_csv(cause_data(ladder).every_column))))["warnings"]


def test_without_a_total_the_pair_that_changed_most_leads(compared):
    text = compared(without_a_total(blocks_compared("bf16", "bf16_sdpa").overall))
    assert re.search(r"Paired by [-: ─]*5 kernels.{,80} 1.34 ms 217 us 6.17x fused", text)
    assert "DRAM traffic 3.44 GB 125 MB" in text
    assert "Launches fell from 7 to 1" in text
    assert "Kernel time:" not in text
    assert "n/a" not in text


def test_without_a_total_a_single_pair_keeps_its_speedup(compared):
    comparison = compare(recording("pairs/02_before.raw.csv"), recording("pairs/02_after.raw.csv"))
    text = compared(without_a_total(comparison))
    assert "85.1 us 33.6 us 2.54x faster" in text
    assert "bank conflicts 2.54x" in text


def test_text_lists_the_first_kernels_and_a_page_all():
    kernels = analyze(recording("exports/block_bf16.raw.csv")).kernels * 2
    assert "5 more take 5.8% of the time." in as_text(kernel_table(kernels))
    assert to_markdown([kernel_table(kernels)]).count("\n|") == 1 + 25
    assert to_html([kernel_table(kernels)]).count("<tr>") == 1 + 30


def test_text_neither_draws_charts_nor_composes_details():
    instead = table([1500], Column("Time", int, Unit.NANOSECONDS))
    report = blocks.Section("Title", [], [blocks.Chart(pytest.fail, instead), blocks.Detail(pytest.fail)])
    assert as_text(report).split()[-2:] == ["1.50", "us"]
    assert as_text(replace(report, content=[blocks.Chart(pytest.fail)])) == ""


def test_text_imports_neither_plotly_nor_jinja():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "gpuprof",
        "report",
        DATA / "traces/decode_eager.json.gz",
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "gpuprof.report.text" in imported
    assert not re.search("plotly|jinja", imported)


def test_text_order_and_csv_follow_from_a_cell():
    cells = [
        Cell(4.99e11, Unit.FLOPS_PER_SECOND),
        Cell(5.43e13, Unit.BYTES_PER_SECOND, remark="above"),
        Cell(1.5, upper=2.25),
    ]
    rates = table(cells, Column("Rate", lambda cell: cell), Column("Kernel", lambda _: "k" * 50, clips=True))
    assert [rate for rate, _ in rates.rows] == ["499 GFLOP/s", "54.3 TB/s (above)", "1.50 to 2.25"]
    assert rates.rows[0][1] == f"{'k' * 20}...{'k' * 20}"
    assert list(map(float, re.findall('data-value="(.*?)"', to_html([rates])))) == [4.99e11, 5.43e13, 1.5]
    assert to_csv(rates.filled).replace("k" * 50, "K").splitlines() == [
        "Rate,Rate: upper end,Rate: unit,Rate: remark,Kernel",
        "499000000000.0,,flops_per_second,,K",
        "54300000000000.0,,bytes_per_second,above,K",
        "1.5,2.25,,,K",
    ]


def test_every_block_escapes_its_text_and_spells_out_control_characters():
    text = "<q a='\"'>\x1b\u202e"
    content = [
        blocks.Paragraph(text, href=f"/{text}"),
        blocks.Bullets([blocks.Bullet(text, [text])]),
        blocks.Code(text),
        blocks.Code(f"@@ {text}\n+{text}", "diff"),
        blocks.Stats([blocks.Stat(text, text, text)]),
        blocks.Missing(text, text, text),
        table([0], Column(text, lambda _: Cell(text, remark=text, footnote=text))),
    ]
    for block in (*content, blocks.Chapter(text, content), blocks.Section(text, [], content)):
        markup = to_html([block])
        assert not re.search("<q|a='|[\x1b\u202e]", markup)
        assert r"\x1b\u202e" in visible(markup).replace(" ", "")


def test_without_times_the_pairs_whose_counters_moved_are_detailed(compared):
    comparison = without_a_total(blocks_compared("bf16", "bf16_sdpa").overall)
    untimed = tuple(replace(pair, speedup=None) for pair in comparison.pairs)
    assert "DRAM traffic 3.44 GB 125 MB" in compared(replace(comparison, pairs=untimed))
