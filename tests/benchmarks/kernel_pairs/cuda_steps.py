"""What the CUDA kernels share."""

import torch
from launching import DEVICE

DTYPES = {
    "half": torch.float16,
    "float": torch.float32,
    "double": torch.float64,
    "char": torch.int8,
    "short": torch.int16,
    "int": torch.int32,
    "long": torch.int64,
}


def integers(below, *shape, dtype=torch.int32):
    return torch.randint(below, shape, device=DEVICE, dtype=dtype)


def uniform(*shape):
    return torch.rand(shape, device=DEVICE)


def counting(count):
    return torch.arange(count, device=DEVICE, dtype=torch.int32)


def starts_of(lengths):
    """Where each run starts, and where the last ends."""
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)]).int()


def step_of(out, *launches):
    def step():
        for launch in launches:
            launch()
        return out

    return step
