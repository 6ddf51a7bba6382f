"""Two versions of a kernel, and what their counts show of the way in which they differ."""

from dataclasses import dataclass

from gpuprof.analysis.evidence import Movement
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.quantities import Formula, Quantity
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRADDLING, STRONG, WORTH_TILING, steady
from gpuprof.analysis.resources.traffic import SECTOR_BYTES
from gpuprof.libraries.kernels import Category, kind_of

# A warp's line of words that begins within a sector takes five sectors for four.
_ONE_SECTOR_MORE = 1.3


@dataclass(frozen=True)
class Change:
    """Two versions. A mechanism is asked in both orders whether `better` has less of its waste."""

    worse: Facts
    better: Facts
    better_came_first: bool = False
    work: float = 1  # the size of `worse`'s problem against `better`'s

    def fall(self, count: Formula) -> float:
        """How many times fewer of something `better` needs, for the same work."""
        return ratio(count(self.worse), count(self.better) * self.work)

    def drop(self, rate: Formula) -> float:
        """How many times lower `better`'s value is, for what does not grow with the problem."""
        return ratio(rate(self.worse), rate(self.better))

    def rise(self, rate: Formula) -> float:
        return ratio(rate(self.better), rate(self.worse))

    @property
    def widening(self) -> float:
        """How many of a thread's global accesses became one."""
        if self.drops_broadcasts and not self.store_widening > SLIGHT:
            return 1  # the mean access grows, though none is wider
        # Loads of one address for the whole warp hide the width of the others, which the stores then show.
        wider = self.rise(lambda k: k.bytes_per_request / k.warp_threads)
        wider = max(wider, self.store_widening) if wider > SLIGHT else wider
        return max(min(wider, self.fall(lambda k: k.global_requests)), 1) if wider > 0 else 1

    @property
    def drops_broadcasts(self) -> bool:
        """Whether most loads went, and those had read one address for the whole warp."""
        gone = self.worse.load_requests - self.better.load_requests
        each = ratio(self.worse.loaded_bytes - self.better.loaded_bytes, gone)
        return steady(each / SECTOR_BYTES, SLIGHT) and self.fall(lambda k: k.load_requests) > STRONG

    @property
    def store_widening(self) -> float:
        return self.rise(lambda k: ratio(k.stored_bytes, k.total("global_store_requests") * k.warp_threads))

    @property
    def coarsening(self) -> float:
        """How many threads' work became one's. What each thread does once falls as much."""
        return max(first_known(self.fall(lambda k: k.threads), 1), 1)

    @property
    def stops_straddling(self) -> bool:
        """Whether the same accesses had touched about one sector too many each."""
        fewer = self.drop(lambda k: k.sector_excess) > SLIGHT and self.worse.sector_excess < _ONE_SECTOR_MORE
        return fewer and steady(self.fall(lambda k: k.global_requests), SLIGHT) and not self.had_gaps

    @property
    def had_gaps(self) -> bool:
        """Whether DRAM had to deliver the excess sectors too. A straddled one serves the next warp."""
        in_dram = self.drop(lambda k: ratio(k.dram_bytes, k.global_bytes))
        is_the_excess = SLIGHT < in_dram < STRONG * self.worse.sector_excess  # more is better reuse
        return is_the_excess and self.fall(lambda k: k.dram_read_bytes) > CLEAR

    @property
    def widens_by_aligning(self) -> bool:
        """Whether accesses widened as they stopped straddling sectors: a wide one must be aligned. Narrow
        ones side by side, or scattered ones, would have touched each sector twice or more."""
        straddled = SLIGHT * self.better.sector_excess < self.worse.sector_excess < STRADDLING
        is_aligned = self.better.sector_excess < SLIGHT
        is_other = self.replaces_its_loads or self.had_gaps
        return straddled and is_aligned and self.widening > CLEAR and not is_other

    @property
    def sectors_saved_by_widening(self) -> float:
        """Narrow accesses side by side touch one sector again and again, but L1 serves the repeats. Where
        L2 had to serve them, the accesses were scattered."""
        in_l2 = first_known(self.fall(lambda k: k.l2_read_bytes), 1)
        in_l1 = first_known(self.drop(lambda k: k.sector_excess), 1) / max(in_l2, 1)
        return max(min(in_l1, self.widening), 1)

    @property
    def replaces_its_loads(self) -> bool:
        """Whether most global loads became shared ones. Those that fill the tile have another shape."""
        more_shared = self.rise(lambda k: k.shared_loads) > CLEAR
        return more_shared and self.fall(lambda k: k.loaded_bytes) > WORTH_TILING

    @property
    def keeps_operands_in_registers(self) -> bool:
        """Whether loads went while the arithmetic stayed, and either L1 had served them or more registers
        hold their values."""
        fewer, flops = self.fall(lambda k: k.loaded_bytes), self.fall(lambda k: k.flops)
        were_hits = steady(self.fall(lambda k: k.l2_bytes))
        are_held = fewer > WORTH_TILING and self.rise(lambda k: k.registers) > STRONG
        return fewer > STRONG * flops and flops < STRONG and (were_hits or are_held)

    @property
    def only_fills_less(self) -> bool:
        """Whether tensor cores' tiles take fewer global loads to fill, and about as many shared to read."""
        fewer = self.fall(lambda k: k.loaded_bytes) / max(self.fall(lambda k: k.shared_loads), 1)
        return self.worse.works_mostly_on_tensor_cores and self.coarsening > STRONG and fewer > CLEAR

    @property
    def runs_one_library_kernel(self) -> bool:
        """A library names a product after its types and its tiles, so only the problem can differ."""
        name, *others = (kernel.name for side in (self.worse, self.better) for kernel in side.kernels)
        return others == [name] and kind_of(name).category == Category.PRODUCTS

    @property
    def keeps_its_input(self) -> bool:
        return steady(self.drop(lambda k: k.dram_read_bytes), SLIGHT)

    @property
    def keeps_its_output(self) -> bool:
        return steady(self.drop(lambda k: k.stored_bytes), SLIGHT)

    @property
    def has_the_same_data(self) -> bool:
        return self.keeps_its_input and self.keeps_its_output

    def in_order(self) -> tuple[Facts, Facts]:
        return (self.better, self.worse) if self.better_came_first else (self.worse, self.better)

    def moved(self, quantity: Quantity) -> Movement:
        """From the earlier version to the later."""
        before, after = self.in_order()
        return Movement(quantity.label, quantity(before), quantity(after), quantity.unit)
