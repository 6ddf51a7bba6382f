"""What the layer's parts share: the switches, and how their kernels are declared and given arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpuprof.suite import Array, Compiled, Kernel

HERE = Path(__file__).parent

# Finds a kernel among those that its variant declared.
Loaded = Callable[[Kernel], Compiled]


@dataclass(frozen=True)
class Switches:
    tensor_cores: bool = False
    async_pipelining: bool = False
    fused_attention: bool = False
    fused_epilogues: bool = False
    Hopper_kernels: bool = False
    FP8_cache: bool = False
    CUDA_graph: bool = False


def layer_kernel(file: str, entry: str, defines: Mapping[str, int | str], needs: str = "8.0") -> Kernel:
    # Flushing denormals makes an exponential one instruction.
    return Kernel(HERE / f"{file}.cu", f"layer_{entry}", defines=defines, options=["--ftz=true"], needs=needs)


def struct(*fields: Array | int | None) -> object:
    """Pointers and counts, to pass by value. It does not keep the arrays alive."""
    words = [field if isinstance(field, int) else 0 if field is None else field.data.ptr for field in fields]
    return np.array([(words,)], [("words", np.uint64, (len(words),))])
