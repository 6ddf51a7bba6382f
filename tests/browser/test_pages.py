"""Each page, by what it shows. The sample's figures are taken from its analysis."""

import pytest

from gpuprof import units
from gpuprof.analysis.changes.comparison import compare
from gpuprof.analysis.overview import analyze
from gpuprof.report.figures.theme import PALETTE
from gpuprof.report.sections.common import family_key
from gpuprof.store import Store
from tests.browser.acting import card, choose, click_on, colliding_labels, open_tab, query, saved_rows, text
from tests.chromium import serving, settle

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def suite(runs):
    return analyze(runs["suite"])


@pytest.fixture(scope="module")
def transpose(suite):
    return next(found for found in suite.families if found.name == "transpose")


def test_a_suite_opens_on_its_speedups_and_leads_to_the_evidence(visit, dashboard, suite, transpose):
    page = visit(dashboard)
    assert "This is a recording" in text(page)
    assert suite.run.devices[0].name in text(page)
    speedups = card(page, "Speedups and their causes").text_content()
    assert "recorded elsewhere" in speedups
    assert units.factor(transpose.best.speedup.value) in speedups

    page.get_by_role("link", name="transpose", exact=True).first.click()
    settle(page)
    assert transpose.headline in text(page)
    waterfall = card(page, "What each optimization was worth")
    for factor in transpose.factors:
        assert units.factor(factor.speedup.value) in waterfall.text_content()
        assert f"inferred {units.factor(transpose.inferred_factor(factor))}" in waterfall.text_content()
    assert transpose.best_vs_vendor.vendor in waterfall.text_content()

    waterfall.evaluate("card => card.kept = true")
    click_on(page, waterfall.locator(".trace.bars").first.locator(".point").nth(1))
    assert query(page)["step"] == "tiled → padded"
    assert waterfall.evaluate("card => card.kept"), "choosing a step redrew the waterfall too"
    assert "Shared wavefronts" in card(page, "Counters that moved").inner_text()
    assert "bank conflicts" in card(page, "split by what the counters show").text_content()
    assert page.locator(".diff .added").all_inner_texts() == ["+ #define PAD 1"]
    assert "(best)" in card(page, "Sweep").locator(".heatmaplayer").text_content()

    page.go_back()
    settle(page)
    assert "from naive to tiled" in text(page)


def test_a_program_opens_on_where_its_time_goes(visit, dashboard, runs):
    page = visit(dashboard, run="bf16")
    assert "17 launches of 15 kernels: 2.64 ms of kernel time" in text(page)
    assert "575 us · 22%" in card(page, "Time by kernel").text_content()
    assert analyze(runs["bf16"]).advice[0].change in card(page, "What to try next").inner_text()
    assert "block/attention\t12\t1.80 ms\t68%" in card(page, "Time by NVTX range").inner_text()

    kernels = card(page, "Kernels")
    for _ in range(2):  # the longest first, then the shortest
        kernels.get_by_role("button", name="Time", exact=True).click()
    times = kernels.locator("tbody td:nth-child(4)").all_inner_texts()
    assert (times[0], times[-1]) == ("23.3 us", "575 us")


def test_the_roofline_labels_its_roofs_and_a_click_opens_the_kernel(visit, dashboard):
    page = visit(dashboard, "roofline", run="bf16")
    chart = card(page, "Roofline at DRAM")
    assert "DRAM 4.81 TB/s (export)" in chart.text_content()
    assert not colliding_labels(chart)
    choose(page, "level", "L2")
    choose(page, "precision", "BF16")
    assert "The longest kernel in tensor BF16 is mlp / nvjet" in text(page)
    assert "softmax" not in text(page)
    choose(page, "precision", "FP32")
    page.reload()
    chart = card(page, "Roofline at L2")
    assert "FLOP per L2 byte" in chart.text_content()
    assert "BF16" not in chart.text_content()

    click_on(page, chart.locator(".scatterlayer .point").first)
    assert page.url.startswith(f"{dashboard}kernel")
    assert "softmax_warp_forward" in page.locator("#field-kernel").inner_text()


def test_the_roofline_draws_arrows_to_children_and_to_a_later_run(visit, dashboard, suite):
    def arrows(chart):
        script = "chart => chart.figure.data.find(trace => trace.name === 'arrows').x.length / 3"
        return chart.locator("gpuprof-chart").evaluate(script)

    page = visit(dashboard, "roofline", family=family_key(suite.families[0]))
    chart = card(page, "Roofline at")
    assert suite.families[0].baseline.name in chart.text_content()
    assert arrows(chart) > 1
    assert not colliding_labels(chart)

    page = visit(dashboard, "roofline", run="fp32")
    assert arrows(card(page, "Roofline at")) == 0
    choose(page, "with", "bf16")
    page.keyboard.press("Escape")
    chart = card(page, "Roofline at")
    assert chart.locator(".legendtext").all_text_contents() == ["fp32", "bf16"]
    assert arrows(chart) > 5
    assert "tensor BF16 895 TFLOP/s" in chart.text_content(), "the roof is not at its own run's clock"


