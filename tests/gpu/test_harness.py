from contextlib import closing
from pathlib import Path
from statistics import median

import pytest

from gpuprof.capture.suites import select_families
from gpuprof.capture.worker import Worker

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def run():
    from gpuprof.capture.runner import run_suite

    suite = str(Path(__file__).with_name("troubled_suite.py"))
    with closing(Worker()) as worker:
        return run_suite(worker, suite, select_families(suite, []), quick=True, progress=print)


@pytest.fixture
def variants(run):
    return {variant.name: variant for variant in run.families[0].problems[0].variants}


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("misses the tail", "wrong", "at n=1000, 232 of 1,000 outputs are NaN"),
        ("one wrong element", "wrong", "at flat index 4,000,000"),
        ("right only once", "wrong", "its error is 0.5 overall"),
        ("faults", "failed", "illegal"),
        ("does not compile", "failed", '"undeclared" is undefined'),
        ("raises", "failed", "troubled_suite.py, line"),
        ("too many threads", "skipped", "2048 threads"),
        ("too new", "skipped", "compute capability 99.0"),
    ],
)
def test_a_troubled_variant_is_reported_and_earns_no_time(variants, name, status, reason):
    assert variants[name].status == status
    assert reason in variants[name].reason
    assert variants[name].samples == ()


def test_the_other_results_are_kept(variants):
    right = variants["right"]
    assert (right.status, right.error) == ("ok", 0)
    assert [sample.round for sample in right.samples] == list(range(len(right.samples)))
    assert len(right.samples) >= 6
    assert all(sample.sm_clock_hz > 1e8 for sample in right.samples)
    assert (right.shapes[0].grid, right.peak_memory_bytes) == ((1 << 14, 1, 1), 1 << 25)


def time_of(variant):
    return median(sample.duration_ns for sample in variant.samples)


def test_the_hosts_time_is_kept_out(variants):
    assert time_of(variants["slow on the host"]) < 3 * time_of(variants["right"])


def test_work_on_the_default_stream_is_timed(variants):
    assert time_of(variants["default stream"]) > 4 * time_of(variants["right"])


def test_a_problem_shrinks_to_fit(run):
    problem = run.families[1].problems[0]
    assert problem.sizes["n"] < run.devices[0].memory_bytes
    assert problem.variants[0].status == "ok"
    assert "oversized: terabyte was shrunk to fit this GPU's memory." in run.warnings
