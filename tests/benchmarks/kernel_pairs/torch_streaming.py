"""PyTorch's elementwise operators, norms, scans and optimizers, which pass over their data once."""

import torch
from labels import kernel, pair
from launching import DEVICE, random
from torch.nn import functional


def in_flat_buffer(tensor, offset):
    """A copy that starts `offset` elements into its allocation."""
    return functional.pad(tensor.flatten(), (offset, 0))[offset:].view(tensor.shape)


@kernel(
    pair(
        "fusion",
        "rms_norm replaces a norm, a division and a product.",
        before={"fused": False},
        tolerance=2e-2,
    ),
    pair(
        "alignment",
        "The gains start on a 16-byte boundary of the flat parameter buffer.",
        before={"offset": 1},
        tolerance=1e-2,
    ),
    pair(
        "layout",
        "Activations arrive batch first, so that the operator need not copy a transposed view.",
        before={"time_first": True},
    ),
    pair("precision", "Activations are BF16 instead of FP32.", before={"dtype": "float32"}, tolerance=2e-2),
)
def normalize_tokens(fused=True, offset=0, time_first=False, dtype="bfloat16"):
    dtype, width = getattr(torch, dtype), 4096
    tokens, gains = random(6, 1024, width, dtype=dtype), in_flat_buffer(random(width, dtype=dtype), offset)
    if time_first:
        tokens = tokens.transpose(0, 1).contiguous().transpose(0, 1)
    scaled_gains = gains * width**0.5

    def step():
        if fused:
            return functional.rms_norm(tokens, (width,), gains, eps=1e-6)
        return (tokens / torch.linalg.vector_norm(tokens, dim=-1, keepdim=True)).mul_(scaled_gains)

    return step


@kernel(
    pair("grid_size", "One fused update takes both layers, not one each.", before={"together": False}),
    pair("alignment", "The layers start on 16-byte boundaries of their flat buffers.", before={"offset": 1}),
    pair("precision", "Weights and moments are kept in BF16.", before={"dtype": "float32"}, tolerance=1e-2),
)
def adamw_update(together=True, offset=0, dtype="bfloat16"):
    """With settled moments and the rate of 0 that starts a warm-up, each update leaves the same state."""
    weights, gradients = (random(2, 2048, 2048, dtype=getattr(torch, dtype)) for _ in range(2))
    state = [in_flat_buffer(each, offset) for each in (weights, gradients, gradients, gradients.square())]
    counts = [torch.ones((), device=DEVICE) for _ in range(2)]
    rates = {"lr": 0.0, "beta1": 0.9, "beta2": 0.999, "weight_decay": 0.01, "eps": 1e-8}

    def step():
        for layers in [slice(2)] if together else [slice(1), slice(1, 2)]:
            tensors = (list(each[layers]) for each in state)
            torch._fused_adamw_(*tensors, [], counts[layers], **rates, amsgrad=False, maximize=False)
        return state[2]

    return step


@kernel(
    pair(
        "cheaper_math", "A square root stands in for a gamma of 2.2.", before={"exact": True}, tolerance=0.1
    ),
    pair(
        "vectorization",
        "The frames are contiguous, instead of a crop of wider rows that is read one value at a time.",
        before={"margin": 64},
    ),
)
def encode_gamma(exact=False, margin=0):
    light = random(12, 1080, 1920).sigmoid_().half()
    frames = functional.pad(light, (0, margin))[..., :1920]
    return lambda: frames.pow(1 / 2.2) if exact else frames.sqrt()


@kernel(
    pair(
        "cheaper_math",
        "Ranges are never negative, so a truncating division replaces floor division and its fmod.",
        before={"rounding": "floor"},
    ),
)
def lidar_range_bins(rounding="trunc"):
    metres = random(256, 64, 2048).abs_().mul_(20).half()
    return lambda: torch.div(metres, 0.25, rounding_mode=rounding)


@kernel(
    pair("fusion", "addcdiv replaces a division and an addition.", before={"form": "separate"}),
    pair("", "Stored reciprocals of the density replace the division.", after={"form": "reciprocal"}),
    pair("coalescing", "The forces are stored by rows, like the other fields.", before={"by_column": True}),
    pair("precision", "The fields are FP32 instead of FP64.", before={"dtype": "float64"}),
)
def accelerate_fluid(form="fused", by_column=False, dtype="float32"):
    velocity, force, density = (random(2560, 3072, dtype=getattr(torch, dtype)) for _ in range(3))
    density.abs_().add_(1)
    force = force.T.contiguous().T if by_column else force
    volume, interval = density.reciprocal(), 0.5
    return {
        "separate": lambda: torch.add(velocity, force / density, alpha=interval),
        "fused": lambda: torch.addcdiv(velocity, force, density, value=interval),
        "reciprocal": lambda: torch.addcmul(velocity, force, volume, value=interval),
    }[form]


@kernel(
    pair(
        "grid_size",
        "Paths are stored by rows and scanned by many threads each, instead of by one thread a column.",
        before={"days_first": True},
    ),
)
def accumulate_returns(days_first=False):
    returns = random(24576, 256)
    by_day = returns.T.contiguous()
    return lambda: by_day.cumsum(0).T if days_first else returns.cumsum(1)


@kernel(
    pair(
        "vectorization coalescing",
        "The three components lie in planes, so that the norm reduces the outer dimension with wide loads.",
        before={"planar": False},
    ),
)
def wind_speed(planar=True):
    winds = random(6_000_000, 3)
    planes = winds.T.contiguous()
    return lambda: (
        torch.linalg.vector_norm(planes, dim=0) if planar else torch.linalg.vector_norm(winds, dim=1)
    )
