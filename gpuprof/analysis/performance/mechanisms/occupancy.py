"""Too few warps at work, for want of room on the SMs."""

from gpuprof.analysis.evidence import Amount, Evidence, Unit, joined
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import NAN, Facts, ratio
from gpuprof.analysis.performance.limits import LIMITING
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import SM_TERMS, WAIT_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, FEW_WAVES, MOSTLY, SLIGHT
from gpuprof.analysis.resources.occupancy_tuning import next_block
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

# What short-lived blocks of an ordinary size achieve of the room that they have.
_USUAL_FILL = 0.75
_USUAL_THREADS = 256  # in a block
# A kernel that needs many registers can seldom be brought below this without spilling.
_FEWEST_REGISTERS = 48
_FEW_FOR_TILES = 1 / 8  # two warps for each scheduler
_WHOLE_WARPS = (*SM_TERMS, *WAIT_TERMS, Term.BLOCK_STARTS)  # what a warp costs, however few threads it has

_ROOM = Quantity("Theoretical occupancy", Unit.SHARE, lambda k: k.room)


class ResidentWarps(Mechanism):
    cause = Cause.OCCUPANCY
    as_gain = as_optimization = "higher occupancy"
    as_loss = "lower occupancy"
    order = 200
    costs = (Cause.SYNCHRONIZATION,)
    needs = ("achieved_occupancy", "registers", "static_shared_bytes", "dynamic_shared_bytes", "sm_count")
    shown_by = (q.ACHIEVED_OCCUPANCY,)

    def advise(self, kernel: Facts) -> Remedy | None:
        if kernel.warp_threads < WARP_SIZE / CLEAR:
            return _advise_whole_warps(kernel)
        found, gain = kernel.occupancy, ratio(min(kernel.supply, 1), kernel.room)
        if not (found and gain > CLEAR):
            return None
        if kernel.works_mostly_on_tensor_cores and not _starves_the_tensor_cores(kernel):
            return None  # its registers and shared memory hold tiles, which are worth more than warps
        evidence = Evidence(
            "With {}, an SM holds {} of its {} warps, too few to hide their waits.",
            _obstacle(kernel),
            Amount("Resident warps", found.warps_per_sm, Unit.WHOLE),
            Amount("Warps that an SM can hold", found.max_warps, Unit.WHOLE),
        )
        if not {"registers", "shared_memory"} & {*found.limiters}:
            # Tiny blocks end faster than they can be started, so even the room that there is stays empty.
            cuts = cut(max(gain, ratio(_USUAL_FILL, q.ACHIEVED_OCCUPANCY(kernel))), Term.FEW_WARPS)
            cuts |= cut(ratio(_USUAL_THREADS, kernel.block_threads or NAN), Term.BLOCK_STARTS)
            return Remedy(cuts, evidence, f"Use blocks of 128 to {_USUAL_THREADS} threads.")
        step = next_block(found)
        hint = f" Another block would fit with {step.change}." if step else ""
        if kernel.works_mostly_on_tensor_cores:
            change = "Use less shared memory, as with fewer stages, so that another block fills the gaps."
            return Remedy(cut(1 + 1 / found.blocks_per_sm, Term.FEW_WARPS), evidence, change + hint, "medium")
        if "registers" not in found.limiters:
            return Remedy(cut(gain, Term.FEW_WARPS), evidence, f"Use less shared memory.{hint}")
        gain = min(gain, max(kernel.registers / _FEWEST_REGISTERS, CLEAR))
        change = f"Use fewer registers (__launch_bounds__), short of spilling.{hint}"
        return Remedy(cut(gain, Term.FEW_WARPS), evidence, change, "medium")

    def explain(self, change: Change) -> Claim | None:
        worse = change.worse
        if (fuller := change.rise(lambda k: k.warp_threads)) > CLEAR:
            words = "Threads a block {}: a warp's instructions cost as much for one thread as for 32."
            cuts = cut(fuller, *_WHOLE_WARPS) | cut(change.rise(q.ACHIEVED_OCCUPANCY), Term.FEW_WARPS)
            return Claim(self, Evidence(words, change.moved(q.BLOCK_THREADS)), cuts)
        gain = change.rise(q.ACHIEVED_OCCUPANCY)
        more_room = change.rise(_ROOM) > SLIGHT and worse.waves >= 1
        if worse.loads_mostly_bulk and not change.rise(_resident_blocks) > 1:
            return None  # warps added to a block there only start copies
        # Large blocks free their room only when their last warp ends, and tiny ones start too slowly.
        resized = change.rise(q.BLOCK_THREADS) != 1 and worse.waves > FEW_WAVES
        if worse.block_start_load > LIMITING and not more_room:
            return None  # the grid has too many blocks
        if not (gain > SLIGHT and (more_room or (resized and gain > CLEAR))):
            return None
        achieved = change.moved(q.ACHIEVED_OCCUPANCY)
        cuts = cut(gain, Term.FEW_WARPS) | cut(change.rise(q.BLOCK_THREADS), Term.BLOCK_STARTS)
        if more_room:
            words = "Achieved occupancy {}: with {}, an SM has room for {}."
            return Claim(self, Evidence(words, achieved, _obstacle(worse), _ROOM.of(worse)), cuts)
        words = "Achieved occupancy {}, as threads a block {}."
        return Claim(
            self, Evidence(words, achieved, change.moved(q.BLOCK_THREADS)), cuts, confidence="medium"
        )


def _advise_whole_warps(kernel: Facts) -> Remedy:
    """A warp's instructions and requests cost as much for one thread as for all."""
    return Remedy(
        cut(WARP_SIZE / kernel.warp_threads, *_WHOLE_WARPS),
        Evidence(
            "Each block has {} of a warp's 32 threads, and every instruction takes the time of a whole warp.",
            q.BLOCK_THREADS.of(kernel),
        ),
        f"Use blocks of 128 to {_USUAL_THREADS} threads, with neighbouring threads on neighbouring elements.",
    )


def _starves_the_tensor_cores(kernel: Facts) -> bool:
    """Between a lone block's products, or while all of few warps wait for a tile, they have nothing to do."""
    found = kernel.occupancy
    has_few = found is not None and found.limiters == ("shared_memory",) and kernel.room <= _FEW_FOR_TILES
    return has_few and kernel.busy("tensor") < MOSTLY and not kernel.loads_mostly_bulk


def _resident_blocks(kernel: Facts) -> float:
    return kernel.occupancy.blocks_per_sm if kernel.occupancy else NAN


def _obstacle(kernel: Facts) -> Evidence:
    uses = {
        "shared_memory": Evidence("{} of shared memory a block", q.SHARED_BYTES.of(kernel)),
        "registers": Evidence("{} registers a thread", q.REGISTERS.of(kernel)),
        "barriers": Evidence("its barriers"),
    }
    limiters = kernel.occupancy.limiters if kernel.occupancy else ()
    found = [uses[name] for name in limiters if name in uses]
    return (
        joined(*found, by=" and ") if found else Evidence("blocks of {} threads", q.BLOCK_THREADS.of(kernel))
    )
