"""What every fix has to say for itself."""

from dataclasses import dataclass

from gpuprof.analysis.evidence import Amount, Confidence, Evidence, Unit
from gpuprof.analysis.programs.replay import Plan
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.programs.tally import Tally
from gpuprof.causes import Cause

# A graph or a compiled region ends at each wait. With more of them than this, little is left of either.
MOST_BREAKS = 4
_FEW_COPIES = 0.05  # of some work's time, such as the memsets that go with products


@dataclass(frozen=True)
class Fix:
    cause: Cause
    plan: Plan  # of the step with the fix made
    evidence: Evidence
    change: str
    confidence: Confidence = "medium"


def duration(time_ns: float) -> Amount:
    return Amount("Time", time_ns, Unit.NANOSECONDS)


def count(number: float) -> Amount:
    return Amount("Count", number, Unit.WHOLE)


def time_and_share(step: Step, part: Tally) -> Evidence:
    with_copies = part.share(lambda job: job.kind == "copy") > _FEW_COPIES
    whole, name = (step.work, "GPU's time") if with_copies else (step.kernels, "kernel time")
    share = Amount(f"Share of the {name}", min(part.time_ns / (whole.time_ns or 1), 1), Unit.SHARE)
    return Evidence(f"{{}} ({{}} of the {name})", duration(part.time_ns), share)


def breaks(step: Step) -> float:
    return float(step.plan.waits.sum()) / step.plan.steps
