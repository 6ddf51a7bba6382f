"""The same layer in PyTorch, as a fast inference script has it, under torch.compile."""

from typing import Any

from gpuprof.suite import Array, Gpu, Step, Workload
from reference_kernels import torch_arrays
from reference_kernels.attention.workload import HEAD_SIZE
from reference_kernels.decoder_layer.layer import stored_cache
from reference_kernels.decoder_layer.model import EPSILON, Model

Tensor = Any


def bind(gpu: Gpu, work: Workload) -> Step:
    torch = torch_arrays.require_torch()
    arguments = [torch_arrays.to_torch(array) for array in arrays(gpu, work)]
    for tensor in arguments:  # or the graph would start by copying each, and could not write to the cache
        torch._dynamo.mark_static_address(tensor)
    compiled = torch.compile(forward, mode="reduce-overhead", fullgraph=True, dynamic=False)

    def step() -> Array:
        # On the default stream, which the timing's events enclose.
        return torch_arrays.from_torch(gpu, compiled(*arguments))

    for _ in range(3):  # it compiles, records its graph, and from then on replays it
        step()
    return step


def arrays(gpu: Gpu, work: Workload) -> list[Array]:
    """The arguments of `forward`."""
    model: Model = work.model
    keys, values = (half.copy() for half in gpu.xp.split(stored_cache(gpu, model, "bfloat16"), 2, axis=1))
    x = work.x.reshape(model.sequences, model.tokens, -1)
    places = gpu.xp.arange(model.positions - model.tokens, model.positions)
    parameters = [*map(model.gains, ("qkv", "gate_up")), *map(model.weights, model.weight_shapes)]
    return [x, work.turns, places, keys, values, *(array.astype("bfloat16") for array in parameters)]


def forward(
    x: Tensor, turns: Tensor, places: Tensor, keys: Tensor, values: Tensor, *parameters: Tensor
) -> Tensor:
    import torch
    from torch.nn import functional

    first_gains, second_gains, qkv, output, gate_up, down = parameters
    (cos, sin), (_, tokens, width), key_heads = turns.unbind(2), x.shape, keys.shape[1]

    def turned(heads: Tensor) -> Tensor:
        a, b = heads.float().unflatten(3, (-1, 2)).unbind(4)
        return torch.stack([a * cos - b * sin, a * sin + b * cos], dim=4).flatten(3).to(x.dtype)

    heads = functional.linear(functional.rms_norm(x, [width], first_gains, EPSILON), qkv)
    q, k, v = (
        heads.unflatten(2, (-1, HEAD_SIZE))
        .transpose(1, 2)
        .split([width // HEAD_SIZE, key_heads, key_heads], 1)
    )
    q, k = turned(q), turned(k)
    keys[:, :, places], values[:, :, places] = k, v
    # PyTorch chooses the back end: on Hopper cuDNN's, which reads the cache at DRAM's rate.
    # The cache is full, so a decode step needs no mask.
    attended = functional.scaled_dot_product_attention(q, keys, values, is_causal=tokens > 1, enable_gqa=True)
    x = x + functional.linear(attended.transpose(1, 2).flatten(2), output)
    gate, up = functional.linear(functional.rms_norm(x, [width], second_gains, EPSILON), gate_up).chunk(
        2, dim=2
    )
    return x + functional.linear(functional.silu(gate) * up, down)
