"""The layer's reference, against a second one that takes a token and a head at a time, in FP64."""

import numpy as np
import pytest

from reference_kernels.decoder_layer import DECODE, DECODER_LAYER, PROMPT
from reference_kernels.decoder_layer.model import Model
from reference_kernels.decoder_layer.workload import shuffled
from tests.reference_kernels.numpy_gpu import NumpyGpu, named, relative_error

SMALL = {"heads": 8, "hidden": 32}


def token_by_token(model):
    qkv, output, gate_up, down = (model.weights(name).astype("float64") for name in model.weight_shapes)
    inputs = model.input().astype("float64").reshape(model.sequences, model.tokens, -1)

    def normed(x, name):
        return x / np.sqrt(np.mean(x**2) + 1e-5) * model.gains(name)

    def turned(head, position):
        return (head.view("complex128") * np.exp(1j * position / 500_000 ** (np.arange(64) / 64))).view(float)

    for tokens, cache in zip(inputs, model.caches(), strict=True):
        keys, values = np.split(cache.astype("float64"), 2)
        for position, x in enumerate(tokens, model.positions - model.tokens):
            q, k, v = np.split((qkv @ normed(x, "qkv")).reshape(-1, 128), [8, 10])
            keys[:, position], values[:, position] = turned(k, position), v
            attended = []
            for head, query in enumerate(turned(q, position)):
                weights = np.exp(keys[head // 4, : position + 1] @ query / np.sqrt(128))
                attended.extend(weights @ values[head // 4, : position + 1] / weights.sum())
            midway = x + output @ attended
            gate, up = np.split(gate_up @ normed(midway, "gate_up"), 2)
            yield midway + down @ (gate / (1 + np.exp(-gate)) * up)


@pytest.mark.parametrize("sizes", [{"tokens": 9}, {"sequences": 3, "cached": 41}], ids=["prompt", "decode"])
def test_the_reference_is_a_llama_layer(sizes):
    work = DECODER_LAYER.prepare(NumpyGpu(), **SMALL, **sizes)
    assert relative_error(work.expected(), np.array(list(token_by_token(work.model)))) < 1e-5


def test_attention_over_a_long_cache_is_too_much_of_the_output_for_a_fault_to_pass(monkeypatch):
    model = Model(np, **SMALL, sequences=1, tokens=1, positions=DECODE.sizes["cached"] + 1)
    right = model.output()
    monkeypatch.setattr(Model, "_attend", lambda *_: np.zeros((1, model.width)))
    assert relative_error(model.output(), right) > 5 * DECODER_LAYER.tolerance


def test_the_fp8_cache_costs_a_decode_step_accuracy_and_a_prompt_none():
    variant = named(DECODER_LAYER.variants, "FP8 cache")
    step, prompt = (
        DECODER_LAYER.prepare(NumpyGpu(), **SMALL, **sizes) for sizes in ({"cached": 300}, {"tokens": 30})
    )
    assert 0.01 < relative_error(variant.expected(step), step.expected()) < 0.05
    assert np.array_equal(variant.expected(prompt), prompt.expected())
    assert step.bytes - variant.bytes(step) == 2 * 2 * 301 * 128  # a byte of each key and value


def test_shuffled_weights_give_each_lane_neighbouring_columns():
    columns = shuffled(np.arange(64)[:, None]).ravel()
    for lane in range(4):
        held = columns.reshape(-1, 4, 2)[:, lane]  # mma.sync's pair of each fragment
        assert held.ravel().tolist() == [first + 8 * lane + i for first in (0, 32) for i in range(8)]


def test_the_layer_has_the_parameters_of_llama_3_8b():
    model = Model(np, PROMPT.sizes["heads"], PROMPT.sizes["hidden"], sequences=1, tokens=1, positions=1)
    in_a_layer = sum(map(np.prod, model.weight_shapes.values())) + 2 * model.width
    assert 32 * in_a_layer + (2 * 128256 + 1) * model.width == 8_030_261_248
