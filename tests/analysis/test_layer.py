"""The decoder layer, whose switches were measured, as two traced programs about which nothing is declared."""

import math

import pytest

import gpuprof
from docs.layer_results import agreements, shares
from gpuprof.analysis.overview import analyze
from gpuprof.causes import Cause
from gpuprof.store.samples import suite_recording
from tests.recordings import DATA


@pytest.fixture(scope="module")
def found():
    return {one.problem: one for one in agreements(analyze(suite_recording()).families)}


def test_a_copy_that_cupti_ended_late_does_not_shorten_the_graphs_after_it():
    run = gpuprof.load(DATA / "suites/layer/prompt-last")
    assert "1 copy ending after later work" in run.warnings[0]
    assert gpuprof.analyze(run).to_dict()["step"]["wall_ns"] == pytest.approx(319e3, rel=0.01)


@pytest.mark.parametrize(
    ("problem", "causes"), [("prompt", {"fusion"}), ("decode", {"fusion", "launch_overhead"})]
)
def test_traces_find_the_measured_speedup_and_leave_what_they_cannot_see_unexplained(found, problem, causes):
    one = found[problem]
    assert math.prod(one.from_traces.values()) == pytest.approx(math.prod(one.measured.values()), rel=0.1)
    assert set(one.from_traces) == {*causes, "unexplained"}
    assert sum(shares(one.measured, one.from_traces)) > 0.85


def test_counters_find_the_tensor_cores(found):
    prompt = found["prompt"]
    assert prompt.with_counters["tensor_cores"] == pytest.approx(prompt.measured["tensor_cores"], rel=0.2)
    assert prompt.with_counters["fusion"] == pytest.approx(prompt.measured["fusion"], rel=0.03)


def test_counters_find_the_tensor_cores_in_a_decode_step(found):
    decode = found["decode"]
    assert decode.with_counters["tensor_cores"] == pytest.approx(decode.measured["tensor_cores"], rel=0.2)


def test_a_cause_is_right_only_up_to_its_measured_factor():
    truth, inferred = {"a": 4, "b": 4}, {"a": 8, "c": 1, "unexplained": 2}
    assert shares(truth, inferred) == pytest.approx((0.5, 0.25))


def test_a_launch_that_waits_for_room_in_the_queue_costs_the_host_no_more():
    """A step takes the host about 245 us until the queue is full, and then the GPU's 805."""
    run = gpuprof.load(DATA / "suites/layer/decode-first")
    assert analyze(run).step.plan.host_ns(Cause.LAUNCH_OVERHEAD) == pytest.approx(245e3, rel=0.1)
