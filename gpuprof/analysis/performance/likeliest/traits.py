"""What one kernel is like, as far as that bears on the fix that it needs."""

from gpuprof.analysis.performance.account import has_stalls
from gpuprof.analysis.performance.facts import NAN, Facts, ratio
from gpuprof.analysis.performance.likeliest.sign import Sign, size, slower
from gpuprof.analysis.performance.likeliest.signs import STATES
from gpuprof.analysis.performance.quantities import Formula
from gpuprof.analysis.resources.traffic import LINE_BYTES
from gpuprof.devices import WARP_SIZE

_STALLS = (
    *("long_scoreboard", "short_scoreboard", "barrier", "wait"),
    *("mio_throttle", "lg_throttle", "math_pipe_throttle", "not_selected"),
)


def _per(count: Formula, other: Formula, usual: float, spread: float) -> Sign:
    return size(lambda k: max(ratio(count(k), other(k)), 0), usual, spread)


def _per_instruction(count: Formula, usual: float, spread: float) -> Sign:
    return _per(count, lambda k: k.instructions, usual, spread)


def _stall(state: str) -> Sign:
    """Remarks name other stalls for each kernel, and each set of traits takes a fit of its own."""
    return slower(lambda k: k.stall_share(state) if has_stalls(k) else NAN)


def _l2_size(kernel: Facts) -> float:
    return kernel.main.device.l2_bytes or 0


TRAITS: dict[str, Sign] = {
    **STATES,
    **{f"share of {state}": _stall(state) for state in _STALLS},
    "bytes a request": size(lambda k: k.bytes_per_request, LINE_BYTES, 4),
    "excess sectors": size(lambda k: k.sector_excess, 1, 1.3),
    "loads a thread": size(lambda k: k.loads_per_thread, 8, 16),
    "flops a load": size(lambda k: k.flops_per_load, 2, 8),
    "reuse": size(lambda k: k.reuse, 2, 8),
    "reuse in l2": _per(lambda k: k.l2_read_bytes, lambda k: k.dram_read_bytes, 1.5, 3),
    "overflow of l2": _per(lambda k: k.dram_read_bytes / k.launches, _l2_size, 2, 4),
    "stores": _per(lambda k: k.stored_bytes, lambda k: k.loaded_bytes, 0.3, 10),
    "atomics": _per(lambda k: k.atomic_requests, lambda k: k.global_requests, 0.02, 10),
    "shared loads": _per(lambda k: k.shared_loads, lambda k: k.load_requests, 1, 10),
    "branches a load": _per(lambda k: k.total("branches"), lambda k: k.load_requests, 0.5, 5),
    "instructions a thread": _per(lambda k: k.instructions * WARP_SIZE, lambda k: k.threads, 300, 30),
    "accesses": _per_instruction(lambda k: k.memory_instructions, 0.1, 4),
    "spills": _per_instruction(lambda k: k.local_requests, 0.005, 10),
    "shared atomics": _per_instruction(lambda k: k.total("shared_atomics"), 0.002, 10),
    "special functions": _per_instruction(lambda k: k.special_functions, 0.02, 5),
    "flops": _per_instruction(lambda k: k.flops, 10, 5),
    "fp64 flops": _per_instruction(lambda k: k.flops_in("fp64"), 0.6, 10),
    "halves": _per_instruction(lambda k: k.operations("hadd"), 0.3, 10),
    "tensor flops": slower(lambda k: k.tensor_share),
    "asynchronous loads": slower(lambda k: k.async_share),
    "barrier unit load": slower(lambda k: k.busy("barrier_unit")),
    "special load": slower(lambda k: k.busy("special")),
    "l1 hits": slower(lambda k: k.mean("l1_hit_rate") / 100),
    "l2 hits": slower(lambda k: k.mean("l2_hit_rate") / 100),
    "library": slower(lambda k: k.has_a_library_kernel),
}
