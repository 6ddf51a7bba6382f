"""The facts that evidence quotes, each with its name and its unit."""

from collections.abc import Callable
from dataclasses import dataclass

from gpuprof.analysis.evidence import Amount, Unit
from gpuprof.analysis.performance.facts import Facts, ratio

Formula = Callable[[Facts], float]


@dataclass(frozen=True)
class Quantity:
    label: str
    unit: Unit
    formula: Formula
    percent: Formula | None = None  # of a share that ncu gives, as it gives it

    def __call__(self, kernel: Facts) -> float:
        return self.formula(kernel)

    def of(self, kernel: Facts) -> Amount:
        return Amount(self.label, self(kernel), self.unit)

    def per_launch(self, kernel: Facts) -> Amount:
        return Amount(f"{self.label} a launch", self(kernel) / kernel.launches, self.unit)


def _percentage(label: str, key: str) -> Quantity:
    return Quantity(label, Unit.SHARE, lambda k: k.mean(key) / 100, lambda k: k.mean(key))


LAUNCHES = Quantity("Launches", Unit.WHOLE, lambda k: k.launches)
LAUNCH_TIME = Quantity("Time a launch", Unit.NANOSECONDS, lambda k: k.time_ns / k.launches)
SMS = Quantity("SMs", Unit.WHOLE, lambda k: k.sm_count)
BLOCKS = Quantity("Blocks", Unit.WHOLE, lambda k: k.blocks)
BLOCK_THREADS = Quantity("Threads a block", Unit.WHOLE, lambda k: k.block_threads)
THREADS = Quantity("Threads", Unit.COUNT, lambda k: k.threads)
REGISTERS = Quantity("Registers a thread", Unit.WHOLE, lambda k: k.registers)
SHARED_BYTES = Quantity("Shared memory a block", Unit.BYTES, lambda k: k.shared_bytes_per_block)
ACHIEVED_OCCUPANCY = _percentage("Achieved occupancy", "achieved_occupancy")
SMS_AT_WORK = Quantity("SMs at work", Unit.SHARE, lambda k: k.active_share)

INSTRUCTIONS = Quantity("Instructions", Unit.COUNT, lambda k: k.instructions)
THREAD_INSTRUCTIONS = Quantity("Threads' instructions", Unit.COUNT, lambda k: k.instructions * k.lanes)
LANES = Quantity("Active threads per warp", Unit.COUNT, lambda k: k.lanes)
CYCLES_PER_INSTRUCTION = Quantity(
    "Warp cycles per instruction", Unit.COUNT, lambda k: k.mean("warp_cycles_per_instruction")
)
MEMORY_STALLS = Quantity(
    "Warp time waiting for global memory", Unit.SHARE, lambda k: k.stall_share("long_scoreboard")
)

FLOPS = Quantity("FLOPs", Unit.COUNT, lambda k: k.flops)
TENSOR_FLOPS = Quantity("Tensor FLOPs", Unit.COUNT, lambda k: k.flops_in("tensor"))
FP64_FLOPS = Quantity("FP64 FLOPs", Unit.COUNT, lambda k: k.flops_in("fp64"))
FLOPS_PER_LOAD = Quantity("FLOPs for each load", Unit.COUNT, lambda k: k.flops_per_load)

GLOBAL_REQUESTS = Quantity("Global requests", Unit.COUNT, lambda k: k.global_requests)
GLOBAL_SECTORS = Quantity("Global sectors", Unit.COUNT, lambda k: k.global_sectors)
SECTORS_PER_REQUEST = Quantity(
    "Sectors for each global request", Unit.COUNT, lambda k: ratio(k.global_sectors, k.global_requests)
)
SECTOR_EXCESS = Quantity("Global sectors against the ideal", Unit.TIMES_IDEAL, lambda k: k.sector_excess)
GLOBAL_BYTES = Quantity("Bytes loaded and stored", Unit.BYTES, lambda k: k.global_bytes)
LOADED_BYTES = Quantity("Bytes loaded", Unit.BYTES, lambda k: k.loaded_bytes)
STORED_BYTES = Quantity("Bytes stored", Unit.BYTES, lambda k: k.stored_bytes)
BYTES_PER_REQUEST = Quantity("Bytes in a warp's global access", Unit.WHOLE, lambda k: k.bytes_per_request)
ASYNC_LOADS = Quantity("Asynchronous loads", Unit.SHARE, lambda k: k.async_share)
LOCAL_REQUESTS = Quantity("Local-memory accesses", Unit.COUNT, lambda k: k.local_requests)
ATOMIC_UPDATES = Quantity("Global atomic updates", Unit.COUNT, lambda k: k.atomic_sectors)

SHARED_LOADS = Quantity("Shared loads", Unit.COUNT, lambda k: k.shared_loads)
SHARED_WAVEFRONTS = Quantity("Shared wavefronts", Unit.COUNT, lambda k: k.shared_passes)
WAVEFRONT_EXCESS = Quantity(
    "Shared wavefronts against the ideal", Unit.TIMES_IDEAL, lambda k: k.wavefront_excess
)
# These read high beside other traffic, so they are quoted only where no time can be.
BANK_CONFLICTS = (
    Quantity("Bank conflicts", Unit.COUNT, lambda k: k.total("bank_conflicts")),
    Quantity("Bank conflicts of loads", Unit.COUNT, lambda k: k.total("load_bank_conflicts")),
    Quantity("Bank conflicts of stores", Unit.COUNT, lambda k: k.total("store_bank_conflicts")),
)

DRAM_BYTES = Quantity("DRAM traffic", Unit.BYTES, lambda k: k.dram_bytes)
DRAM_READS = Quantity("DRAM reads", Unit.BYTES, lambda k: k.dram_read_bytes)
L2_BYTES = Quantity("L2 traffic", Unit.BYTES, lambda k: k.l2_bytes)
L1_BYTES = Quantity("L1 traffic", Unit.BYTES, lambda k: k.total("l1_total_bytes"))
L1_HIT_RATE = _percentage("L1 hit rate", "l1_hit_rate")
L2_HIT_RATE = _percentage("L2 hit rate", "l2_hit_rate")
