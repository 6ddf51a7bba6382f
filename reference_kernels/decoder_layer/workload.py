"""A problem's input, and the weights as our kernels read them. Like a server, it lays them out once."""

from functools import cache
from math import prod

from gpuprof.suite import Array, Gpu, Workload
from reference_kernels.attention.workload import HEAD_SIZE
from reference_kernels.decoder_layer.model import Model


def prepare(
    gpu: Gpu, heads: int, hidden: int, tokens: int = 1, sequences: int = 1, cached: int = 0
) -> Workload:
    """Either a prompt of so many `tokens`, or one token for each of `sequences`, after those `cached`."""
    model = Model(gpu.xp, heads, hidden, sequences, tokens, cached + tokens)
    x = model.input().astype("bfloat16")
    weights = {name: _laid_out(model, name) for name in model.weight_shapes}
    parameters = sum(matrix.size for matrix in weights.values())
    pairs = sequences * (tokens * cached + tokens * (tokens + 1) // 2)
    return Workload(
        output=gpu.empty(x.shape, "bfloat16"),
        expected=model.output,
        expected_from_fp8=cache(lambda: model.output(fp8_cache=True)),
        flops=2 * model.rows * parameters + 4 * heads * pairs * HEAD_SIZE,
        bytes=2 * (parameters + prod(model.cache_shape) + 2 * x.size),
        model=model,
        is_prompt=not cached,
        x=x,
        weights=weights,
        turns=model.turns(),
    )


def shuffled(weights: Array) -> Array:
    """Orders each 32 rows so that a lane's four pairs of sums are 8 neighbouring columns of the result."""
    by_lane = weights.reshape(-1, 4, 4, 2, weights.shape[1])
    return by_lane.transpose(0, 2, 1, 3, 4).reshape(weights.shape)


def _laid_out(model: Model, name: str) -> Array:
    weights = model.weights(name)
    if name in ("qkv", "gate_up"):
        weights *= model.gains(name)
    if name == "gate_up":  # so that a gate's value and its partner meet in one lane
        weights = weights.reshape(2, model.hidden, -1).transpose(1, 0, 2).reshape(weights.shape)
    return shuffled(weights).astype("bfloat16", order="C")
