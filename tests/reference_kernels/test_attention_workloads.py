"""The references that the attention and reduction kernels are checked against, computed with NumPy."""

import sys

import ml_dtypes
import numpy as np
import pytest

from gpuprof.suite import Unsupported
from reference_kernels.attention import ATTENTION, workload
from reference_kernels.decode_attention import DECODE_ATTENTION
from reference_kernels.decode_attention import workload as decode_workload
from reference_kernels.decode_attention.workload import dequantize, quantize
from reference_kernels.reduction import REDUCTION
from tests.reference_kernels.numpy_gpu import NumpyGpu, named, relative_error


def one_query(query, keys, values):
    logits = keys.astype("float64") @ query.astype("float64") / np.sqrt(128)
    return np.exp(logits - np.logaddexp.reduce(logits)) @ values.astype("float64")


@pytest.mark.parametrize("causal", [0, 1])
@pytest.mark.parametrize("logit_spread", [1, 100])
def test_attention_reference_matches_one_query_at_a_time(monkeypatch, causal, logit_spread):
    monkeypatch.setattr(workload, "_SCORES_AT_ONCE", 2 * 19**2)  # five heads, two at a time
    work = ATTENTION.prepare(NumpyGpu(), 1, 5, 19, causal, logit_spread)
    seen = [token + 1 if causal else 19 for token in range(19)]
    expected = [
        [one_query(query, k[:count], v[:count]) for query, count in zip(q, seen, strict=True)]
        for q, k, v in zip(work.q, work.k, work.v, strict=True)
    ]
    assert relative_error(work.expected(), np.array(expected)) < 1e-5
    assert work.flops == 5 * sum(seen) * 4 * 128


def test_huge_logits_overflow_a_careless_softmax():
    work = ATTENTION.prepare(NumpyGpu(), **named(ATTENTION.checks, "huge logits").sizes)
    logits = np.tril(work.q.astype("float32") @ work.k.astype("float32").transpose(0, 2, 1)) / np.sqrt(128)
    overflowing = logits.max(axis=2) > np.log(np.finfo("float32").max)
    assert overflowing.mean() > 0.9
    assert np.isfinite(work.expected()).all()


def test_trained_logits_have_a_sink_outliers_and_a_maximum_that_keeps_rising():
    sizes = {**named(ATTENTION.problems, "8192 tokens, trained").sizes, "batch": 1, "heads": 2}
    work = ATTENTION.prepare(NumpyGpu(), **sizes)
    flat, steep = (
        work.q[:, :64].astype("float32") @ work.k.astype("float32").transpose(0, 2, 1) / np.sqrt(128)
    )
    weights = np.exp(flat - np.logaddexp.reduce(flat, axis=1, keepdims=True))
    assert np.median(weights[:, 0]) > 0.2  # of 8192 keys
    assert flat[:, 1:].std(axis=0).max() > 2.5 * np.median(flat.std(axis=0))
    largest = np.maximum.accumulate(steep.reshape(64, -1, 128).max(axis=2), axis=1)
    assert (np.diff(largest) > 0).sum(axis=1).mean() > 10  # of 64 tiles
    # Twice or more what lazy rescaling lets a weight grow by.
    assert np.median(largest[:, -1] - largest[:, 0]) > 2 * np.log(2**20)


@pytest.mark.parametrize("name", ["cuDNN", "FlashAttention"])
def test_baselines_are_skipped_without_pytorch(monkeypatch, name):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(Unsupported, match="PyTorch"):
        named(ATTENTION.variants, name).bind(NumpyGpu(), None)


def test_quantize_gives_the_standard_e4m3_codes():
    gpu, shape = NumpyGpu(), (4, 100, 128)
    exact = gpu.random(shape) * 2 ** gpu.random(shape, scale=4)  # wide enough to reach the subnormals
    codes, scale = quantize(np, exact)
    standard = (exact / scale).astype(ml_dtypes.float8_e4m3fn)
    assert np.array_equal(codes, standard.view("uint8"))
    assert np.array_equal(dequantize(np, codes, scale), standard.astype("float32") * scale)
    assert (codes % 128).max(axis=(1, 2)).tolist() == [126] * 4


def test_decode_references_follow_from_what_is_stored(monkeypatch):
    monkeypatch.setattr(decode_workload, "_VALUES_AT_ONCE", 3 * 300 * 128)  # four heads, three at a time
    work = DECODE_ATTENTION.prepare(NumpyGpu(), heads=4, tokens=300)

    def attend(keys, values):
        return np.array([one_query(*head) for head in zip(work.queries, keys, values, strict=True)])

    bf16 = [cached.store(fp8=False)[0] for cached in (work.keys, work.values)]
    fp8 = [cached.store(fp8=True) for cached in (work.keys, work.values)]
    scaled = [codes.view(ml_dtypes.float8_e4m3fn).astype("float64") * s for codes, s in fp8]
    variant = named(DECODE_ATTENTION.variants, "fp8")
    assert relative_error(work.expected(), attend(*bf16)) < 1e-6
    assert relative_error(variant.expected(work), attend(*scaled)) < 1e-6
    assert 0.01 < relative_error(variant.expected(work), work.expected()) < 0.1
    assert work.bytes == sum(stored.nbytes for stored in bf16)
    assert variant.bytes(work) == sum(codes.nbytes for codes, _ in fp8)


def test_reduction_is_exact_in_fp32_and_notices_a_lost_value():
    work = REDUCTION.prepare(NumpyGpu(), **named(REDUCTION.checks, "ragged").sizes)
    (total,) = work.expected()
    assert np.cumsum(work.values, dtype="float32")[-1] == total
    assert abs(work.values).min() / total > REDUCTION.tolerance
