import csv
import io
import json
import re
from dataclasses import replace

import pytest

from gpuprof.analysis.changes.ladder import compare_ladder
from gpuprof.analysis.overview import analyze
from gpuprof.analysis.selection import select
from gpuprof.capture.counters import joined
from gpuprof.model.table import column
from gpuprof.report.html import to_html
from gpuprof.report.markdown import to_markdown
from gpuprof.report.records.comparison import ladder_record
from gpuprof.report.sections.comparison import comparison_report
from gpuprof.report.sections.run import run_report
from gpuprof.store import Store, read_run
from gpuprof.store.samples import suite_recording
from tests.constructed import edited
from tests.hostile import NAME
from tests.listings import COMPOSITE, EXPERTS, GRADIENT, LOSSES, recorded_run
from tests.recordings import DATA, recording

REPORT = DATA / "store/v2_report"
PAGE = DATA / "reports/slow_kernels.source.csv.gz"


def words(text):
    return " ".join(text.split())


def vectorized():
    return recorded_run(f"{COMPOSITE} pixels=1"), recorded_run(f"{COMPOSITE} defaults")


def test_a_source_page_alone_gives_the_mix_and_the_waits(gpuprof_cli):
    text = words(gpuprof_cli("report", PAGE).out)
    assert "Warps execute 3.01 M instructions: 26% integer instructions" in text
    assert "17% barrier 0x0270 LDS.32 (slow_kernels.cu:29) 0x0260 BAR (slow_kernels.cu:27)" in text


def test_json_has_the_mix_and_the_waits(gpuprof_cli):
    naive = json.loads(gpuprof_cli("report", REPORT, "--format", "json").out)["kernels"][0]
    code, (_, stalls, _) = naive["instructions"], naive["hot_lines"]
    assert code["by_opcode"]["STG.32"] == code["by_kind"]["global_store"] == 4096 * 4096 / 32
    assert (code["waits"][0]["waiter"]["line"], code["waits"][0]["awaited"]["line"]) == (16, 15)
    assert (stalls["line"], stalls["waits_for"], stalls["waits_at"]) == (
        15,
        "global_load",
        "slow_kernels.cu:16",
    )


def test_sass_lists_every_instruction_beside_its_source(gpuprof_cli):
    text = words(gpuprof_cli("report", PAGE, "--sass").out)
    assert "0x0260 BAR.SYNC.DEFER_BLOCKING 0x0 131 k" in text
    assert "slow_kernels.cu:27 __syncthreads();" in text
    rows = list(csv.DictReader(io.StringIO(gpuprof_cli("report", PAGE, "--sass", "--format", "csv").out)))
    assert len(rows) == 160
    assert sum(float(row["excess_global_sectors"]) for row in rows) == 28 * 4096 * 4096 / 32


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([DATA / "pairs/02_before.raw.csv.gz"], "has no instructions. Read a .ncu-rep"),
        ([PAGE, "--by", "kernel"], "neither --by"),
    ],
)
def test_sass_says_why_it_cannot(gpuprof_cli, arguments, message):
    outcome = gpuprof_cli("report", "--sass", *arguments)
    assert outcome.status == 2
    assert message in words(outcome.err)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        (f"{LOSSES} debug=True", "This looks like a debug build"),
        (f"{GRADIENT} registers=80", "It spills registers: 22%"),
        (f"{EXPERTS} defaults", "It uses wgmma and cp.async."),
        (
            f"{EXPERTS} defaults",
            "A pass runs 111 instructions, led by 64 integer instructions, 16 LDGSTS.128",
        ),
    ],
)
def test_signs_and_loops_are_reported(name, said):
    assert said in to_markdown([run_report(analyze(recorded_run(name)))]).replace("\\", "")


def test_a_comparison_says_what_changed_in_the_instructions():
    ladder = compare_ladder(vectorized())
    text = to_markdown([comparison_report(ladder)])
    assert "eight LDG.32 became two LDG.128" in text.replace("\\", "")
    assert "```diff\n@@" in text
    change = ladder_record(ladder).to_dict()["pairs"][0]["instructions"]
    loads = {
        row["opcode"]: (row["before"], row["after"]) for row in change["opcodes"] if "LDG" in row["opcode"]
    }
    assert loads == {"LDG.32": (8, 0), "LDG.128": (0, 2)}


def test_two_source_pages_compare_without_times(gpuprof_cli):
    text = words(gpuprof_cli("compare", f"{PAGE}::transpose_naive", f"{PAGE}::transpose_tiled<1>").out)
    assert "four LDS.32 are new; four STS.32 are new; one barrier is new" in text


def test_a_suite_keeps_its_instructions_and_shows_each_steps_change():
    """The reference suite's timings, with a recording of other transposes standing in for their profile."""
    variants = iter(["naive", "tiled", "padded"])
    profiled = edited(read_run(REPORT), ranges=lambda _: ("transpose", "square", next(variants)))
    run = joined(select(suite_recording(), "transpose"), profiled)
    stored = Store().load(Store().save(run, find_free_name=True).name)
    assert stored.instructions.values("sass") == profiled.instructions.values("sass")
    assert "four LDS.32 are new; four STS.32 are new" in to_html([run_report(analyze(stored))])


def test_source_and_sass_stay_text():
    def hostile(run):
        texts = {name: column([NAME] * len(run.instructions)) for name in ("file", "text")}
        sass = column([f"{text} {NAME}" for text in run.instructions.values("sass")])
        return replace(run, instructions=run.instructions.with_columns(**texts, sass=sass))

    reports = [
        run_report(analyze(hostile(recording("reports/slow_kernels.source.csv")))),
        comparison_report(compare_ladder(list(map(hostile, vectorized())))),
    ]
    for report in reports:
        page = to_html([report])
        assert "&lt;img src=x" in re.sub("<[^>]*>", "", page)
        assert "<img" not in page
