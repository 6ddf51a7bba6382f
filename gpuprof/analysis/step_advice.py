"""Advice for a traced step: what its timeline shows, and what its kernels' counters add, on one scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.kernels import events_of
from gpuprof.analysis.programs.fixes import fixes_of
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.run_advice import WORTH_LISTING, Opportunity, RunAdvice, best_first, merged_advice
from gpuprof.causes import Cause
from gpuprof.libraries.kernels import kind_of


def step_advice(
    step: Step, kernels: Sequence[KernelAnalysis], fusions: Sequence[Opportunity]
) -> list[RunAdvice]:
    """The best first. Each speedup is of the step's time without the tracer."""
    by_counters = merged_advice(kernels, fusions)
    found = [
        RunAdvice(fix.cause, gain, fix.evidence, fix.change, fix.confidence)
        for fix, gain in fixes_of(step)
        if not (fix.cause == Cause.GRID_SIZE and any(advice.cause == fix.cause for advice in by_counters))
    ]
    causes = {advice.cause for advice in found}
    for advice in by_counters:
        # For a library's kernels the timeline's advice says the same, and names their operators.
        repeats = advice.cause in causes and kind_of(advice.opportunities[0].kernels[0].kernel.name).library
        if not repeats and (gain := _replayed(step, advice.opportunities)) >= WORTH_LISTING:
            found.append(replace(advice, predicted_speedup=gain))
    return best_first(found)


def _replayed(step: Step, opportunities: Sequence[Opportunity]) -> float:
    plan, events = step.plan, step.timeline.work.rows[step.window.work]
    for opportunity in opportunities:
        rows = np.concatenate([entry.kernel.indices for entry in opportunity.kernels])
        plan = plan.with_durations(np.isin(events, events_of(step.run, rows)), 1 / opportunity.advice.speedup)
    return step.replayed_ns / plan.step_ns()
