"""Arrays shared with PyTorch, for the baselines that need it.

BF16 passes as 16-bit integers, which every version of both libraries can exchange.
"""

from typing import Any

from gpuprof.suite import Array, Gpu, Unsupported


def require_torch() -> Any:
    try:
        import torch.nn.attention
    except ImportError:
        raise Unsupported("needs PyTorch 2.3 or later, which is not installed") from None
    if not torch.cuda.is_available():
        raise Unsupported("the installed PyTorch cannot use this GPU")
    return torch


def to_torch(array: Array) -> Any:
    import torch

    if array.dtype.name != "bfloat16":
        return torch.from_dlpack(array)
    return torch.from_dlpack(array.view("int16")).view(torch.bfloat16)


def from_torch(gpu: Gpu, bf16_tensor: Any) -> Array:
    import torch

    return gpu.xp.from_dlpack(bf16_tensor.view(torch.int16)).view("bfloat16")
