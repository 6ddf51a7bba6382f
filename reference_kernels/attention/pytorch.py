"""PyTorch's attention back ends as baselines, where PyTorch is installed."""

import warnings
from functools import partial

from gpuprof.suite import Array, Gpu, Step, Unsupported, Variant, Workload
from reference_kernels import torch_arrays


def _bind(gpu: Gpu, work: Workload, *, backend: str) -> Step:
    torch = torch_arrays.require_torch()
    from torch.nn.attention import SDPBackend, sdpa_kernel

    q, k, v = (
        torch_arrays.to_torch(array).unflatten(0, (work.batch, -1)) for array in (work.q, work.k, work.v)
    )

    def step() -> Array:
        stream = torch.cuda.ExternalStream(gpu.xp.cuda.get_current_stream().ptr)
        with torch.cuda.stream(stream), sdpa_kernel(getattr(SDPBackend, backend)):
            out = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=bool(work.causal))
            return torch_arrays.from_torch(gpu, out)

    try:
        with warnings.catch_warnings(action="ignore"):  # one for each back end that it did not choose
            step()
    except RuntimeError as error:
        raise Unsupported(f"PyTorch cannot use this back end here: {error}") from None
    return step


def _backend(name: str, backend: str) -> Variant:
    summary = f"PyTorch's scaled_dot_product_attention with its {name} back end"
    return Variant(name, partial(_bind, backend=backend), role="vendor", summary=summary)


BASELINES = [_backend("cuDNN", "CUDNN_ATTENTION"), _backend("FlashAttention", "FLASH_ATTENTION")]
