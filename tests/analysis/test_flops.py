from dataclasses import replace

import pytest

import gpuprof
from gpuprof.analysis.kernels import kernels_of
from gpuprof.analysis.resources.flops import flops_of
from gpuprof.analysis.resources.traffic import bytes_of
from gpuprof.model import Device
from tests.recordings import DATA, recording

TOKENS, WIDTH, MLP = 4 * 2048, 2048, 8192
PROJECTIONS = 2 * TOKENS * WIDTH * (4 * WIDTH + 2 * MLP)
ATTENTION = 2 * 2 * TOKENS * 2048 * WIDTH


def kernel(name):
    return kernels_of(recording(f"pairs/{name}.raw.csv"))[0]


def keeping(kernel, *keys, **more):
    return replace(kernel, metrics={key: kernel[key] for key in keys} | more)


@pytest.mark.parametrize("name", ["03_before", "03_after", "04_before", "04_after", "07_before", "07_after"])
def test_a_gemm_does_2mnk_in_one_precision(name):
    precision = "tensor_fp16" if name == "07_after" else "fp32"
    assert flops_of(kernel(name)).by_precision == {precision: pytest.approx(2 * 2048**3, rel=1e-4)}


@pytest.mark.parametrize(
    ("name", "precision"),
    [("block_fp32", "fp32"), ("block_bf16", "tensor_bf16"), ("block_bf16_sdpa", "tensor_bf16")],
)
def test_the_matrix_products_of_a_transformer_block(name, precision):
    products = [
        (flops.precision, flops.main * kernel.launches)
        for kernel in kernels_of(recording(f"exports/{name}.raw.csv"))
        if (flops := flops_of(kernel)).main > 5e10
    ]
    assert {found for found, _ in products} == {precision}
    assert sum(total for _, total in products) == pytest.approx(PROJECTIONS + ATTENTION, rel=0.02)


def test_constants_loaded_by_hfma_are_no_arithmetic():
    copies = [k for k in kernels_of(recording("exports/block_bf16.raw.csv")) if not k["ffma_per_cycle"]]
    with_strays = [k for k in copies if k["hfma_per_cycle"]]
    assert with_strays
    assert [flops_of(k).precision for k in with_strays] == [None] * len(with_strays)
    assert flops_of(kernel("13_before")).precision == "fp64"


def test_half_precision_that_is_the_kernels_work_counts():
    gemm = kernel("04_after")
    in_halves = keeping(gemm, "elapsed_cycles", "instructions", hfma_per_cycle=gemm["ffma_per_cycle"])
    assert flops_of(in_halves).by_precision == {"fp16": pytest.approx(4 * 2048**3, rel=1e-4)}


def test_missing_counters_are_not_zero():
    (details,) = kernels_of(recording("pairs/07_after.details.csv"))
    assert flops_of(details) is None
    assert flops_of(kernel("02_after")).main == 0


def test_tensor_instructions_give_flops_on_volta_alone():
    recipe = keeping(kernel("07_after"), ffma=1000, tensor_pipe_instructions=2**22)
    assert flops_of(recipe) is None
    assert flops_of(replace(recipe, device=Device(cc="7.0"))).main == 2**31


def test_hfma_on_the_tensor_pipe_is_no_matrix_work():
    recipe = keeping(kernel("04_after"), ffma=2**30, hfma=2**28, tensor_pipe_instructions=2**23)
    assert flops_of(recipe).by_precision == {"fp32": 2**31}


def test_a_stray_hfma_of_a_partial_warp_is_no_matrix_work():
    tiny = [k for k in kernels_of(gpuprof.load(DATA / "models/step_eager")) if "CompareEq" in k.name]
    assert [(k["tensor_pipe_instructions"], flops_of(k).main) for k in tiny] == [(0, 0), (1, 0)]


def test_bytes_at_each_level():
    transpose = kernel("02_after")
    moved = 2 * 4 * transpose["grid_size"] * 32 * 32
    found = bytes_of(transpose)
    assert [found[level] / moved for level in ("l2", "l1", "shared")] == pytest.approx([1, 1, 1], rel=0.1)
    assert 0.8 < found["dram"] / moved < 1  # the last writes stay in L2
    (details,) = kernels_of(recording("pairs/02_after.details.csv"))
    assert bytes_of(details)["dram"] == pytest.approx(found["dram"], rel=0.01)
