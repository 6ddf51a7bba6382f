"""Atomic updates of one address, which run one after another."""

from gpuprof.analysis.evidence import Amount, Evidence, Unit, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import NAN, Facts, first_known, ratio
from gpuprof.analysis.performance.limits import LIMITING, atomic_load
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, without
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import INSTRUCTION_TERMS, OPERAND_TERMS, WAIT_TERMS, Term
from gpuprof.analysis.performance.thresholds import STRONG
from gpuprof.analysis.resources.traffic import SECTOR_BYTES
from gpuprof.causes import Cause
from gpuprof.devices import WARP_SIZE

_TERMS = (Term.ATOMIC, Term.L2, Term.L1, Term.LOAD_STORE, *WAIT_TERMS, Term.BARRIERS)
_MANY_GLOBAL = 0.15  # of the sectors: an update costs L2 several times what a load does
# Of the instructions, and of the shared loads. Asynchronous barriers count as shared atomics, but are few.
_MANY_SHARED, _MANY_FOR_EACH_LOAD = 0.02, 0.5
# Accumulating in registers leaves few shared atomics, and their retry loops were most of the instructions.
_SHARED_GAIN, _INSTRUCTION_GAIN = 8, 4

_SHARED_ATOMICS = Quantity("Shared atomics", Unit.COUNT, lambda k: k.total("shared_atomics"))
_ATOMIC_TIME = Quantity(
    "Busy time of the busiest atomic unit", Unit.NANOSECONDS, lambda k: min(atomic_load(k), 1) * k.time_ns
)


class Atomics(Mechanism):
    cause = Cause.ATOMICS
    as_gain = as_loss = "the change in atomics"
    as_optimization = "cutting atomics"
    order = 70
    # Combining values first changes how the kernel addresses memory, branches and synchronizes.
    brings = (
        Cause.BANK_CONFLICTS,
        Cause.CACHE_LOCALITY,
        Cause.CHEAPER_MATH,
        Cause.DIVERGENCE,
        Cause.INSTRUCTION_PARALLELISM,
        Cause.LESS_WORK,
        Cause.SHARED_MEMORY_TILING,
        Cause.SYNCHRONIZATION,
    )
    costs = (*brings, Cause.OCCUPANCY)
    needs = ("global_reduction_sectors", "global_atomic_sectors", "shared_atomics")
    shown_by = (q.ATOMIC_UPDATES,)

    def advise(self, kernel: Facts) -> Remedy | None:
        if _global_atomics_dominate(kernel):
            return _advise_combining(kernel)
        if not shared_atomics_dominate(kernel):
            return None
        return Remedy(
            cut(_SHARED_GAIN, *OPERAND_TERMS) | cut(_INSTRUCTION_GAIN, *INSTRUCTION_TERMS),
            Evidence(
                "{} shared-memory atomics make up much of the shared traffic, and threads that update one "
                "address take turns.",
                _SHARED_ATOMICS.per_launch(kernel),
            ),
            "Accumulate in registers or combine within the warp first, or keep a copy for each warp.",
            "medium",
        )

    def explain(self, change: Change) -> Claim | None:
        if _global_atomics_dominate(change.worse):
            for quantity, words in (
                (q.ATOMIC_UPDATES, "Global atomic updates {}."),
                (_ATOMIC_TIME, "The time for which atomics held the busiest L2 slice {}."),
            ):
                if change.fall(quantity) > STRONG:
                    return Claim(self, Evidence(words, change.moved(quantity)), owns=_TERMS)
        fewer = change.fall(lambda k: k.atomic_sectors + _SHARED_ATOMICS(k))
        if not (shared_atomics_dominate(change.worse) and fewer > STRONG):
            return None
        evidence = listed(
            Evidence("Shared-memory atomics {}", change.moved(_SHARED_ATOMICS)),
            Evidence("shared wavefronts {}", change.moved(q.SHARED_WAVEFRONTS)),
        )
        return Claim(self, evidence, owns=(*_TERMS, *INSTRUCTION_TERMS))


def _advise_combining(kernel: Facts) -> Remedy:
    load = min(atomic_load(kernel), 1)
    share = max(_share_of_sectors(kernel), first_known(load, 0))
    hottest = Amount("Busiest atomic unit", load if kernel.busy("hottest_atomic") >= 0 else NAN, Unit.SHARE)
    return Remedy(
        # With one atomic a warp.
        cut(WARP_SIZE, Term.ATOMIC)
        | cut(without(share * (1 - 1 / WARP_SIZE)), Term.L2, Term.L1, *WAIT_TERMS),
        listed(
            Evidence(
                "Global atomics make {} updates in L2, where those of one address run one after another",
                q.ATOMIC_UPDATES.per_launch(kernel),
            ),
            Evidence("they keep its busiest atomic unit {} occupied", hottest),
        ),
        "Combine values within the warp or the block first (shuffles, a private copy in shared memory), "
        "then issue one atomic for them all.",
        "high" if load > LIMITING else "medium",
    )


def shared_atomics_dominate(kernel: Facts) -> bool:
    many = max(_MANY_FOR_EACH_LOAD * kernel.shared_loads, _MANY_SHARED * kernel.instructions)
    return _SHARED_ATOMICS(kernel) > many


def _global_atomics_dominate(kernel: Facts) -> bool:
    many = _share_of_sectors(kernel) > _MANY_GLOBAL
    return kernel.atomic_sectors > 0 and (many or atomic_load(kernel) > LIMITING)


def _share_of_sectors(kernel: Facts) -> float:
    return ratio(kernel.atomic_sectors, kernel.atomic_sectors + kernel.touched_bytes / SECTOR_BYTES)
