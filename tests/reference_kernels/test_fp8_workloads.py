import ml_dtypes
import numpy as np
import pytest

from reference_kernels import e4m3
from reference_kernels.gemm_fp8 import GEMM_FP8
from reference_kernels.gemm_fp8.workload import quantize
from tests.reference_kernels.numpy_gpu import NumpyGpu, named, relative_error


def errors(**sizes):
    """Of the operands' rounding alone: with a scale for each tensor, and for each block."""
    work = GEMM_FP8.prepare(NumpyGpu(), m=40, n=136, k=4096, **sizes)
    steps = (named(GEMM_FP8.variants, name) for name in ("per tensor", "per block"))
    return [relative_error(step.expected(work), work.expected()) for step in steps]


def test_every_bf16_value_within_range_rounds_as_the_standard_has_it():
    values = np.arange(2**16, dtype="uint16").view(ml_dtypes.bfloat16).astype("float32")
    values = values[(abs(values) <= 448) & (values != 0)]  # every tie is among them
    standard = values.astype(ml_dtypes.float8_e4m3fn)
    assert np.array_equal(e4m3.encode(np, values), standard.view("uint8"))
    assert np.array_equal(e4m3.decode(np, standard.view("uint8")), standard.astype("float32"))


def test_a_ragged_block_has_the_least_power_of_two_that_holds_it():
    matrix = np.ones((3, 5), "float32")
    matrix[0, 0], matrix[2, 4] = 448, -449
    found = quantize(np, matrix, (2, 4))
    assert found.scales.tolist() == [[1, 2**-8], [2**-8, 2]]
    assert found.values(np)[2].tolist() == [1, 1, 1, 1, -448]


def test_on_normal_values_block_scales_gain_nothing():
    assert errors() == pytest.approx([0.0375, 0.0375], rel=0.05)


def test_with_outliers_block_scales_confine_the_loss_to_their_blocks():
    per_tensor, per_block = errors(outlier_bits=14)
    assert per_tensor > 2 * 0.0375
    assert per_block == pytest.approx(0.0375, rel=0.1)


def test_exact_operands_lose_nothing():
    assert errors(exact=1) == [0, 0]


def test_each_step_has_a_vendor_of_its_own_numerics():
    held = {
        role: [v.optimizations for v in GEMM_FP8.variants if v.role == role] for role in ("step", "vendor")
    }
    assert held["step"] == [[], *held["vendor"]]


def test_the_checks_give_neighbouring_blocks_of_w_different_scales():
    _, w = GEMM_FP8.prepare(NumpyGpu(), **named(GEMM_FP8.checks, "deep").sizes).operands(per_block=True)
    assert all(np.diff(w.scales, axis=axis).astype(bool).mean() > 0.6 for axis in (0, 1))
