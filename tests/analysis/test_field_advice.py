"""Advice on Triton, PyTorch and CUDA kernels, against the changes that were then made to them."""

import statistics
from functools import cache

import pytest

import gpuprof
from tests.labelled import FIELD, field_pair
from tests.programs import NO_FIX
from tests.recordings import recording

FIXED = [case for case, known in FIELD.items() if known["causes"] and known["causes"][0] not in NO_FIX]


@cache
def advice(case, page="raw"):
    return gpuprof.analyze(recording(f"field/{case}_before.{page}.csv")).to_dict()["advice"]


def fix(case):
    return next(found for found in advice(case) if found["cause"] in FIELD[case]["causes"])


@pytest.mark.parametrize("case", FIXED)
def test_the_fix_that_was_made_is_advised_first(case):
    assert advice(case)[0] == fix(case)


def test_measured_gains_are_near_the_predictions_and_mostly_in_their_intervals():
    gains = [(field_pair(case).speedup, fix(case)) for case in FIXED]
    errors = [max(ratio := gain / found["predicted_speedup"], 1 / ratio) for gain, found in gains]
    assert statistics.median(errors) < 1.2
    inside = [found["predicted_interval"][0] < gain < found["predicted_interval"][1] for gain, found in gains]
    assert sum(inside) >= 0.8 * len(inside)


def test_a_triton_kernel_is_advised_in_tritons_terms_and_within_the_register_limit():
    assert "raise num_warps" in fix("03")["change"]
    assert "No thread can have more registers" in fix("03")["change"]
    assert "BLOCK_M" in fix("15")["change"]


def test_narrower_data_comes_after_whatever_removes_waste():
    reordering, narrowing = advice("02")
    assert (narrowing["cause"], narrowing["confidence"]) == ("precision", "low")
    assert narrowing["predicted_speedup"] > 1.1
    assert reordering["cause"] == "cache_locality"


def test_pytorchs_kernels_are_known_without_their_namespaces():
    assert fix("04")["change"].startswith("Pass tensors that are contiguous")
    block = gpuprof.analyze(recording("exports/block_bf16.raw.csv")).to_dict()["advice"]
    assert "precision" not in [advice["cause"] for advice in block]  # its tensors have 16 bits already
    assert not [
        a for a in block if any(word in a["change"] for word in ("float4", "intrinsics", "registers"))
    ]


@pytest.mark.parametrize("case", ["04", "16"])
def test_default_sections_suggest_scattered_accesses(case):
    assert [(found["cause"], found["confidence"]) for found in advice(case, "basic")] == [
        ("coalescing", "low")
    ]
