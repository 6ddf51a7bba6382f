"""What one kernel, or several taken together, did: counters turned into quantities that mean something.

An unknown quantity is NaN here, so that every comparison with it is false and no rule fires on it.
NaN never leaves the performance model: results carry None.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.performance.thresholds import CLEAR, LOOPING_LOADS, MOSTLY, STRONG, WORTH_TILING
from gpuprof.analysis.resources.flops import flops_of, thread_instructions
from gpuprof.analysis.resources.occupancy import Occupancy, occupancy_of
from gpuprof.analysis.resources.traffic import (
    LINE_BYTES,
    SECTOR_BYTES,
    WIDEST_ACCESS_BYTES,
    WORD_BYTES,
    bytes_at,
)
from gpuprof.devices import SCHEDULERS_PER_SM, WARP_SIZE, architecture_of
from gpuprof.libraries.kernels import kind_of

NAN = math.nan
_SATURATED = 0.7
_LOADS_PER_STAGED_STORE = 4  # one wide shared store can hold what this many global loads brought


def ratio(top: float, bottom: float) -> float:
    """A quotient that is infinite where only the bottom is zero, and unknown where both are."""
    return top / bottom if bottom else math.inf if top > 0 else NAN


def first_known(*values: float) -> float:
    return next((value for value in values if not math.isnan(value)), NAN)


def or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _or_nan(value: float | None) -> float:
    return NAN if value is None or not 0 <= value < math.inf else value


class Facts:
    """Counts are totals over every launch; rates are means over time."""

    def __init__(self, kernels: Sequence[MeasuredKernel]) -> None:
        self.kernels = kernels
        self.main = max(kernels, key=lambda kernel: kernel.total_ns or 0)
        self.architecture = architecture_of(self.main.device.cc)
        self.launches = sum(kernel.launches for kernel in kernels)
        self.time_ns = self.summed(lambda kernel: kernel.duration_ns)

    def summed(self, of: Callable[[MeasuredKernel], float | None]) -> float:
        if len(self.kernels) == 1:
            return _or_nan(of(self.main)) * self.launches
        return sum(_or_nan(of(kernel)) * kernel.launches for kernel in self.kernels)

    def total(self, key: str) -> float:
        return self.summed(lambda kernel: kernel[key])

    def optional(self, key: str) -> float:
        """The total of something that older GPUs cannot do, and so have no counter for."""
        return first_known(self.total(key), 0)

    def mean(self, key: str) -> float:
        if len(self.kernels) == 1:
            return _or_nan(self.main[key])
        weighted = self.summed(lambda kernel: _or_nan(kernel[key]) * _or_nan(kernel.duration_ns))
        return ratio(weighted, self.time_ns)

    def busy(self, unit: str) -> float:
        """A unit's load as a fraction of its peak."""
        return self.mean(f"{unit}_busy") / 100

    @cached_property
    def has_remarks(self) -> bool:
        """Whether ncu's rules ran on the full set. They remark on every excess sector."""
        return self.total("excess_global_sectors") >= 0

    @cached_property
    def has_a_library_kernel(self) -> bool:
        return any(kind_of(kernel.name).library for kernel in self.kernels)

    # The launch

    @cached_property
    def occupancy(self) -> Occupancy | None:
        return occupancy_of(self.main)

    @cached_property
    def room(self) -> float:
        """The occupancy that an SM has room for."""
        return self.occupancy.theoretical if self.occupancy else NAN

    @cached_property
    def waves(self) -> float:
        return (self.occupancy and self.occupancy.waves) or NAN

    @cached_property
    def supply(self) -> float:
        """The occupancy that the grid has the blocks for, over the whole GPU."""
        return self.room * self.waves * (self.occupancy.cluster_fill if self.occupancy else NAN)

    @cached_property
    def sm_count(self) -> float:
        return _or_nan(self.main["sm_count"] or self.main.device.sm_count)

    @cached_property
    def blocks(self) -> float:
        return _or_nan(self.main["grid_size"])

    @cached_property
    def blocks_started(self) -> float:
        return self.total("grid_size")

    @cached_property
    def block_start_load(self) -> float:
        """The rate at which blocks started, as a share of the highest."""
        return ratio(
            self.blocks_started, self.architecture.block_starts_per_cycle * self.total("elapsed_cycles")
        )

    @cached_property
    def block_threads(self) -> float:
        return _or_nan(self.main["block_size"])

    @cached_property
    def warp_threads(self) -> float:
        """A warp has fewer than all its threads only in a smaller block."""
        return self.block_threads if 0 < self.block_threads < WARP_SIZE else WARP_SIZE

    @cached_property
    def registers(self) -> float:
        return _or_nan(self.main["registers"])

    @cached_property
    def threads(self) -> float:
        return self.summed(lambda kernel: _or_nan(kernel["grid_size"]) * _or_nan(kernel["block_size"]))

    @cached_property
    def shared_bytes_per_block(self) -> float:
        return _or_nan(self.main["static_shared_bytes"]) + _or_nan(self.main["dynamic_shared_bytes"])

    @cached_property
    def active_share(self) -> float:
        """The share of its time in which the average SM had any warp."""
        share = ratio(self.total("active_cycles"), self.total("elapsed_cycles"))
        return min(share, 1) if share > 0 else NAN

    @cached_property
    def sm_cycles(self) -> float:
        """Cycles with warps, over all SMs."""
        return self.total("active_cycles") * self.sm_count

    def replays(self, unit: str) -> float:
        """How many times busier L1 or L2 is than the SMs that ask it, if it is what limits them."""
        load = self.busy(unit) * (first_known(self.active_share, 1) if unit == "l1" else 1)
        return (
            ratio(load, self.busy("sm")) if self.busy(unit) > max(_SATURATED, 2 * self.busy("dram")) else NAN
        )

    # Instructions

    @cached_property
    def instructions(self) -> float:
        return first_known(self.total("instructions"), self.pipe_cycles("issue"))

    @cached_property
    def lanes(self) -> float:
        return first_known(self._per_instruction("active_lanes"), self.converged_lanes)

    @cached_property
    def converged_lanes(self) -> float:
        return self._per_instruction("converged_lanes")

    def _per_instruction(self, key: str) -> float:
        return first_known(ratio(self._over_instructions(key), self.instructions), self.mean(key))

    def _over_instructions(self, key: str) -> float:
        """The total of a metric that ncu gives for the mean instruction."""
        if len(self.kernels) == 1:
            return self.mean(key) * self.instructions
        return sum(Facts([kernel])._over_instructions(key) for kernel in self.kernels)

    def pipe_cycles(self, unit: str) -> float:
        """Cycles for which one of an SM's units was busy, over all schedulers."""
        return self.busy(unit) * self.sm_cycles * SCHEDULERS_PER_SM

    def stall_cycles(self, state: str) -> float:
        """Warp cycles spent in one of ncu's warp states."""
        return self._over_instructions(f"stall_{state}")

    def stall_share(self, state: str) -> float:
        share = ratio(self.mean(f"stall_{state}"), self.mean("warp_cycles_per_instruction"))
        return min(share, 1) if share < math.inf else NAN  # the two come from different replays

    @cached_property
    def barrier_share(self) -> float:
        """The share of warp cycles spent waiting for other threads."""
        others = (first_known(self.stall_share(state), 0) for state in ("membar", "sleeping"))
        return self.stall_share("barrier") + sum(others)

    @cached_property
    def special_functions(self) -> float:
        """Instructions on the special function pipe."""
        return self.pipe_cycles("special") / (WARP_SIZE / self.architecture.special_lanes)

    @cached_property
    def memory_instructions(self) -> float:
        shared = self.shared_loads + self.total("shared_stores")
        return self.global_requests + self.local_requests + shared

    # Arithmetic

    @cached_property
    def flops_by_precision(self) -> dict[str, float] | None:
        totals: dict[str, float] = {}
        for kernel in self.kernels:
            if (flops := flops_of(kernel)) is None:
                return None
            for precision, count in flops.by_precision.items():
                totals[precision] = totals.get(precision, 0) + count * kernel.launches
        return totals

    def flops_in(self, prefix: str) -> float:
        """FLOPs in the precisions whose names start so: "fp64", "tensor"."""
        found = self.flops_by_precision
        return NAN if found is None else sum(n for name, n in found.items() if name.startswith(prefix))

    @cached_property
    def flops(self) -> float:
        return self.flops_in("")

    @cached_property
    def precision(self) -> str | None:
        found = self.flops_by_precision or {}
        return max(found, key=found.__getitem__, default=None)

    @cached_property
    def tensor_share(self) -> float:
        """The share of the FLOPs that tensor cores did."""
        return self.flops_in("tensor") / self.flops if self.flops else 0

    @cached_property
    def works_mostly_on_tensor_cores(self) -> bool:
        return self.tensor_share > MOSTLY

    @cached_property
    def flops_per_load(self) -> float:
        return ratio(self.flops / WARP_SIZE, self.load_requests + self.shared_loads)

    def operations(self, *opcodes: str) -> float:
        """How often threads ran these floating-point instructions. Older exports count only some."""
        counts = [self.summed(partial(thread_instructions, opcode=opcode)) for opcode in opcodes]
        known = [count for count in counts if not math.isnan(count)]
        return sum(known) if known else NAN

    # Global and local memory

    @cached_property
    def load_requests(self) -> float:
        return self.total("global_load_requests")

    @cached_property
    def global_requests(self) -> float:
        return self.load_requests + self.total("global_store_requests")

    @cached_property
    def global_sectors(self) -> float:
        return self.total("global_load_sectors") + self.total("global_store_sectors")

    @cached_property
    def sector_excess(self) -> float:
        """Sectors asked for, in multiples of the fewest that would do."""
        sectors = self.total("global_sectors")
        if math.isnan(sectors) and self.total("excess_global_sectors") == 0:
            return 1
        return ratio(sectors, self.total("ideal_global_sectors"))

    @cached_property
    def thread_bytes(self) -> float:
        """Bytes that threads' own global loads and stores used."""
        ideal = SECTOR_BYTES * self.total("ideal_global_sectors")
        if self.warp_threads < WARP_SIZE:  # too few threads to fill even the ideal sectors
            ideal = self._used(ideal, self.global_requests + self.atomic_requests)
        by_kind = (
            self._used(
                SECTOR_BYTES * self.total(f"global_{kind}_sectors"), self.total(f"global_{kind}_requests")
            )
            for kind in ("load", "store")
        )
        return first_known(ideal, sum(by_kind))

    def _used(self, sector_bytes: float, requests: float) -> float:
        """Sectors that hold more than their threads could take are scattered ones: count a word a thread."""
        accesses = requests * self.warp_threads
        scattered = sector_bytes > CLEAR * WIDEST_ACCESS_BYTES * accesses > 0
        return WORD_BYTES * accesses if scattered else sector_bytes

    @cached_property
    def global_bytes(self) -> float:
        """Bytes of global memory that the code used, bulk copies included."""
        return self.thread_bytes + self.optional("bulk_load_bytes") + self.optional("bulk_store_bytes")

    @cached_property
    def touched_bytes(self) -> float:
        """Bytes of global memory that the code asked the caches for, used or not."""
        return self.global_sectors * SECTOR_BYTES + self.global_bytes - self.thread_bytes

    @cached_property
    def asked_bytes(self) -> float:
        """Spills pass through the same caches."""
        local = self.optional("local_load_sectors") + self.optional("local_store_sectors")
        return self.touched_bytes + SECTOR_BYTES * local

    @cached_property
    def stored_bytes(self) -> float:
        usual = SECTOR_BYTES / first_known(self.sector_excess, 1) if self.sector_excess else SECTOR_BYTES
        by_threads = self.summed(
            lambda k: (k["store_bytes_per_sector"] or usual) * _or_nan(k["global_store_sectors"])
        )
        return self._used(by_threads, self.total("global_store_requests")) + self.optional("bulk_store_bytes")

    @cached_property
    def loaded_bytes(self) -> float:
        return max(self.global_bytes - self.stored_bytes, 0)

    @cached_property
    def bytes_per_request(self) -> float:
        return ratio(self.thread_bytes, self.global_requests + self.atomic_requests)

    @cached_property
    def loads_per_thread(self) -> float:
        return ratio(self.load_requests * WARP_SIZE, self.threads)

    @cached_property
    def async_share(self) -> float:
        """The share of loaded bytes that went to shared memory without passing through registers."""
        bulk = self.optional("bulk_load_bytes")
        copies = min(first_known(ratio(self.optional("async_copies"), self.load_requests), 0), 1)
        return ratio(bulk + copies * max(self.loaded_bytes - bulk, 0), self.loaded_bytes)

    @cached_property
    def bulk_share(self) -> float:
        """The share of loaded bytes that the tensor memory accelerator copied."""
        return ratio(self.optional("bulk_load_bytes"), self.loaded_bytes)

    @cached_property
    def loads_mostly_async(self) -> bool:
        return self.async_share > MOSTLY

    @cached_property
    def loads_mostly_bulk(self) -> bool:
        return self.bulk_share > MOSTLY

    @cached_property
    def reuse(self) -> float:
        """How many times the code loads each byte that DRAM delivers."""
        return ratio(self.loaded_bytes, self.dram_read_bytes)

    @cached_property
    def repeats_global_loads(self) -> bool:
        """Whether the same data is loaded again and again, with little help from shared memory."""
        # Reuse within a block hits in L1. What only L2 serves is shared between blocks, as in a gather.
        within_blocks = not ratio(self.loaded_bytes, self.l2_bytes) < STRONG
        return self.reuse > WORTH_TILING and within_blocks and self.shared_loads < MOSTLY * self.load_requests

    @cached_property
    def local_requests(self) -> float:
        requests = self.total("local_load_requests") + self.total("local_store_requests")
        return first_known(requests, self.total("spill_requests"))

    @cached_property
    def atomic_requests(self) -> float:
        return self.optional("global_reduction_requests") + self.optional("global_atomic_requests")

    @cached_property
    def atomic_sectors(self) -> float:
        return self.total("global_reduction_sectors") + self.total("global_atomic_sectors")

    @cached_property
    def dram_bytes(self) -> float:
        return self.summed(lambda kernel: bytes_at(kernel, "dram"))

    @cached_property
    def dram_read_bytes(self) -> float:
        return self.total("dram_read_bytes")

    @cached_property
    def l2_bytes(self) -> float:
        return self.summed(lambda kernel: bytes_at(kernel, "l2"))

    @cached_property
    def l2_read_bytes(self) -> float:
        """L1 writes every stored sector through."""
        return self.l2_bytes - SECTOR_BYTES * self.total("global_store_sectors")

    @cached_property
    def awaited_loads(self) -> float:
        local = first_known(self.total("local_load_requests"), self.local_requests)
        return self.load_requests + local + self.atomic_requests

    @cached_property
    def mean_latency(self) -> float:
        """In cycles, of a load that meets no queue. A scattered one waits for each of its sectors."""
        chip = self.architecture
        misses = chip.l1_miss_cycles * self.l2_bytes + chip.l2_miss_cycles * self.dram_bytes
        return chip.l1_hit_cycles + ratio(
            misses, self.asked_bytes - first_known(self.touched_bytes - self.global_bytes, 0)
        )

    # Shared memory

    @cached_property
    def shared_loads(self) -> float:
        return self.total("shared_loads") + self.optional("matrix_loads")

    @cached_property
    def wavefront_excess(self) -> float:
        """Passes through shared memory, in multiples of the fewest that would do."""
        exact = ratio(self.total("shared_wavefronts"), self.total("ideal_shared_wavefronts"))
        if not math.isnan(self.total("shared_wavefronts")):
            return exact
        if self.total("excess_shared_wavefronts") == 0:
            return 1
        passes = self.total("shared_pipe_wavefronts")
        return ratio(passes, max(passes - self.total("bank_conflicts"), 0))

    @cached_property
    def shared_passes(self) -> float:
        return first_known(self.total("shared_wavefronts"), self.total("shared_pipe_wavefronts"))

    @cached_property
    def l1_cycles(self) -> float:
        """Cycles for which L1 and shared memory were busy, over all SMs."""
        return self.busy("l1") * self.sm_cycles

    @cached_property
    def loads_mostly_shared(self) -> bool:
        return self.shared_loads > self.load_requests

    @cached_property
    def passes_per_shared_access(self) -> float:
        """Without conflicts. An access of up to a word a thread needs one, so more means wider accesses."""
        return ratio(self.total("ideal_shared_wavefronts"), self.shared_loads + self.total("shared_stores"))

    @cached_property
    def only_exchanges(self) -> bool:
        """Whether shared memory is read about as often as it is written. A tile is read many times."""
        return self.shared_loads < STRONG * self.total("shared_stores")

    @cached_property
    def operand_passes(self) -> float:
        """Cycles of L1 and shared memory that loading operands needs, even with perfect addressing."""
        in_shared = 0 if self.only_exchanges else self.total("ideal_shared_wavefronts")
        return in_shared + self.loaded_bytes / LINE_BYTES

    @cached_property
    def stages_tiles(self) -> bool:
        """Whether a loop copies global data to shared memory through registers, between barriers."""
        copies = self.total("shared_stores") > self.load_requests / _LOADS_PER_STAGED_STORE
        return copies and self.loads_per_thread >= LOOPING_LOADS and self.stall_share("barrier") > 0
