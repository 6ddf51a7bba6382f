"""Why a whole program's step changed, and whether its report foresaw that."""

import json
import math
import statistics

import pytest

import gpuprof
from tests.programs import pairs_in
from tests.recordings import DATA, recording
from tests.traces import Recorder, Trace

PAIRS = {pair.case: pair for pair in pairs_in()}
FIXED = [pair for pair in PAIRS.values() if pair.has_a_fix]


def each(pairs):
    return pytest.mark.parametrize("pair", pairs, ids=lambda pair: pair.case)


def compared(before, after):
    return gpuprof.compare(*(recording(f"models/{name}.json") for name in (before, after))).to_dict()


def factors(comparison):
    return {cause["cause"]: cause["factor"] for cause in comparison["causes"]}


@each(PAIRS.values())
def test_the_change_is_named_in_both_directions(pair):
    assert pair.is_right, pair.leading_causes


@each(PAIRS.values())
def test_factors_multiply_to_the_speedup_and_invert_with_it(pair):
    forwards, backwards = pair.comparisons
    assert math.prod(factors(forwards).values()) * forwards["unexplained"] == pytest.approx(
        forwards["speedup"]
    )
    assert factors(backwards) == pytest.approx({cause: 1 / f for cause, f in factors(forwards).items()})


@each(PAIRS.values())
def test_a_trace_does_not_differ_from_itself(pair):
    same = gpuprof.compare(pair.runs[0], pair.runs[0]).to_dict()
    assert (same["speedup"], same["causes"]) == (1, [])


@each(FIXED)
def test_the_fix_that_was_made_is_advised_first(pair):
    assert pair.is_advised_first, pair.reports[0]["advice"]


def test_predicted_gains_are_near_those_measured_without_a_tracer():
    assert statistics.median(pair.error_of_the_gain for pair in FIXED) < 1.15


@each(PAIRS.values())
def test_the_untraced_step_is_estimated(pair):
    for report, microseconds in zip(pair.reports, pair.step_us, strict=True):
        assert 1 / 1.4 < report["step"]["untraced_ns"] / (1000 * microseconds) < 1.4


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("01", "aten::item"),
        ("02", "num_workers"),
        ("03", "pin_memory=True"),
        ("04", "side stream"),
        ("05", "empty_cache"),
        ("08", "torch.compile"),
        ("09", "set_float32_matmul_precision"),
        ("10", "50257 to 50304"),
        ("11", "channels_last"),
        ("16", "cudaMallocAsync"),
    ],
)
def test_advice_is_in_the_terms_of_whoever_wrote_the_program(case, words):
    first = PAIRS[case].reports[0]["advice"][0]
    assert words in f"{first['evidence']} {first['change']}"


def test_compiling_is_fewer_launches_and_fusion_against_slower_attention():
    found = compared("prefill_eager", "prefill_compile")
    assert list(factors(found))[:2] == ["launch_overhead", "fusion"]
    untraced = found["untraced"]
    assert untraced["before_ns"] / untraced["after_ns"] == pytest.approx(8.7 / 4.23, rel=0.1)
    assert untraced["bound_by"] == ["host", "gpu"]
    attention = next(part for part in found["categories"] if part["name"] == "attention")
    assert attention["after_ns"] / attention["before_ns"] == pytest.approx(2.5, abs=0.05)
    assert "The time in attention rose from 189 us to 476 us (2.51x)" in found["headline"]


def test_no_product_is_paired_with_a_copy():
    for pair in compared("prefill_eager", "prefill_compile")["pairs"]:
        products = [
            any("gemm" in k or "nvjet" in k for k in pair[side]["kernels"]) for side in ("before", "after")
        ]
        assert products[0] == products[1]


def test_what_a_graph_gains_only_under_the_tracer_goes_to_the_tracer():
    """Untraced, this step goes from 4.23 to 4.11 ms."""
    found = compared("prefill_compile", "prefill_ro")
    assert found["speedup"] == pytest.approx(1.54, abs=0.01)
    assert found["speedup"] / factors(found)["tracing"] == pytest.approx(1.03, abs=0.05)


@pytest.mark.parametrize(
    ("other", "cause"),
    [("prefill_mathattn", "fusion"), ("prefill_1152", "problem_size"), ("prefill_eager_again", None)],
)
def test_the_cause_of_another_kernel_time(gpuprof_cli, other, cause):
    files = (DATA / f"models/{name}.json.gz" for name in (other, "prefill_eager"))
    found = json.loads(gpuprof_cli("compare", *files, "--on", "kernels", "--format", "json").out)
    assert next(iter(factors(found)), None) == cause


@pytest.mark.parametrize(("case", "cause"), [("09", "tensor_cores"), ("14", "problem_size")])
def test_an_operators_part_is_explained_like_the_whole(gpuprof_cli, case, cause):
    parts = (f"{DATA}/programs/{case}_{side}.json.gz::aten::addmm" for side in ("before", "after"))
    found = json.loads(gpuprof_cli("compare", *parts, "--format", "json").out)
    assert (found["measure"], found["wall"], found["causes"][0]["cause"]) == ("kernel time", None, cause)
    assert found["before_ns"] == pytest.approx(found["operators"][0]["before_ns"])


def test_an_fp32_operator_that_goes_is_no_change_of_precision(tmp_path):
    def steps(*kernels):
        trace = Trace()
        for step in range(5):
            trace.add("user_annotation", f"ProfilerStep#{step}", 10 * step, 9)
            for place, name in enumerate(kernels):
                trace.launch(10 * step + 3 * place, 60 + 300 * (step * len(kernels) + place), 299, name)
        return trace.read(tmp_path)

    gelu, softmax = "at::native::gelu_kernel<c10::BFloat16>", "at::native::softmax_kernel<float>"
    assert list(factors(gpuprof.compare(steps(gelu, softmax), steps(gelu)).to_dict())) == ["less_work"]


def made_up_steps(*kernels):
    program = Recorder()
    for _ in range(8):
        for name, duration in kernels:
            program.launch(duration, name)
        program.synchronize()
    return program.read()


def test_fusing_small_kernels_does_not_explain_a_large_one_that_was_replaced_too():
    before = made_up_steps(("product", 5000), ("bias", 100), ("scale", 100), ("clamp", 100))
    found = gpuprof.compare(before, made_up_steps(("better_product", 1000), ("finish", 100))).to_dict()
    assert factors(found)["fusion"] == pytest.approx(1.11, abs=0.08)  # 1.04x before the product, 1.18x after
    assert found["speedup"] == pytest.approx(4.8, rel=0.01)


def test_a_large_kernel_that_takes_in_its_epilogue_is_still_fusion():
    before = made_up_steps(("product", 1000), ("bias", 100), ("scale", 100))
    found = gpuprof.compare(before, made_up_steps(("fused_product", 1010))).to_dict()
    assert factors(found)["fusion"] == pytest.approx(1200 / 1010, rel=0.01)
