"""A size, stride or pointer that keeps a kernel or a library off its fast path."""

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, together
from gpuprof.analysis.performance.mechanisms.vectorization import Vectorization, cuts_of_widening
from gpuprof.analysis.performance.terms import CLAIMABLE_TERMS, MEMORY_TERMS, WORK_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRADDLING
from gpuprof.analysis.resources.traffic import LINE_BYTES
from gpuprof.causes import Cause
from gpuprof.libraries.kernels import kind_of

_LINES_STRADDLED = 2  # the caches look up a line at a time, and such a request lies in two
_LIBRARY_GAIN = 16  # an element at a time against 16 bytes, with all the addressing that goes with that
_ALL_BUT_THE_ROOFS = tuple(term for term in WORK_TERMS if term not in (Term.DRAM, Term.TENSOR))


class Alignment(Mechanism):
    cause = Cause.ALIGNMENT
    as_gain, as_loss = "better alignment", "worse alignment"
    order = 55
    brings, costs = Vectorization.brings, Vectorization.costs
    shown_by = (q.GLOBAL_REQUESTS, q.SECTOR_EXCESS)

    def advise(self, kernel: Facts) -> Remedy | None:
        if not _is_fallback(kernel):
            return _advise_aligned_rows(kernel)
        return Remedy(
            cut(_LIBRARY_GAIN, *_ALL_BUT_THE_ROOFS) | cut(kernel.architecture.wgmma_gain or 1, Term.TENSOR),
            Evidence(
                "The library chose its kernel for unaligned data, which cannot load 16 bytes at a time."
            ),
            "Pad the sizes and strides of the operands, so that each row begins at a multiple of 16 bytes.",
        )

    def explain(self, change: Change) -> Claim | None:
        worse, better = change.worse, change.better
        if _is_fallback(worse) and kind_of(better.main.name).library and not _is_fallback(better):
            when = "after" if change.better_came_first else "before"
            evidence = Evidence(f"The library ran its kernel for unaligned data only {when}.")
            return Claim(self, evidence, owns=CLAIMABLE_TERMS, is_other_code=True)
        gain = change.drop(q.SECTOR_EXCESS)
        if change.widens_by_aligning:
            evidence = Evidence(
                "Global sectors {}, and bytes in a warp's access {}: only aligned accesses can be wide.",
                change.moved(q.SECTOR_EXCESS),
                change.moved(q.BYTES_PER_REQUEST),
            )
            cuts = together(cut(gain, *MEMORY_TERMS), cuts_of_widening(change))
            return Claim(self, evidence, cuts, confidence="medium")
        if not change.stops_straddling:
            return None
        evidence = Evidence(
            "Global sectors {}: one too many for each request.", change.moved(q.SECTOR_EXCESS)
        )
        return Claim(self, evidence, cut(_LINES_STRADDLED, *MEMORY_TERMS), confidence="medium")


def _advise_aligned_rows(kernel: Facts) -> Remedy | None:
    """Windows that overlap straddle sectors too, wherever their rows begin."""
    is_narrow = kernel.bytes_per_request < CLEAR * LINE_BYTES  # a wide access is aligned
    has_windows = kernel.repeats_global_loads and not kernel.works_mostly_on_tensor_cores
    if not (SLIGHT < kernel.sector_excess < STRADDLING and is_narrow) or has_windows:
        return None
    wider = Vectorization().advise(kernel)
    return Remedy(
        together(cut(kernel.sector_excess, Term.L1, Term.L2), wider.cuts if wider else {}),
        Evidence(
            "Narrow global accesses touch {} the sectors that they need, as when rows begin within a sector.",
            Amount(q.SECTOR_EXCESS.label, kernel.sector_excess, Unit.FACTOR),
        ),
        "Pad the rows, so that each begins at a multiple of 32 bytes and can be read 16 bytes at a time.",
        "low",
    )


def _is_fallback(kernel: Facts) -> bool:
    return kind_of(kernel.main.name).misaligned