def test_a_kernel_has_its_diagnosis_and_counters_to_search_and_save(visit, dashboard, runs):
    longest = analyze(runs["bf16"]).kernels[0]
    page = visit(dashboard, "kernel", run="bf16")
    assert longest.verdict in text(page)
    assert longest.diagnosis.stalls[0].label in card(page, "Where warps spend").text_content()
    assert units.quantity(longest.dram_bytes, "B") in card(page, "Traffic").text_content()

    counters = card(page, "Every counter")
    counters.get_by_role("searchbox").fill("launch__registers_per_thread_allocated")
    assert counters.locator("tbody tr:visible td").all_inner_texts()[1:] == [
        "80",
        "register/thread",
        "The launch: registers per thread allocated.",
    ]
    assert [float(row["Value"]) for row in saved_rows(page, counters)] == [80]
    counters.get_by_role("searchbox").fill("")
    values = {row["Counter"]: float(row["Value"]) for row in saved_rows(page, counters)}
    assert values["gpu__time_duration.sum"] == longest.kernel.duration_ns

    with page.expect_download() as download:
        card(page, "Traffic").get_by_role("button", name="PNG").click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")
    with page.expect_download() as download:
        card(page, "Traffic").get_by_role("button", name="SVG").click()
    assert "(recorded elsewhere)" in download.value.path().read_text()


def test_occupancy_marks_the_launch_and_answers_what_if(visit, dashboard):
    page = visit(dashboard, "occupancy", run="bf16")
    assert "6 blocks and 24 of 64 warps per SM, limited by registers" in text(page)
    curves = card(page, "Occupancy as each setting varies")
    assert curves.locator(".annotation").all_text_contents() == [
        "This launch: 128, 38%",
        "This launch: 80, 38%",
        "This launch: 0, 38%",
    ]

    page.locator("#field-registers input").fill("64")
    page.keyboard.press("Tab")
    settle(page)
    assert "Occupancy 50%: 8 blocks" in text(page)
    assert query(page)["registers"] == "64"
    for typed, answer in (("1000000", "This launch is impossible"), ("lots", "must be a whole number")):
        page.keyboard.press("ControlOrMeta+a")  # the focus is still in the next field
        page.keyboard.type(f"{typed}\n")
        settle(page)
        assert answer in text(page)


def test_launches_show_timelines_and_the_break_even(visit, dashboard, suite, gpuprof_cli):
    page = visit(dashboard, "launches", **{"run": "eager", "with": "graph"})
    assert "idle for launching 93%" in text(page)
    timeline = card(page, "One step").text_content()
    assert all(words in timeline for words in ("eager: 4.45 ms", "graph: 220 us", "Idle: launching"))

    page.locator(".runs .dash-dropdown").click()
    page.get_by_role("option", name="suite").click()
    settle(page)
    assert query(page) == {"run": "suite"}
    curve = next(curve for curve in suite.launch_costs.curves if curve.break_even)
    choose(page, "chain", f"{curve.kernels} kernels of {units.duration(curve.kernel_ns)}")
    assert f"Breaks even at {curve.break_even}" in card(page, "When a graph of").text_content()
    assert "inferred" in card(page, "eagerly and in a graph").locator(".basis").inner_text()

    page.get_by_label("Your eager launch").press_sequentially("9.5\n")
    settle(page)
    Store().save(suite.run)
    printed = gpuprof_cli("graphs", "--graph", "100:5:1000", "--launch-cost", 9.5).out
    assert page.locator("#own_payoff .answer").inner_text() in " ".join(printed.split())
    page.get_by_label("Mean kernel").press_sequentially(",\n")
    page.get_by_text("is no positive number").wait_for()


def test_any_two_runs_or_kernels_compare(visit, dashboard, runs):
    page = visit(dashboard, "compare", run="bf16")
    assert "Choose two things to compare" in text(page)
    choose(page, "before", "fp32")
    assert compare(runs["fp32"], runs["bf16"]).headline in text(page)
    assert "tensor cores" in card(page, "Causes").locator("gpuprof-chart").text_content()
    card(page, "By kernel").get_by_role("link", name="softmax").click()
    settle(page)
    assert "DRAM traffic" in page.locator("#pair").inner_text()
    assert "softmax" in page.locator("#pair h3").inner_text()

    for side in ("before", "after"):
        choose(page, f"{side}_part", "softmax")
    assert "to 575 us" in text(page)


def test_an_incomplete_run_is_compared_with_its_warning_and_no_total(visit, runs, tmp_path):
    with serving(tmp_path, [runs["fp32"], runs["bf16"].cut_short("The program crashed.")]) as dashboard:
        page = visit(dashboard, "compare", run="bf16")
        choose(page, "before", "fp32")
        assert "No total can be given. bf16 is incomplete" in text(page)
        assert "bf16: The program crashed." in text(page)
        assert "softmax" in card(page, "By kernel").inner_text()
        page.goto("about:blank")


def test_an_empty_view_says_what_is_missing_and_gives_the_command(visit, dashboard):
    page = visit(dashboard, "attribution", run="eager", against="(none)")
    assert "gpuprof compare eager AFTER" in page.locator(".missing pre").inner_text()
    open_tab(page, "Roofline")
    assert "gpuprof profile --" in page.locator(".missing pre").inner_text()
    page = visit(dashboard, "launches", run="sparse")
    assert "gpuprof run launches" in page.locator(".missing pre").inner_text()


def test_an_unknown_run_is_not_quietly_replaced_by_another(visit, dashboard):
    page = visit(dashboard, "kernel", run="gone")
    assert "There is no run named 'gone'" in text(page)
    assert query(page) == {"run": "gone"}


def test_the_theme_reaches_the_charts_and_is_remembered(visit, dashboard):
    page = visit(dashboard, run="bf16")
    chart = card(page, "Time by kernel").locator(".js-plotly-plot")
    assert chart.evaluate("plot => plot.layout.paper_bgcolor") == PALETTE["surface"][0]
    page.get_by_role("button", name="Theme").click()
    assert chart.evaluate("plot => plot.layout.paper_bgcolor") == PALETTE["surface"][1]
    page.reload()
    settle(page)
    assert chart.evaluate("plot => plot.layout.paper_bgcolor") == PALETTE["surface"][1]
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 23)"
