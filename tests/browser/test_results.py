"""Runs that hold times and no kernels: of `ablate` (by a formula), of a server's client, and of nvbench."""

import re
from dataclasses import replace

import pytest

from tests.ablations import ablation_run
from tests.benchmark_results import nvbench_run
from tests.browser.acting import answer, card, open_tab, query, saved_rows, text
from tests.chromium import serving, settle
from tests.recordings import recording

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    runs = {name: recording(f"serving/{name}.json") for name in ("base", "slow_decode")}
    runs |= {"ablation": ablation_run(), "again": ablation_run(), "nvbench": nvbench_run()}
    with serving(tmp_path_factory.mktemp("store"), [replace(run, name=n) for n, run in runs.items()]) as url:
        yield url


def test_an_ablation_shows_its_factors_and_combinations_and_speaks_of_no_kernels(visit, served):
    page = visit(served, run="ablation")
    factors = saved_rows(page, card(page, "What each switch was worth"))
    assert {row["Switch"]: round(float(row["Measured"]), 2) for row in factors} == {
        "amp": 2,
        "debug": 0.8,
    }
    assert all(float(row["95% interval"]) < float(row["Measured"]) for row in factors)
    combinations = card(page, "Every combination").locator(".ytick").all_text_contents()
    assert (combinations[0], combinations[-1], len(combinations)) == ("workers=4", "debug", 6)
    seen = [text(page)]
    for tab in ("Attribution", "Compare"):
        open_tab(page, tab)
        seen.append(text(page))
    assert answer(page).startswith("1.60x faster")
    seen.append(text(visit(served, "compare", run="ablation", after="again")))
    assert "By combination" in seen[-1]
    assert not re.findall("(?i)kernel|counter|cuda|nvtx|event time", " ".join(seen))


def test_a_servers_percentiles_and_their_change_are_drawn(visit, served):
    page = visit(served, run="base")
    percentiles = card(page, "Latency percentiles").locator("gpuprof-chart", has_text="Inter-token")
    assert percentiles.locator(".bartext").all_text_contents() == ["8.03 ms", "8.34 ms", "8.53 ms", "8.62 ms"]
    page = visit(served, "compare", run="base", after="slow_decode")
    changes = card(page, "How each figure changed").locator(".y2tick").all_text_contents()
    assert {"0.731x · 8.03 ms to 11.0 ms", "0.767x · 391/s to 300/s"} < set(changes)
    assert changes[0].endswith("within noise")
    assert card(page, "Latency percentiles").locator(".bartext").count() == 2 * 4 * 3
    page = visit(served, "attribution", run="slow_decode")
    assert "From base to slow_decode. The same load." in text(page)
    assert "kernel" not in text(page)


@pytest.mark.parametrize(
    ("run", "reason", "onward"),
    [
        ("ablation", "each combination's time", "/attribution"),
        ("nvbench", "each state", "/attribution"),
        ("base", "client", "/"),
    ],
)
def test_a_page_with_nothing_to_show_says_why_and_leads_on(visit, served, run, reason, onward):
    page = visit(served, "occupancy", run=run)
    assert "This run has no kernels to start from" in text(page)
    for tab in ("Roofline", "Kernel"):
        open_tab(page, tab)
        assert reason in page.locator(".missing").inner_text()
    page.locator("main a").click()
    settle(page)
    assert (page.evaluate("location.pathname"), query(page)["run"]) == (onward, run)
    assert answer(page)
