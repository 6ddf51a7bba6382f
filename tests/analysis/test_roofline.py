from dataclasses import replace

import pytest

from gpuprof.analysis.kernels import MeasuredKernel, kernels_of
from gpuprof.analysis.performance.diagnosis import diagnose
from gpuprof.analysis.performance.roofline import roofline
from gpuprof.analysis.resources.ceilings import ceilings_for
from gpuprof.metrics import CATALOGUE
from gpuprof.model import Device, VariantResult
from tests.recordings import recording


def kernel(name, page="raw"):
    return kernels_of(recording(f"pairs/{name}.{page}.csv"))[0]


def declared(**work):
    """Declared work that takes a millisecond on an H200."""
    return MeasuredKernel(
        "k", Device(name="NVIDIA H200"), 1, 1e6, {}, variant=VariantResult("k", "ok", **work)
    )


def test_a_naive_gemm_sits_under_the_l1_roof():
    gemm = kernel("03_before")
    placed = roofline(gemm)
    points = {point.level: point for point in placed.points}
    assert placed.flops_per_second == pytest.approx(2 * 2048**3 / gemm.duration_ns * 1e9, rel=1e-4)
    assert points["l1"].intensity == pytest.approx(2 * 32 / (5 * 32), rel=0.01)  # five sectors for each FFMA
    assert (points["l1"].ridge, points["dram"].ridge) == pytest.approx((2, 13.9), rel=0.01)
    assert (placed.bound, placed.nearest.resource, placed.above_roof) == ("l1", "l1", False)
    assert placed.share_of_roof == pytest.approx(placed.flops_per_second / points["l1"].attainable)


@pytest.mark.parametrize(
    ("name", "bound"),
    [("19_before", "dram"), ("17_after", "l2"), ("02_before", "shared"), ("16_before", "latency")],
)
def test_the_bound_is_the_diagnosiss(name, bound):
    assert roofline(kernel(name)).bound == diagnose(kernel(name)).limiter.bound == bound


def test_no_recorded_kernel_is_above_the_exports_peaks():
    kernels = [k for name in ("fp32", "bf16") for k in kernels_of(recording(f"exports/block_{name}.raw.csv"))]
    assert 0.85 < max(roofline(k).share_of_roof for k in kernels) < 1


def test_a_kernel_with_no_flops_is_placed_by_its_bandwidth():
    transpose = kernel("02_after")
    placed = roofline(transpose)
    assert (placed.flops, placed.points, placed.nearest.resource) == (0, (), "dram")
    assert placed.share_of_roof == pytest.approx(transpose["dram_busy"] / 100, abs=0.01)


def test_integer_work_does_not_take_a_copy_off_its_bandwidth_roof():
    placed = map(roofline, kernels_of(recording("exports/block_bf16.raw.csv")))
    (copy,) = (found for found in placed if found.flops == 0 and found.bound == "compute")
    assert (copy.nearest.resource, copy.nearest.basis) == ("dram", "counters")


def test_a_point_above_its_roof_is_flagged():
    gemm = kernel("04_after")
    placed = roofline(gemm, ceilings_for(gemm, overrides={"fp32": 1e12}))
    assert placed.above_roof
    assert placed.share_of_roof == pytest.approx(placed.flops_per_second / 1e12)
    assert placed.notes[0].startswith("Above its roof")


def test_the_classic_recipe_is_placed_under_an_assumed_card():
    kernels = kernels_of(recording("exports/live_roofline_metrics.csv"))
    placed = roofline(max(kernels, key=lambda k: k["ffma"]))
    assert placed.flops == pytest.approx(2 * 2048**3, rel=0.001)
    assert [point.level for point in placed.points] == ["dram", "l2", "l1"]
    assert (placed.bound, placed.share_of_roof) == ("compute", pytest.approx(0.76, abs=0.01))
    assert "H200" in placed.notes[0]


def test_latency_is_claimed_only_with_every_roof_in_view():
    chains = kernel("16_before")
    work = {key: value for key, value in chains.metrics.items() if not key.endswith("_busy")}
    assert roofline(replace(chains, metrics=work)).bound == "latency"
    without_shared = {key: value for key, value in work.items() if "shared" not in key}
    assert roofline(replace(chains, metrics=without_shared)).bound is None


def test_a_details_page_is_placed_by_its_percentages():
    arithmetic = kernel("10_before", "details")
    placed = roofline(arithmetic)
    assert (placed.flops, placed.bound, placed.nearest.basis) == (None, "compute", "percentages")
    assert placed.share_of_roof == pytest.approx(0.816, abs=0.001)  # the FP32 pipe's, in a remark


def test_rates_without_a_duration_give_the_same_point():
    gemm = kernel("04_after")
    rates = {key: value for key, value in gemm.metrics.items() if CATALOGUE[key].is_rate}
    rates["sm_clock"] = 1e9 * gemm["elapsed_cycles"] / gemm.duration_ns  # of the replay that counted them
    timed, timeless = roofline(gemm), roofline(replace(gemm, duration_ns=None, metrics=rates))
    assert timeless.flops is None
    assert timeless.flops_per_second == pytest.approx(timed.flops_per_second, rel=0.001)
    assert timeless.points[0].intensity == pytest.approx(timed.points[0].intensity, rel=0.001)


@pytest.mark.parametrize(
    ("work", "bound", "share"),
    [
        ({"bytes": 4.32e9}, "dram", 0.9),
        ({"bytes": 1e8, "flops": 7.5e11, "precision": "tensor_bf16"}, "compute", 0.7),
        ({"bytes": 1e8, "flops": 6.69e9, "precision": "fp32"}, None, 0.1),
        ({"bytes": 9.6e9}, "dram", 2),
    ],
)
def test_declared_work(work, bound, share):
    placed = roofline(declared(**work))
    assert (placed.bound, placed.share_of_roof) == (bound, pytest.approx(share, abs=0.005))
    assert (placed.nearest.basis, placed.above_roof) == ("declared", share > 1)
