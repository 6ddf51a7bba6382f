"""A page's headline, charts, tables and saved files tell one story."""

from dataclasses import replace

import pytest

import gpuprof
from gpuprof import units
from tests.browser.acting import answer, card, choose, click_on, query, saved, saved_rows, text, zoom
from tests.chromium import serving, settle
from tests.constructed import edited, suite, variant
from tests.jobs import Job
from tests.recordings import recording

pytestmark = pytest.mark.browser


def named(**files):
    return [replace(recording(file), name=name) for name, file in files.items()]


def bytes_moved(folder, name, kernels, **more):
    """An export with DRAM's bytes and no FLOPs, of a GPU that it does not name."""
    metrics = {"gpu__time_duration.sum": ("ns", 5000), "dram__bytes.sum": ("byte", 10**6), **more}
    rows = [
        f"{n},copy{n},{key},{unit},{value}" for n in range(kernels) for key, (unit, value) in metrics.items()
    ]
    (path := folder / f"{name}.csv").write_text(
        "\n".join(["ID,Kernel Name,Metric Name,Metric Unit,Metric Value", *rows])
    )
    return gpuprof.load(path)


def test_saved_files_hold_what_is_on_the_screen(visit, dashboard, runs):
    page = visit(dashboard, "roofline", **{"run": "fp32", "with": "bf16"})
    chart = card(page, "Roofline at")
    assert ">0.1<" in saved(page, chart, "SVG").read_text()
    chart.locator(".legendtoggle").last.click()
    chart.locator(".legend .traces[style*='opacity: 0.5']").wait_for()
    zoom(page, chart, (0.5, 0.1), (0.8, 0.6))
    page.get_by_role("button", name="Theme").click()
    picture = saved(page, chart, "SVG").read_text()
    assert ">0.1<" not in picture
    assert picture.count("fill: rgb(242, 160, 76)") == 1, "only the legend has the hidden run's colour"
    assert "tilesize256" in picture
    assert "nvjet" not in picture

    kernels = card(page, "Kernels")
    kernels.get_by_role("button", name="Rate").click()
    kernels.get_by_role("searchbox").fill("fp32")
    rows = saved_rows(page, kernels)
    rates = [float(row["Rate"]) for row in rows if row["Rate"]]
    assert len(rows) == kernels.locator("tbody tr:visible").count() < 30
    assert rates == sorted(rates, reverse=True)
    assert rates[0] > 1e12 > rates[-1]
    assert {row["Kernel"] for row in rows} >= set(runs["fp32"].short_names.values())


def test_a_click_on_a_crowd_opens_its_longest_kernel(visit, dashboard):
    page = visit(dashboard, "roofline", run="fp32")
    click_on(page, card(page, "Roofline at").locator(".scatterlayer .point").first)
    assert query(page)["kernel"] == "0"


def test_the_roofline_says_what_it_leaves_out(visit, tmp_path):
    busy = {"dram__throughput.avg.pct_of_peak_sustained_elapsed": ("%", 50)}
    runs = named(one="pairs/03_before.raw.csv", other="pairs/09_after.raw.csv")
    runs += [bytes_moved(tmp_path, "bare", 1), bytes_moved(tmp_path, "many", 20, **busy)]
    with serving(tmp_path, runs) as url:
        page = visit(url, "roofline", **{"with": "other"})
        assert "No arrows lead from one to other. These may be different programs" in text(page)
        choose(page, "run", "bare")
        assert "no ceiling is known for DRAM" in page.locator(".missing").inner_text()
        assert "--ceiling gpu=NAME" in page.locator(".missing pre").inner_text()
        choose(page, "run", "many")
        assert "These are the 16 longest of 20" in text(page)


def test_launches_draw_the_same_work_and_follow_the_step_and_the_rank(visit, tmp_path):
    job = gpuprof.load(Job.of(2).write(tmp_path / "job"))
    runs = named(eager="timelines/mlp_eager.json", graph="timelines/mlp_graph.json")
    with serving(tmp_path, [*runs, job, replace(job, name="again")]) as url:
        page = visit(url, "launches", **{"with": "graph"})
        lanes = card(page, "One step").locator(".ytick")
        assert lanes.all_text_contents() == ["eager, 4 steps: 410 us", "graph: 39.9 us"]
        choose(page, "step", "(warm-up)")
        time = (
            page.locator("#field-step .dash-dropdown").inner_text().split(" · ")[1].removesuffix(" (warm-up)")
        )
        assert answer(page).startswith(f"Step 1, a warm-up, takes {time}")
        parts = [float(row["Time"]) for row in saved_rows(page, card(page, "Where step 1"))]
        assert units.duration(sum(parts)) == time

        page = visit(url, "launches", **{"run": "job", "with": "again", "gpu": "rank 1"})
        assert [lane.partition(":")[0] for lane in lanes.all_text_contents()] == [
            "job, rank 1",
            "again, rank 1",
        ]
        choose(page, "with_gpu", "rank 0")
        assert lanes.last.text_content().startswith("again, rank 0")


def test_a_bar_leads_to_its_own_steps_and_the_headline_follows_the_target(visit, dashboard):
    page = visit(dashboard)
    click_on(page, card(page, "Speedups and").locator(".point", has_text="register tiling").locator("path"))
    assert page.locator("#step .answer").inner_text().startswith("Register tiling")

    bars = card(page, "What each optimization")
    assert "mean of 4 steps" in bars.text_content()
    click_on(page, bars.locator(".trace.bars").first.locator(".point").nth(3))
    behind = card(page, "The steps behind")
    assert "The bar of async pipelining, 1.04x, is a weighted geometric mean of 4" in behind.inner_text()
    assert behind.locator("tbody td:last-child").all_inner_texts() == ["slower", "faster", "faster", "faster"]

    choose(page, "to", "shared tiled")
    assert answer(page).startswith("shared tiled takes 15.5 ms: 17.8x faster than naive")
    assert "from naive to coalesced" in page.locator("#step .answer").inner_text()


def test_faulty_variants_grouped_kernels_and_lookalikes_are_named(visit, tmp_path):
    faulty = suite(variant("naive", 2), variant("racy", [], "tiling", status="wrong", reason="Off by 3."))
    blocks = named(bf16="exports/block_bf16.raw.csv", sdpa="exports/block_bf16_sdpa.raw.csv")
    long = "a_name_with_a_long_start_{}_and_then_an_ending_as_long".format
    alike = edited(blocks[0], [0, 1], name=lambda launch: long("gemm" if "nvjet" in launch.name else "norm"))
    with serving(
        tmp_path, [faulty, *blocks, replace(alike, name=long("one")), replace(alike, name=long("two"))]
    ) as url:
        page = visit(url)
        assert "racy\tfamily: problem\twrong\tOff by 3." in card(page, "Wrong and failed").inner_text()
        choose(page, "run", "two")
        for title in ("Time by kernel", "Kernels"):
            shown = card(page, title).locator(".ytick, tbody a").all_text_contents()
            assert ["gemm" in name for name in shown] == [True, False]

        page = visit(url, "compare", run="sdpa", before="bf16")
        card(page, "By kernel").get_by_role("link", name="5 kernels").click()
        settle(page)
        assert "softmax_warp_forward" in page.locator("#pair").inner_text()
