"""Tensors and CUDA launches for the kernels. Without a GPU, a launch only compiles."""

from pathlib import Path

import numpy as np
import torch

from gpuprof.capture.compiler import compile_kernel
from gpuprof.suite import Kernel

HAS_GPU = Path("/dev/nvidiactl").exists()  # asking CUDA would start it, and then no process could fork
DEVICE = "cuda" if HAS_GPU else "cpu"


def random(*shape, dtype=torch.float32):
    return torch.randn(shape, device=DEVICE).to(dtype)


def empty(*shape, dtype=torch.float32):
    """Filled with NaN where the type has it, so that an element that is never written shows."""
    return torch.full(shape, torch.nan if dtype.is_floating_point else -1, dtype=dtype, device=DEVICE)


def cuda(file, entry, grid, block, *arguments, shared_bytes=0, constants=None, options=(), **defines):
    """The function that launches an `extern "C"` kernel of a file in cuda/.

    A tensor passes as its pointer, and Python's int and float as 32 bits. `constants` maps the names of
    `__constant__` arrays to tensors.
    """
    source = Kernel(Path(__file__).with_name("cuda") / file, entry, defines=defines, options=options)
    cubin = compile_kernel(source, "9.0")
    if not HAS_GPU:
        return lambda: None

    import cupy

    module = cupy.RawModule(path=str(cubin))
    function = module.get_function(entry)
    if shared_bytes:
        function.max_dynamic_shared_size_bytes = shared_bytes
    for name, values in (constants or {}).items():
        cupy.cuda.runtime.memcpy(module.get_global(name).ptr, values.data_ptr(), values.nbytes, 4)
    grid, block = (size if isinstance(size, tuple) else (size,) for size in (grid, block))
    return lambda: function(grid, block, tuple(map(_passed, arguments)), shared_mem=shared_bytes)


def _passed(argument):
    if isinstance(argument, torch.Tensor):
        return np.uint64(argument.data_ptr())
    return {int: np.int32, float: np.float32}.get(type(argument), lambda same: same)(argument)
