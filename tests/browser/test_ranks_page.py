"""A job's heat map. Its ranks are derived: see tests/jobs.py."""

import json
from dataclasses import replace

import pytest

import gpuprof
from tests.browser.acting import answer, card, choose, click_on, open_tab, query, text
from tests.chromium import serving, settle
from tests.jobs import SLOW_LOADER, Job, Rank

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    job = Job.of(14, {4: Rank(slowdown=1.5), 12: Rank(SLOW_LOADER)})
    cut = job.write(folder / "traces", missing=(6, 7)) / "rank9.json"
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    with serving(folder / "store", [replace(gpuprof.load(folder / "traces"), name="job")]) as url:
        yield url


def test_stragglers_and_damaged_ranks_are_marked_and_named(visit, served):
    page = visit(served)
    chart = card(page, "Rank by rank").locator("gpuprof-chart")
    assert chart.locator(".legendtext").all_text_contents() == [
        "rank 12: a slower data loader (holds the others up)",
        "rank 4: a slower GPU (not seen to hold the job up)",
        "rank 9: a part of the trace is missing, so not judged",
        "ranks 6-7: no readable trace",
    ]
    for name in ("12", "4", "9", "6-7"):
        label, tick = (
            chart.locator(part).get_by_text(name, exact=True) for part in (".annotation", ".xtick")
        )
        assert label.bounding_box()["x"] == pytest.approx(tick.bounding_box()["x"], abs=3)

    figure = json.loads(chart.get_attribute("data-figure"))
    cells, rows = figure["data"][0], figure["layout"]["yaxis"]["ticktext"]
    own, kernels = (
        dict(zip(cells["x"], cells["z"][rows.index(row)], strict=True)) for row in ("Own work", "Kernels")
    )
    # The two recordings' steps take 24.7 and 7.8 ms, of which kernels fill 2.95.
    assert own["12"] == pytest.approx(24.7 / 7.8 - 1, rel=0.05)
    assert kernels["4"] == pytest.approx(0.5 * 2.95 / 7.8, rel=0.1)
    assert (own["9"], own["6-7"]) == (None, None)
    assert max(abs(own[str(rank)]) for rank in (0, 1, 2, 3, 5, 8, 10, 11, 13)) < 0.06
    assert "1.00x faster" not in text(page)  # as if the rank that is cut off were the next slowest


def test_the_menu_of_ranks_opens_another_and_the_tabs_keep_it(visit, served):
    page = visit(served, "kernel", run="job", kernel="300")
    choose(page, "rank", "rank 12 (slow)")
    assert query(page) == {"run": "job::rank=12"}
    open_tab(page, "Roofline")
    assert answer(page).startswith("The longest operator on rank 12")
    choose(page, "rank", "rank 3")
    assert " on rank 3 " in answer(page)


def test_a_click_opens_the_rank_and_a_straggler_its_comparison(visit, served):
    page = visit(served)
    click_on(page, card(page, "Rank by rank").locator(".scatterlayer .point").first)
    assert query(page)["run"] == "job::rank=12"
    assert "not found" not in page.locator("#field-run").inner_text()
    assert "Rank 12: a slower data loader" in card(page, "Beside the other ranks").inner_text()
    assert "Input wait" in card(page, "What to try next").inner_text()
    open_tab(page, "Kernel")
    assert "rank 12" in page.locator("#field-kernel").inner_text()
    open_tab(page, "Overview")
    page.get_by_role("link", name="All ranks of job").click()
    settle(page)
    page.get_by_role("link", name="Rank 4: a slower GPU").click()
    settle(page)
    assert query(page)["after"] == "job::rank=4"
    assert answer(page).startswith("No measurable change")
    assert "Ranks wait for each other" in text(page)
    assert "One GPU was throttling or shared" in card(page, "Causes").inner_text()
    assert "It has ranks 0-5, 8-13" in text(visit(served, run="job::rank=6"))
