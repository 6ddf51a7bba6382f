"""Whose figures a job's pages give. Its ranks are derived: see tests/jobs.py."""

import re

import pytest

import gpuprof
from dashboards.components import to_components
from dashboards.library import Library
from dashboards.page import Controls, Selection
from dashboards.pages import PAGES
from gpuprof.analysis.overview import analyze
from gpuprof.analysis.ranks.grid import RankGrid
from gpuprof.analysis.ranks.parts import rank_of
from gpuprof.report.html import to_html
from gpuprof.report.sections.run import run_report
from gpuprof.store import Store
from tests.jobs import SLOW_LOADER, TRAINING, Collective, Job, Rank
from tests.recordings import recording

PLANTED = {1: Rank(slowdown=3), 2: Rank(SLOW_LOADER)}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    found = {}
    for size in (4, 9):
        folder = tmp_path_factory.mktemp("job")
        found[size] = Store(folder / "store")
        found[size].save(gpuprof.load(Job.of(size, PLANTED).write(folder / "job")))
    return found


def blocks(library, path, run="job"):
    page = next(page for page in PAGES if page.path == path)
    return list(page.panels[0](Selection.at(library, f"/{path}?run={run}")))


def menus(library, path):
    return {c.label: c for b in blocks(library, path) if isinstance(b, Controls) for c in b.controls}


@pytest.mark.parametrize("size", [4, 9])
@pytest.mark.parametrize("path", ["", "attribution"])
def test_a_gain_is_the_jobs_or_names_its_rank(stores, size, path):
    library = Library(stores[size], [], {})
    drawn, shown = str(to_components(blocks(library, path))), library.analysis("job").main_timeline.label
    assert set(re.findall(r"x predicted for (.*?) \(", drawn)) == {f"a step of {shown} alone"}
    # Without the loader's 25 ms, the slow GPU's 9 ms set the pace.
    assert float(re.search(r"ms, ([\d.]+)x faster", drawn)[1]) == pytest.approx(2.75, rel=0.05)


def test_json_names_the_rank_that_a_gain_is_for(stores):
    best = gpuprof.analyze(stores[4].load("job")).to_dict()["advice"][0]
    assert (best["cause"], best["scope"]) == ("input_wait", "a step of rank 2 alone")
    assert analyze(recording(f"{SLOW_LOADER}.json")).advice[0].scope is None


@pytest.mark.parametrize(("size", "most_events"), [(4, 10**6), (9, 10**6), (9, 10)])
def test_every_page_opens_on_one_rank_and_leads_to_all(stores, monkeypatch, size, most_events):
    monkeypatch.setattr("gpuprof.analysis.ranks.job._MOST_EVENTS", most_events)
    library = Library(stores[size], [], {})
    overview = str(to_components(blocks(library, "")))
    rank = int(re.search(r"(?:A typical rank:|On) rank (\d)", overview)[1])
    assert (rank in PLANTED) == (size == 4)  # among a few, it is the one that sets the pace
    for path in ("roofline", "kernel", "occupancy", "launches"):
        found = menus(library, path)
        menu = found.get("Rank") or found["GPU"]
        assert (menu.options[menu.value].split()[1], len(menu.options)) == (str(rank), size), path
    assert f" on rank {rank} is aten::" in str(to_components(blocks(library, "roofline")))
    assert f"of the kernel time on rank {rank}." in to_html([run_report(library.analysis("job"))])


@pytest.mark.parametrize(
    ("is_nested", "name"), [(True, "collectives in aten::mm"), (False, "record_param_comms")]
)
def test_a_collective_is_in_no_operators_rate(tmp_path, is_nested, name):
    job = Job.of(3, PLANTED, collectives=(Collective(is_nested=is_nested),))
    waiting, *others = analyze(rank_of(gpuprof.load(job.write(tmp_path / "job")), 0)).breakdown.operators
    assert (waiting.name, waiting.launches, waiting.flops, waiting.roof) == (name, 1, None, None)

    def products(parts):
        return {part.shapes: part.flops / part.duration_ns for part in parts if part.name == "aten::mm"}

    alone = products(analyze(recording(f"{TRAINING}.json")).breakdown.operators)
    assert alone
    assert products(others) == pytest.approx(alone, rel=0.03)


def test_the_heat_map_names_the_loader_and_says_what_own_work_is(stores):
    library = Library(stores[9], [], {})
    job = library.analysis("job").ranks
    slow, typical = job.members[2], job.slowest_group.typical
    assert "data loader" in max(RankGrid(job).parts, key=lambda part: part.of(slow)).label
    assert typical.own_ns > 1.5 * (typical.per_step.wall_ns - typical.exposed_ns)
    assert "time if that is longer" in str(to_components(blocks(library, "")))
