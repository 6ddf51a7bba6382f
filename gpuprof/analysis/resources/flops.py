"""The arithmetic that a kernel did, in each precision, by its counters."""

from collections.abc import Mapping
from dataclasses import dataclass

from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.devices import WARP_SIZE, architecture_of
from gpuprof.metrics.work import SCALAR_OPCODES, TENSOR_PATHS

# Volta's. Later GPUs' tensor instructions do at least this much, and how much more is not counted.
_LEAST_FLOPS_PER_TENSOR_INSTRUCTION = 512
_TENSOR_PIPE_AT_WORK = 10  # percent of its peak; half-precision moves alone stay below it
# Compilers load constants with HFMA2. That makes up less than this share of a kernel's instructions...
_STRAY_HFMA_SHARE = 0.05
# ...or, where a file does not count instructions, no more than this many for each thread.
_STRAY_HFMAS_PER_THREAD = 8


@dataclass(frozen=True)
class Flops:
    """Of the mean launch. INT8 operations count as FLOPs here."""

    by_precision: Mapping[str, float]  # only the precisions in use; empty for a kernel with no arithmetic

    @property
    def precision(self) -> str | None:
        """The main precision: the one with the most FLOPs."""
        return max(self.by_precision, key=self.by_precision.__getitem__, default=None)

    @property
    def main(self) -> float:
        return max(self.by_precision.values(), default=0.0)


def flops_of(kernel: MeasuredKernel) -> Flops | None:
    """None where the counters cannot tell. Declared work is never read here."""
    scalar, tensor = _scalar_flops(kernel), _tensor_flops(kernel)
    found = {precision: flops for precision, flops in (scalar | tensor).items() if flops}
    # None at all is known only where both of the usual places for arithmetic were watched.
    if has_uncounted_tensor_work(kernel) or not (found or ("fp32" in scalar and counts_tensor_work(kernel))):
        return None
    return Flops(found)


def counts_scalar_work(kernel: MeasuredKernel) -> bool:
    return bool(_scalar_flops(kernel))


def counts_tensor_work(kernel: MeasuredKernel) -> bool:
    """Whether work on tensor cores would show in these counters."""
    if kernel["tensor_pipe_instructions"] is not None or kernel["tensor_busy"] is not None:
        return True
    return any(_tensor_flops(kernel).values()) or _counts_every_format(kernel)


def _counts_every_format(kernel: MeasuredKernel) -> bool:
    formats = TENSOR_PATHS.keys() & architecture_of(kernel.device.cc).flops_per_cycle.keys()
    return _tensor_flops(kernel).keys() >= (formats or {"tensor_fp16", "tensor_bf16"})


def has_uncounted_tensor_work(kernel: MeasuredKernel) -> bool:
    """Whether tensor cores did the main work, though no counter says how much it was."""
    if any(_tensor_flops(kernel).values()):
        return False
    instructions = kernel["tensor_pipe_instructions"]
    at_work = max(kernel["tensor_busy"] or 0, kernel["tc_busy"] or 0) >= _TENSOR_PIPE_AT_WORK
    if _counts_every_format(kernel) and not at_work:
        return False
    if not instructions or (at_work and not thread_instructions(kernel, "hfma")):
        return at_work  # tcgen05's instructions are on another pipe, and one of wgmma's does far more
    # HFMA2 can run on the tensor pipe too, and is then counted among its instructions.
    matrix_instructions = instructions - (thread_instructions(kernel, "hfma") or 0) / WARP_SIZE
    scalar = max(sum(_scalar_flops(kernel).values()), 4 * (thread_instructions(kernel, "hfma") or 0))
    return matrix_instructions * _LEAST_FLOPS_PER_TENSOR_INSTRUCTION > scalar


def thread_instructions(kernel: MeasuredKernel, opcode: str) -> float | None:
    """How often threads ran one of SCALAR_OPCODES. `--set full` gives only the rate per cycle."""
    if (count := kernel[opcode]) is not None:
        return count
    rate, cycles = kernel[f"{opcode}_per_cycle"], _cycles(kernel)
    return None if rate is None or cycles is None else rate * cycles


def _cycles(kernel: MeasuredKernel) -> float | None:
    cycles, clock = kernel["elapsed_cycles"], kernel["sm_clock"]
    return clock * kernel.duration_ns / 1e9 if not cycles and clock and kernel.duration_ns else cycles


def _scalar_flops(kernel: MeasuredKernel) -> dict[str, float]:
    counts = {
        opcode: count
        for opcodes in SCALAR_OPCODES.values()
        for opcode in opcodes
        if (count := thread_instructions(kernel, opcode)) is not None
    }
    counts |= dict.fromkeys(_not_arithmetic(kernel, counts), 0.0)
    return {
        precision: sum(flops * counts.get(opcode, 0) for opcode, flops in opcodes.items())
        for precision, opcodes in SCALAR_OPCODES.items()
        if counts.keys() & opcodes.keys()
    }


def _not_arithmetic(kernel: MeasuredKernel, counts: Mapping[str, float]) -> list[str]:
    """The half-precision opcodes that this kernel uses only to move data."""
    wider = sum(count for opcode, count in counts.items() if opcode not in SCALAR_OPCODES["fp16"])
    if instructions := kernel["instructions"]:
        strays = _STRAY_HFMA_SHARE * WARP_SIZE * instructions
    else:
        strays = _STRAY_HFMAS_PER_THREAD * (kernel["block_size"] or 0) * (kernel["grid_size"] or 0)
    # HADD2 also converts a half to a float, which a wider instruction can need for three operands.
    most = {"hadd": 3 * wider, "hfma": max(wider / 2, strays)}
    return [opcode for opcode, limit in most.items() if 0 < counts.get(opcode, 0) <= limit]


def _tensor_flops(kernel: MeasuredKernel) -> dict[str, float]:
    found = {
        precision: sum(counts)
        for precision, paths in TENSOR_PATHS.items()
        if (counts := [count for path in paths if (count := tensor_operations(kernel, path)) is not None])
    }
    instructions = kernel["tensor_pipe_instructions"]
    each = architecture_of(kernel.device.cc).flops_per_tensor_instruction
    if not found and instructions is not None and each:
        return {"tensor_fp16": instructions * each}
    return found


def tensor_operations(kernel: MeasuredKernel, path: str) -> float | None:
    """Operations on one of TENSOR_PATHS, dense and sparse."""
    key = f"tensor_ops_{path}"
    total, dense = kernel[key], kernel[f"{key}_dense"]
    return total if total is not None or dense is None else dense + (kernel[f"{key}_sparse"] or 0)
