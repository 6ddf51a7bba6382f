"""What changes a kernel's time without making its code any better: the problem, the clock and the GPU."""

import math
from dataclasses import replace

from gpuprof.analysis.evidence import Evidence, Unit, joined, listed
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import NAN, Facts, first_known, ratio
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, cut
from gpuprof.analysis.performance.quantities import Quantity
from gpuprof.analysis.performance.same_code import same_code_at_any_size
from gpuprof.analysis.performance.terms import RESOURCE_TERMS, SM_TERMS, WAIT_TERMS, WORK_TERMS, Term
from gpuprof.analysis.performance.thresholds import SLIGHT, steady
from gpuprof.causes import Cause

# One binary's counts repeat to well within this, and its clock's reading does too.
_SAME = 1.03
# Data grows as a power of the FLOPs, from one (elementwise) down to a half (attention), give or take a tenth.
_LEAST_POWER, _MOST_POWER = 0.45, 1.1
# What follows from the size of the problem or of the machine, for unchanged code.
_FIT = (Cause.CACHE_LOCALITY, Cause.GRID_SIZE, Cause.INSTRUCTION_PARALLELISM, Cause.LAUNCH_OVERHEAD)

_ANY_FLOPS = replace(q.FLOPS, formula=lambda k: k.flops or NAN)
# Each clock, and the terms that it paces.
_CLOCKS = {
    Quantity("SM clock", Unit.HERTZ, lambda k: k.mean("sm_clock")): (
        *(term for term in RESOURCE_TERMS if term != Term.DRAM),
        *WAIT_TERMS,
    ),
    Quantity("memory clock", Unit.HERTZ, lambda k: k.mean("dram_clock")): (Term.DRAM,),
}


def work_ratio(change: Change) -> float:
    """How many times larger `worse`'s problem is: 1, unless the counters show that the sizes differ."""
    traffic = change.drop(q.GLOBAL_BYTES)
    measures = (change.drop(q.FLOPS), traffic, change.drop(q.INSTRUCTIONS))
    size = next((measure for measure in measures if 0 < measure < math.inf), 1)
    # A few more FLOPs with no more data are only another way to share out the same problem.
    if steady(size, _SAME) or (steady(size) and steady(traffic, _SAME)):
        return 1
    if change.has_the_same_data or _skips_work(change):  # so the same result, with less work
        return 1
    same_code = change.runs_one_library_kernel or same_code_at_any_size(change.worse, change.better)
    return size if same_code or _both_scale(change, size) else 1


def _skips_work(change: Change) -> bool:
    """A smaller problem mostly has a smaller grid, or less of both input and output. A library's product
    skips nothing."""
    same_grid = change.drop(lambda k: k.blocks_started) == 1
    return (
        same_grid
        and (change.keeps_its_input or change.keeps_its_output)
        and not change.runs_one_library_kernel
    )


def _both_scale(change: Change, size: float) -> bool:
    """Whether different code also has a problem of this other size. An optimization saves arithmetic or
    traffic, but a smaller problem saves both, and its output shrinks too."""
    worse, better = change.worse, change.better
    if steady(size) or worse.launches != better.launches or worse.precision != better.precision:
        return False
    if len(worse.kernels) > 1:  # each of which may have changed in its own way
        return False
    stored, read = change.drop(q.STORED_BYTES), change.drop(lambda k: k.dram_read_bytes)
    if not (0 < stored < math.inf and 0 < read < math.inf):
        return False
    if not worse.flops > 0:  # a copy, whose accesses must be as wide as before, or its elements shrank
        same_width = steady(change.drop(q.BYTES_PER_REQUEST), SLIGHT)
        return same_width and steady(stored / size, SLIGHT) and worse.flops == better.flops == 0
    # Caches add to the reads, so those have no upper bound.
    return _LEAST_POWER < math.log(stored, size) < _MOST_POWER and math.log(read, size) > _LEAST_POWER


