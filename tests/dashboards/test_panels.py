"""Every panel draws for every kind of run, whatever the address holds."""

from dataclasses import replace

import pytest

import gpuprof
from dashboards.components import to_components
from dashboards.library import Library
from dashboards.page import Selection
from dashboards.pages import PAGES
from dashboards.pages.kernel import diagnosis
from gpuprof.model import Instruction, Table
from gpuprof.store import Store
from gpuprof.store.samples import suite_recording
from tests.ablations import ablation_run
from tests.benchmark_results import nvbench_run, traced_server
from tests.constructed import without_counters
from tests.fair_suite import constructed_suite
from tests.jobs import PRODUCTS, Job, Rank
from tests.recordings import recording
from tests.traces import Recorder

FILES = (
    "exports/live_roofline_metrics.csv",
    "exports/sdpa.details.txt",
    "exports/sdpa.summary.csv",
    "timelines/two_streams.json",
    "nsys/graph_after.sqlite",
    "nsys/gpu_trace.csv",
    "nsys/summaries.txt",
    "serving/base.json",
)
KEYS = (
    "family",
    "to",
    "step",
    "kernel",
    "level",
    "precision",
    "with",
    "gpu",
    "chain",
    "cc",
    "threads",
    "pair",
)


def timed_only():
    return without_counters(suite_recording())


def only_graphs():
    return Recorder().launch(50, kind="graph").synchronize().read()


def all_failed():
    run = timed_only()
    family = run.families[0]
    variants = tuple(
        replace(v, status="failed", reason="It faulted.", samples=()) for v in family.problems[0].variants
    )
    return replace(
        run, families=(replace(family, problems=(replace(family.problems[0], variants=variants),)),)
    )


@pytest.mark.parametrize(
    "source",
    [
        *FILES,
        timed_only,
        all_failed,
        only_graphs,
        traced_server,
        nvbench_run,
        ablation_run,
        constructed_suite,
    ],
)
@pytest.mark.parametrize("query", ["", "&".join(f"{key}=-1" for key in KEYS)], ids=["default", "stale"])
def test_no_page_is_blank(source, query):
    library = Library(Store(), [source() if callable(source) else recording(source)], {})
    for page in PAGES:
        drawn = [
            to_components(page.blocks(panel, Selection.at(library, f"/?{query}"))) for panel in page.panels
        ]
        assert "<p class" in str(drawn), page.title


@pytest.mark.parametrize("most_events", [10**6, 10], ids=["held whole", "too large to hold"])
def test_no_page_of_a_stored_job_is_blank(tmp_path, monkeypatch, most_events):
    """Its ranks are derived from one GPU's trace."""
    monkeypatch.setattr("gpuprof.analysis.ranks.job._MOST_EVENTS", most_events)
    Store().save(gpuprof.load(Job.of(9, {4: Rank(PRODUCTS, 1.5)}, PRODUCTS).write(tmp_path / "job")))
    library = Library(Store(), [], {})
    drawn = [str([to_components(panel(Selection.at(library, "/"))) for panel in p.panels]) for p in PAGES]
    assert all("<p class" in page for page in drawn)
    assert "1 holds the others up: rank 4" in drawn[0]


def test_the_waterfall_of_an_ablation_has_the_switch_that_loses():
    page = next(page for page in PAGES if page.title == "Attribution")
    drawn = str(to_components(page.panels[0](Selection.at(Library(Store(), [ablation_run()], {}), "/"))))
    assert ("debug" in drawn, "0.800x" in drawn) == (True, True)


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        ("layer: decode", ["error 6.0e-03 to 3.0e-02", "80.0 mJ", "1.10x sustained", "700 W"]),
        ("shapes: shape 3", ["All of its problems", "geometric mean of 2.00x", "128x"]),
    ],
)
def test_attribution_has_errors_tokens_sustained_load_and_the_other_shapes(family, expected):
    page = next(page for page in PAGES if page.title == "Attribution")
    selection = Selection.at(Library(Store(), [constructed_suite()], {}), f"/?family={family}")
    drawn = str(to_components(page.panels[0](selection)))
    assert [text for text in expected if text not in drawn] == []


def test_a_panel_depends_only_on_the_keys_that_it_read():
    library = Library(Store(), [], {})
    drawn = Selection.at(library, "/kernel?run=a&step=1")
    assert (drawn.get("run"), drawn.get("kernel")) == ("a", None)
    assert not Selection.at(library, "/kernel?run=a&step=2").differs_from(drawn.read)
    assert Selection.at(library, "/kernel?run=a&kernel=3").differs_from(drawn.read)


def test_a_name_that_is_used_again_shows_the_new_run():
    store = Store()
    library = Library(store, [], {})
    for file, launches in (("pairs/02_before.raw.csv", 1), ("exports/block_bf16.raw.csv", 17)):
        store.save(replace(recording(file), name="latest"))
        assert library.analysis("latest").launches == launches
        store.remove("latest")


def test_a_kernel_shows_its_hot_source_lines():
    line = Instruction(0, file="src/copy.cu", line=7, text="out[i] = in[32 * i];", excess_global_sectors=1000)
    library = Library(
        Store(), [replace(recording("pairs/02_before.raw.csv"), instructions=Table(Instruction, [line]))], {}
    )
    drawn = str(to_components(diagnosis(Selection.at(library, "/kernel"))))
    assert "copy.cu:7,1.0,excess global sectors,out[i] = in[32 * i];" in drawn.partition("Hot source")[2]
