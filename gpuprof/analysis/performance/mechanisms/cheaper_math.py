"""Arithmetic that takes more instructions than its result needs."""

from gpuprof.analysis.evidence import Amount, Evidence, Unit, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts, ratio
from gpuprof.analysis.performance.mechanisms.debug_build import sign_of_no_optimizer
from gpuprof.analysis.performance.mechanisms.less_work import work_saved
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut, without
from gpuprof.analysis.performance.mechanisms.precision import narrowing
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.terms import FMA_TERMS, INSTRUCTION_TERMS, Term
from gpuprof.analysis.performance.thresholds import CLEAR, SLIGHT, STRONG
from gpuprof.causes import Cause

# A correctly rounded sine, exponential or division wraps about this many instructions around each
# special function or conversion that it uses. The intrinsics need one or two.
_INSTRUCTIONS_PER_PRECISE_FUNCTION = 12
# Of the instructions. With more special functions, nothing is wrapped around them: they are intrinsics.
_MOST_FUNCTIONS = 1 / 6
_NO_FUNCTIONS = 0.002  # of the instructions: fewer only work out an index or a constant
_LONG_ARITHMETIC = 32  # FLOPs for each load, of which a precise logarithm has about 25
_POLYNOMIAL_GAIN = 1.6  # the loop around it stays
_INSTRUCTIONS_PER_ACCESS = 3  # the access and its address, which cheaper math leaves alone
_MOST_REMOVABLE = 0.8  # of the arithmetic
_FEWER_FUNCTIONS = 1.5  # precise versions also convert, to reduce the argument's range
_PIPE_IN_USE = 0.05  # of its peak; below this, fewer special functions save no time

_ARITHMETIC = Quantity(
    "Instructions other than loads and stores", Unit.COUNT, lambda k: k.instructions - k.memory_instructions
)
_FUNCTIONS = Quantity("Special functions and conversions", Unit.COUNT, lambda k: k.special_functions)


class CheaperMath(Mechanism):
    cause = Cause.CHEAPER_MATH
    as_gain = "cheaper math"
    as_loss = "costlier math"
    order = 160
    brings = (Cause.INSTRUCTION_PARALLELISM,)
    needs = ("instructions", "active_lanes", "special_busy", "shared_loads", "shared_stores")
    shown_by = (q.INSTRUCTIONS,)

    def advise(self, kernel: Facts) -> Remedy | None:
        share = ratio(kernel.special_functions, kernel.instructions)
        multiplies = kernel.tensor_share > 0 and STRONG * kernel.busy("tensor") > kernel.busy("issue")
        if share < _NO_FUNCTIONS and not kernel.tensor_share:
            return _advise_polynomials(kernel)
        if not 0 < share < _MOST_FUNCTIONS or multiplies:
            return None
        arithmetic = 1 - ratio(_INSTRUCTIONS_PER_ACCESS * kernel.memory_instructions, kernel.instructions)
        removable = min(share * _INSTRUCTIONS_PER_PRECISE_FUNCTION, _MOST_REMOVABLE * arithmetic)
        return Remedy(
            cut(without(removable), *INSTRUCTION_TERMS) | cut(_FEWER_FUNCTIONS, Term.SPECIAL),
            Evidence(
                "The kernel runs {} instructions for each special function or conversion. Precise sines, "
                "exponentials, roots and divisions look like this, and so does integer division.",
                Amount("Instructions for each special function", 1 / share, Unit.NUMBER),
            ),
            "If it has those and accuracy allows, use intrinsics (__expf, __sinf, __fdividef, rsqrtf) or "
            "--use_fast_math, multiply by reciprocals, and make integer divisors constants.",
            "low",  # an intrinsic amid other arithmetic leaves the same counts
        )

    def explain(self, change: Change) -> Claim | None:
        # Counted for each thread, so that divergence does not look like more arithmetic.
        saved = work_saved(change)
        gain = change.fall(lambda k: _ARITHMETIC(k) * k.lanes) / saved
        special = change.fall(lambda k: k.special_functions * k.lanes) / saved
        fewer_functions = special > CLEAR and change.worse.busy("special") > _PIPE_IN_USE
        # Address arithmetic goes with the accesses that it served. Floating-point work goes at most with
        # the threads.
        same_accesses = change.fall(lambda k: k.memory_instructions * k.lanes) < CLEAR * saved
        own_doing = same_accesses or change.fall(q.FLOPS) > STRONG * change.coarsening * saved
        other_functions = gain > CLEAR and _changes_its_functions(change, special)
        if not (gain > 0 and (fewer_functions or other_functions or (gain > SLIGHT and own_doing))):
            return None
        if saved > 1 and not (gain > STRONG or other_functions):
            return None  # work that goes never takes quite its share of each kind of instruction
        clauses = [Evidence("Instructions other than loads and stores {}", change.moved(_ARITHMETIC))]
        if fewer_functions:
            clauses.append(Evidence("special functions and conversions {}", change.moved(_FUNCTIONS)))
        return Claim(
            self,
            listed(*clauses),
            cut(gain, *INSTRUCTION_TERMS, Term.FP64) | cut(special, Term.SPECIAL, Term.SHARED_WAIT),
            (*FMA_TERMS, Term.ALU) if gain > CLEAR else (),
            # Fewer instructions alone could also come of another algorithm.
            "high" if same_accesses and gain > CLEAR and fewer_functions else "medium",
            stands_alone=other_functions,
        )


def _advise_polynomials(kernel: Facts) -> Remedy | None:
    """A precise logarithm uses no special function: it takes the exponent apart, and sums a polynomial."""
    mixed = min(kernel.busy("alu"), kernel.busy("fma")) > kernel.busy("issue") / 2
    if not (mixed and kernel.flops_per_load > _LONG_ARITHMETIC):
        return None
    return Remedy(
        cut(_POLYNOMIAL_GAIN, *INSTRUCTION_TERMS),
        Evidence(
            "Each load feeds {} FLOPs among as much integer work, and no special function. A precise "
            "logarithm looks like this.",
            q.FLOPS_PER_LOAD.of(kernel),
        ),
        "If it has those and accuracy allows, use __logf or --use_fast_math.",
        "low",
    )


def _changes_its_functions(change: Change, fewer: float) -> bool:
    """Whether one kernel has fewer special functions, or more in the place of polynomials. Conversions also
    use their pipe, and come and go with the format."""
    sides = change.worse, change.better
    in_use = max(side.busy("special") for side in sides) > 2 * _PIPE_IN_USE
    same_format = narrowing(change) == 1 and not change.fall(q.FP64_FLOPS) > STRONG
    is_one_kernel = all(len(side.kernels) == 1 and not side.has_a_library_kernel for side in sides)
    if sign_of_no_optimizer(change.worse):
        return False
    return (
        in_use
        and same_format
        and is_one_kernel
        and (fewer < 1 / STRONG or fewer > STRONG * change.coarsening)
    )