class ProblemSize(Mechanism):
    cause = Cause.PROBLEM_SIZE
    as_gain = "a smaller problem"
    as_loss = "a larger problem"
    order = 10
    brings = costs = _FIT
    is_circumstance = True
    needs = ("instructions",)

    def explain(self, change: Change) -> Claim | None:
        if change.work <= 1:
            return None
        amounts = (
            Evidence("instructions {}", change.moved(q.INSTRUCTIONS)),
            Evidence("FLOPs {}", change.moved(_ANY_FLOPS)),
            Evidence("bytes loaded and stored {}", change.moved(q.GLOBAL_BYTES)),
        )
        # The size was worked out from one of these, so there is one to quote.
        known = listed(*(amount for amount in amounts if amount.is_known))
        cuts = cut(change.work, *RESOURCE_TERMS, *WAIT_TERMS)
        if same_code_at_any_size(change.worse, change.better):
            evidence = Evidence("The same code did another amount of work: {}", known)
            # Leaving out padding or results that are not needed looks alike, where some of the data stays.
            is_doubtful = change.keeps_its_input or change.keeps_its_output
            return Claim(
                self, evidence, cuts, (*WORK_TERMS, Term.LAUNCH), "medium" if is_doubtful else "high"
            )
        doubt = " Multiplying in another order would look alike." * change.runs_one_library_kernel
        return Claim(
            self, Evidence("The amount of work differs: {}{}", known, doubt), cuts, confidence="medium"
        )


class Clock(Mechanism):
    cause = Cause.CLOCK
    as_gain = "a higher clock"
    as_loss = "a lower clock"
    order = 30
    is_circumstance = True
    needs = ("sm_clock",)

    def explain(self, change: Change) -> Claim | None:
        # A reading is cycles over time, which a launch's fixed cost skews in a short kernel: on both sides.
        shortest = min(q.LAUNCH_TIME(change.worse), q.LAUNCH_TIME(change.better))
        least = _SAME + 2 * change.worse.architecture.launch_ns / shortest
        faster = [clock for clock in _CLOCKS if least < change.rise(clock) < math.inf]
        if _other_gpu(change) or not faster:
            return None
        return Claim(
            self,
            joined(*(Evidence("The {} {}.", clock.label, change.moved(clock)) for clock in faster)),
            {term: change.rise(clock) for clock in faster for term in _CLOCKS[clock]},
            follows_the_code=_only_the_sms_slowed(change),
        )


def _only_the_sms_slowed(change: Change) -> bool:
    """A GPU slows its SMs, and nothing else, for as long as a kernel draws too much power. A clock that
    was set lower takes L2's with it."""
    return all(
        steady(ratio(change.worse.mean(clock), change.better.mean(clock)), _SAME)
        for clock in ("l2_clock", "dram_clock")
    )


class Hardware(Mechanism):
    cause = Cause.HARDWARE
    as_gain = "a faster GPU"
    as_loss = "a slower GPU"
    order = 20
    # Another GPU has other caches and limits, and the compiler gives it other instructions.
    brings = costs = (*_FIT, Cause.OCCUPANCY, Cause.CHEAPER_MATH, Cause.SYNCHRONIZATION)
    is_circumstance = True

    def explain(self, change: Change) -> Claim | None:
        if not (_other_gpu(change) and change.fall(lambda k: k.time_ns) > 1):
            return None
        rate = change.rise(lambda k: k.sm_count * k.mean("sm_clock"))
        bandwidth = change.rise(lambda k: ratio(k.dram_bytes, k.busy("dram") * k.time_ns))
        return Claim(
            self,
            Evidence("The GPU changed from {} to {}.", *map(_gpu_of, change.in_order())),
            cut(rate, *SM_TERMS, *WAIT_TERMS) | cut(bandwidth, Term.DRAM),
            tuple(Term),
            "medium",
        )


def _other_gpu(change: Change) -> bool:
    one, other = change.worse, change.better
    pairs = (
        (one.main.device.name, other.main.device.name),
        (one.main.device.cc, other.main.device.cc),
        (first_known(one.sm_count, 0), first_known(other.sm_count, 0)),
    )
    return any(a and b and a != b for a, b in pairs)


def _gpu_of(kernel: Facts) -> Evidence | str:
    device = kernel.main.device
    name = device.name or (f"compute capability {device.cc}" if device.cc else "a GPU")
    return Evidence("{} ({} SMs)", name, q.SMS.of(kernel)) if kernel.sm_count > 0 else name
