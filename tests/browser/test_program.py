"""A program's pages: its icicle, its operators' roofline and its attribution."""

from dataclasses import replace

import pytest

from gpuprof.analysis.changes.ladder import compare_ladder
from gpuprof.report.figures.theme import PALETTE
from gpuprof.report.html import to_page
from gpuprof.report.sections.comparison import comparison_report
from gpuprof.store import Store
from gpuprof.store.samples import model_recordings, suite_recording
from tests.browser.acting import answer, card, choose, click_on, open_tab, query, saved, text
from tests.chromium import serving, settle
from tests.constructed import edited
from tests.hostile import NAME
from tests.recordings import recording

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What `gpuprof demo` stores."""
    store = Store(tmp_path_factory.mktemp("demo"))
    for run in (*model_recordings(), suite_recording()):
        store.save(run)
    with serving(store.path) as url:
        yield url


def box(chart, label):
    return chart.locator(".slice", has_text=label).first.locator("path")


def zoom_into(page, chart, label):
    box(chart, label).click()
    settle(page)


def labels(chart):
    return " ".join(chart.locator(".slice").all_text_contents())


def test_the_overview_leads_from_the_step_to_a_kernel(visit, demo):
    page = visit(demo, run="llama-eager-stacks")
    chart = card(page, "From the step to its kernels")
    assert "kernel time only, 4.86 ms in all. With copies and idle time, a step takes 21.0 ms" in text(page)
    assert "LlamaMLP1.74 ms · 36%" in labels(chart)
    zoom_into(page, chart, "LlamaRMSNorm")
    page.get_by_role("button", name="Theme").click()
    assert ("aten::mean" in labels(chart), "LlamaMLP" in labels(chart)) == (True, False)
    assert chart.locator(".gtitle").text_content().endswith("LlamaDecoderLayer \u203a LlamaRMSNorm")
    image = saved(page, chart, "SVG").read_text()
    assert ("aten::mean" in image, "LlamaMLP" in image) == (True, False)
    zoom_into(page, chart, "LlamaRMSNorm")
    zoom_into(page, chart, "LlamaMLP")
    click_on(page, box(chart, "coopB_TNN"))
    assert page.url.startswith(f"{demo}kernel")
    assert "coopB_TNN" in page.locator("#field-kernel").inner_text()
    page.go_back()
    settle(page)
    assert chart.locator(".gtitle").text_content().endswith("LlamaMLP")


def test_cards_of_tables_do_not_overprint_on_paper(visit, demo):
    page = visit(demo, run="llama-eager-stacks")
    page.evaluate("""() => addEventListener("beforeprint", () => {
      const right = (element) => element.getBoundingClientRect().right;
      const tables = [...document.querySelectorAll(".beside table")];
      window.spilt = tables.filter((table) => right(table) > right(table.closest(".card"))).length;
    })""")
    page.pdf(format="A4")
    assert page.evaluate("spilt") == 0


def test_a_changed_kernel_opens_in_its_run_and_the_comparison_lasts(visit, demo):
    page = visit(demo, "compare", run="llama-compiled", before="llama-eager-stacks")
    chart = card(page, "Where the kernel time changed")
    assert "do not record the same modules" in chart.inner_text()
    zoom_into(page, chart, "aten::mul")
    click_on(page, box(chart, "MulFunctor, BFloat16"))
    assert query(page)["run"] == "llama-eager-stacks"
    assert "MulFunctor, BFloat16" in page.locator("#field-kernel").inner_text()
    open_tab(page, "Compare")
    assert "4.86 ms to 3.82 ms" in text(page)


def test_a_file_zooms_and_its_names_stay_text(visit, tmp_path):
    """The names are put into two recordings."""
    runs = [
        edited(
            recording(f"exports/block_{kind}.raw.csv"),
            ranges=lambda x: tuple(name.replace("attention", NAME) for name in x.ranges),
        )
        for kind in ("fp32", "bf16")
    ]
    (file := tmp_path / "change.html").write_text(to_page(comparison_report(compare_ladder(runs))))
    page = visit(file.as_uri())
    chart = card(page, "Where the kernel time changed")
    assert chart.locator(".js-plotly-plot").evaluate("p => p.data[0].marker.colors[0]") == PALETTE["blue"][0]
    zoom_into(page, chart, NAME[:10])
    assert (NAME[:10] in labels(chart), "mlp" in labels(chart)) == (True, False)
    assert not page.locator("body img").count()


def test_shapes_place_a_traces_operators_and_a_point_opens_its_kernel(visit, demo):
    page = visit(demo, "roofline", run="llama-eager-stacks")
    assert "aten::mm (4096x2048, 2048x5632)" in answer(page)
    assert "729 TFLOP/s, 68% of the tensor BF16 roof" in answer(page)
    assert not page.locator(".missing").count()
    assert "FP64" not in card(page, "Operators on the roofline").text_content(), "indices are no doubles"
    choose(page, "precision", "FP32")
    assert ("aten::mul" in answer(page), "aten::mm" in text(page)) == (True, False)
    choose(page, "precision", "BF16")
    choose(page, "with", "llama-compiled")
    page.keyboard.press("Escape")
    chart = card(page, "Operators on the roofline")
    assert "llama-compiled has no such operators" in chart.inner_text()
    click_on(page, chart.locator(".scatterlayer .point").first)
    assert "nvjet" in page.locator("#field-kernel").inner_text()

    page = visit(demo, "roofline", run="llama-eager")
    assert "record_shapes=True" in page.locator(".missing").inner_text()


def test_attribution_opens_on_the_same_program_and_leads_to_compare(visit, demo):
    page = visit(demo, "attribution", run="llama-compiled")
    assert "From llama-eager to llama-compiled" in text(page)
    assert answer(page).startswith("2.33x faster")
    assert "launch overhead" in card(page, "Causes").locator(".ytick").all_text_contents()
    assert "reference-suite" not in page.locator("main").text_content()
    choose(page, "role", "Before")
    assert answer(page).startswith("2.33x slower")
    choose(page, "against", "llama-eager-stacks")
    said = answer(page)
    page.get_by_role("link", name="See what changed").click()
    settle(page)
    assert (query(page)["after"], answer(page)) == ("llama-eager-stacks", said)


def test_attribution_offers_another_program_but_does_not_choose_it(visit, tmp_path):
    files = {"block": "exports/block_bf16.raw.csv", "decode": "traces/decode_eager.json"}
    with serving(tmp_path, [replace(recording(file), name=name) for name, file in files.items()]) as url:
        page = visit(url, "attribution", run="decode")
        assert not page.locator(".answer").count()
        assert "gpuprof trace --name AFTER" in page.locator(".missing pre").inner_text()
        assert "predicted for a step" in card(page, "What to try next").inner_text()
        card(page, "Runs to compare with").get_by_role("link", name="block").click()
        settle(page)
        assert "From block to decode" in text(page)
        page.goto("about:blank")
