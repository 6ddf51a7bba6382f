"""Values kept in local memory, for want of registers or of constant indices."""

from gpuprof.analysis.evidence import Evidence, Unit, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.account import Cuts
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, without
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import INSTRUCTION_TERMS, MEMORY_TERMS, OPERAND_TERMS, Term
from gpuprof.analysis.performance.thresholds import MOSTLY, STRONG
from gpuprof.analysis.resources.traffic import SECTORS_PER_LINE
from gpuprof.causes import Cause

# Of the instructions: fewer cost nothing that shows, and from the second on they are much of the traffic.
_SOME_SPILLS, _HEAVY_SPILLS = 0.01, 0.04
_INSTRUCTIONS_PER_SPILL = 3  # with its address, where an array is indexed
_MOST_REGISTERS = 255
_MORE_REGISTERS = "Raise the register limit (__launch_bounds__, -maxrregcount)"
_MORE_THREADS = "No thread can have more registers, so spread the data over more threads"

_LOCAL_SHARE = Quantity(
    "Instructions that access local memory", Unit.SHARE, lambda k: ratio(k.local_requests, k.instructions)
)


class RegisterSpills(Mechanism):
    cause = Cause.REGISTER_SPILLS
    as_gain = as_optimization = "removing register spills"
    as_loss = "spilling registers"
    order = 90
    brings = (Cause.CACHE_LOCALITY, Cause.INSTRUCTION_PARALLELISM)
    costs = (Cause.OCCUPANCY, Cause.CHEAPER_MATH)
    needs = ("local_load_requests", "local_store_requests", "instructions")
    shown_by = (q.LOCAL_REQUESTS,)

    def advise(self, kernel: Facts) -> Remedy | None:
        if not _LOCAL_SHARE(kernel) > _SOME_SPILLS:
            return None
        return Remedy(
            _without_spills(kernel),
            listed(
                Evidence("{} of the instructions load or store local memory", _LOCAL_SHARE.of(kernel)),
                Evidence("a thread has {} registers", q.REGISTERS.of(kernel)),
            ),
            f"{_MORE_REGISTERS if kernel.registers < _MOST_REGISTERS else _MORE_THREADS}, keep fewer "
            "values live, and index per-thread arrays only with constants.",
        )

    def explain(self, change: Change) -> Claim | None:
        share = _LOCAL_SHARE(change.worse)
        if not (share > _SOME_SPILLS and change.fall(q.LOCAL_REQUESTS) > STRONG):
            return None
        return Claim(
            self,
            listed(
                Evidence("Local-memory accesses {}", change.moved(q.LOCAL_REQUESTS)),
                Evidence("registers a thread {}", change.moved(q.REGISTERS)),
            ),
            _without_spills(change.worse),
            # Once spills are much of the memory traffic, all of that traffic's cost follows them.
            # So do the instructions that indexed the array, and the waits between them.
            (*MEMORY_TERMS, *INSTRUCTION_TERMS) if share > _HEAVY_SPILLS else (),
        )


def _without_spills(kernel: Facts) -> Cuts:
    local = kernel.total("local_load_sectors") + kernel.total("local_store_sectors")
    in_l1 = local + kernel.global_sectors + SECTORS_PER_LINE * kernel.shared_passes
    # Where only spills are counted, their share of the instructions is the least that they cost.
    share = _LOCAL_SHARE(kernel)
    of_sectors = first_known(ratio(local, local + kernel.global_sectors), share)
    # Global loads will still take their time, however few they are beside the spills.
    latency = kernel.load_requests * kernel.architecture.memory_latency_cycles
    stays = first_known(ratio(latency, kernel.stall_cycles("long_scoreboard")), 0)
    return (
        cut(without(of_sectors), Term.L2)
        | cut(without(min(of_sectors, 1 - stays)), Term.MEMORY_WAIT)
        | cut(without(first_known(ratio(local, in_l1), share)), *OPERAND_TERMS)
        | cut(ratio(kernel.dram_bytes, kernel.touched_bytes), Term.DRAM)
        | cut(without(min(_INSTRUCTIONS_PER_SPILL * share, MOSTLY)), *INSTRUCTION_TERMS)
    )
