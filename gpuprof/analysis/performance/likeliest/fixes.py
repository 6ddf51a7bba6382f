"""The fixes that recorded kernels like this one gained from: to rank advice, and to guess without it."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gpuprof.analysis.evidence import Evidence
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known
from gpuprof.analysis.performance.likeliest.guess import deciding_metrics, signs_in
from gpuprof.analysis.performance.likeliest.model import KERNELS_FILE, fitted
from gpuprof.analysis.performance.likeliest.sign import Seen, unsquashed
from gpuprof.analysis.performance.likeliest.traits import TRAITS
from gpuprof.analysis.performance.mechanisms.load_balance import is_long
from gpuprof.analysis.performance.missing import is_partial
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT
from gpuprof.causes import Cause

GAIN = "gain"  # the sign of an example that says how much its fix sped it up
_WORTH_TRYING = 0.2  # from this chance on, it is the fix that was made about as often as counted advice is

_CHANGES = {
    Cause.COALESCING: "If a warp's accesses are scattered, give neighbouring threads neighbouring addresses.",
    Cause.VECTORIZATION: "If loads and stores are narrow, move 16 bytes a thread from aligned addresses.",
    Cause.ALIGNMENT: "If rows begin at odd addresses, pad them to multiples of 32 bytes.",
    Cause.SHARED_MEMORY_TILING: "If a block's threads load the same data, keep a tile in shared memory.",
    Cause.REGISTER_TILING: "If neighbouring outputs share operands, give each thread several outputs.",
    Cause.BANK_CONFLICTS: "If shared memory is read across its rows, pad them or swizzle the columns.",
    Cause.CACHE_LOCALITY: "If data is read more than once, run the blocks that share it together.",
    Cause.CONSTANT_MEMORY: "If threads read different entries of a __constant__ table, use shared memory.",
    Cause.REGISTER_SPILLS: "If the compiler reports spills or a stack frame, keep fewer values live, and "
    "index per-thread arrays only with constants.",
    Cause.ATOMICS: "If it uses atomics, combine values within the warp or the block first.",
    Cause.ASYNC_PIPELINING: "If a loop loads tiles, fetch the next while computing on this one.",
    Cause.INSTRUCTION_PARALLELISM: "Unroll its loop, and start several loads or chains before using any.",
    Cause.OCCUPANCY: "Make room for more warps: fewer registers, less shared memory, or larger blocks.",
    Cause.GRID_SIZE: "Size the grid to fill every SM, with blocks that each have enough to do.",
    Cause.LOAD_BALANCE: "If some blocks run far longer than others, split their work or start them first.",
    Cause.DIVERGENCE: "If a warp's threads take different paths, sort or regroup the work.",
    Cause.SYNCHRONIZATION: "If it has many barriers, exchange values within a warp by shuffles.",
    Cause.TENSOR_CORES: "If it multiplies matrices without tensor cores, use them.",
    Cause.PRECISION: "If the accuracy allows, use narrower numbers: FP32 for FP64, or 16 bits in memory.",
    Cause.CHEAPER_MATH: "If it has precise functions or divisions and the accuracy allows, use intrinsics.",
}
# What the counters that are there can show to be in order.
_RULED_OUT_BY: dict[Cause, Callable[[Facts], bool]] = {
    Cause.COALESCING: lambda k: k.sector_excess < CLEAR,
    Cause.BANK_CONFLICTS: lambda k: k.shared_bytes_per_block == 0 or k.wavefront_excess < SLIGHT,
    Cause.DIVERGENCE: lambda k: k.lanes > k.warp_threads / CLEAR,
    Cause.OCCUPANCY: lambda k: k.room == 1,
    Cause.TENSOR_CORES: lambda k: k.busy("tensor") > 0,
    Cause.REGISTER_SPILLS: lambda k: k.total("local_load_requests") == 0,
}
# The others leave DRAM the same bytes to move.
_SAVING_BYTES = (
    *(Cause.COALESCING, Cause.SHARED_MEMORY_TILING, Cause.REGISTER_TILING),
    *(Cause.CACHE_LOCALITY, Cause.REGISTER_SPILLS, Cause.PRECISION),
)
_A_GUESS = "These counters cannot show it, but recorded kernels like this one gained from it."


class LikelyFix(NamedTuple):
    cause: Cause
    speedup: float  # that it brought those kernels
    evidence: Evidence
    change: str
    chance: float


def traits_of(kernel: Facts) -> Seen:
    return signs_in(Change(kernel, kernel), TRAITS)


def chances_of_fixes(kernel: Facts) -> dict[Cause, float]:
    """About how often each is the fix that sped such a kernel up. Empty where too little is known."""
    seen = traits_of(kernel)
    if not is_partial(kernel):  # what is 0 / 0 in one kernel needs no fit of its own
        seen = {name: seen.get(name, fitted(KERNELS_FILE).typical[name]) for name in TRAITS}
    is_enough = seen.keys() >= {"sm load", "memory load", "had threads"}
    return fitted(KERNELS_FILE).scores(seen) if is_enough else {}


def likeliest_fixes(kernel: Facts, chances: Mapping[Cause, float]) -> Iterator[LikelyFix]:
    """For a kernel with too few counters to show its waste."""
    # A library's kernel is tuned already, and a short one shows little but its start and its end.
    if kernel.has_a_library_kernel or not is_long(kernel):
        return
    for cause, chance in chances.items():
        if (
            chance < _WORTH_TRYING
            or cause not in _CHANGES
            or _RULED_OUT_BY.get(cause, lambda _: False)(kernel)
        ):
            continue
        if metrics := deciding_metrics([cause], Change(kernel, kernel)):
            speedup = unsquashed(fitted(KERNELS_FILE).usual(GAIN, traits_of(kernel), cause))
            if cause not in _SAVING_BYTES:
                speedup = 1 / max(1 / speedup, first_known(kernel.busy("dram"), 0))
            evidence = Evidence("{} `--metrics {}` would decide.", _A_GUESS, ",".join(metrics))
            yield LikelyFix(cause, speedup, evidence, _CHANGES[cause], chance)
