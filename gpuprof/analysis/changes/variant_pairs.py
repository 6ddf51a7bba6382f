"""Pairs the variants of suite runs, on their event timings."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from gpuprof.analysis.changes.accuracy import accuracy_loss
from gpuprof.analysis.changes.explanation import Explanation, explain, have_counters
from gpuprof.analysis.changes.pairs import Pair, Side
from gpuprof.analysis.effect import Effect
from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.kernels import MeasuredKernel, kernels_of, timed_kernel
from gpuprof.analysis.selection import Path, SelectedVariant
from gpuprof.analysis.timing.ablation import Factor, factors_between
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.analysis.timing.lattice import Lattice
from gpuprof.analysis.timing.noise import HOST_BETWEEN_PROCESSES, Timings
from gpuprof.causes import Cause
from gpuprof.errors import GpuprofError
from gpuprof.model import ProblemResult, Run, VariantResult
from gpuprof.model.suite import variants_of


@dataclass(frozen=True)
class _Entry:
    path: Path
    side: Side
    variant: VariantResult
    sizes: dict[str, int]


def kernels_by_variant(run: Run) -> dict[Path, tuple[MeasuredKernel, ...]]:
    """By family, problem and variant: the profiled kernels, or else one that stands for the timings."""
    profiled = defaultdict(list)
    for kernel in kernels_of(run) if run.launches else ():
        profiled[kernel.variant_path].append(kernel)
    return {
        path: tuple(profiled[path] or [timed_kernel(variant, run.devices[0], path)])
        for path, variant in variants_of(run.families)
        if variant.is_timed
    }


def variant_pairs(before: Run, after: Run, shared_noise: float) -> list[Pair]:
    """Variants of the same name or alias, or the only one of each run."""
    old, new = _entries(before), _entries(after)
    old = _named_as(new, old)
    new = _named_as(old, new)
    if len(old) == len(new) == 1 and old.keys() != new.keys():
        (ours,), (theirs,) = old.values(), new.values()
        return [_pair(ours, theirs, "the only variants", shared_noise)]
    if not old.keys() & new.keys():
        raise GpuprofError(
            f"{before.name} and {after.name} have no variant in common. "
            "Compare one variant of each, as RUN::FAMILY/VARIANT."
        )
    pairs = []
    for path in old | new:
        if path in old and path in new:
            pairs.append(_pair(old[path], new[path], "same family, problem and variant", shared_noise))
        elif path in old:
            pairs.append(Pair("removed", old[path].side, None, path[:2]))
        else:
            pairs.append(Pair("added", None, new[path].side, path[:2]))
    return pairs


def shared_problem(before: Run, after: Run) -> ProblemResult | None:
    """The problem, if the two are variants that took turns on it."""
    if isinstance(before, SelectedVariant) and isinstance(after, SelectedVariant):
        return before.among if before.among == after.among else None
    return None


def ablation_pair(before: Run, after: Run, problem: ProblemResult) -> tuple[Pair, tuple[Effect, ...]]:
    """Two variants of one problem, with measured causes where both are steps; and the inferred ones."""
    (old,), (new,) = _entries(before).values(), _entries(after).values()
    pair = Pair("paired", old.side, new.side, new.path[:2], ("variants of one family",))
    if not (old.variant.is_timed and new.variant.is_timed):
        return pair, ()
    timed = [variant for variant in problem.variants if variant.is_timed]
    timings = Timings(timed)
    speedup = timings.speedup(old.variant.name, new.variant.name)
    inferred = _inferred(old, new, speedup)
    if not old.variant.role == new.variant.role == "step":
        return replace(pair, speedup=speedup, explanation=inferred), ()
    lattice = Lattice([variant for variant in timed if variant.role == "step"])
    factors = factors_between(lattice, timings, old.variant.name, new.variant.name, problem.sampled_orders)
    variants = {variant.name: variant for variant in timed}
    effects = (replace(_measured(factor, variants), is_switch=before.is_ablation) for factor in factors)
    measured = replace(inferred, effects=tuple(effects))
    return replace(pair, speedup=speedup, explanation=measured), inferred.effects


def _inferred(old: _Entry, new: _Entry, speedup: Estimate) -> Explanation:
    sides = old.side.kernels, new.side.kernels
    return explain(*sides, speedup) if have_counters(*sides) else Explanation()


def _measured(factor: Factor, variants: Mapping[str, VariantResult]) -> Effect:
    edge, weight = factor.edges[0]
    first, second = (edge.parent, edge.child) if weight > 0 else (edge.child, edge.parent)
    loss = accuracy_loss(variants[first], variants[second])
    cost = f" The error goes from {loss}." if loss else ""
    if len(factor.edges) > 1:
        steps = Amount("Measured steps", len(factor.edges), Unit.WHOLE)
        evidence = Evidence("The mean of {} measured steps, such as {} to {}.{}", steps, first, second, cost)
    else:
        summary = variants[edge.child].summary.rstrip(".") if weight > 0 else ""
        evidence = Evidence("The step from {} to {}.{}{}", first, second, summary and f" {summary}.", cost)
    speedup = factor.speedup
    confidence = "low" if speedup.too_close_to_call else "high"
    return Effect(
        factor.name, speedup.value, "measured", evidence, confidence, speedup.noise, undone=weight < 0
    )


def _entries(run: Run) -> dict[Path, _Entry]:
    kernels = kernels_by_variant(run)
    entries: dict[Path, _Entry] = {}
    for family in run.families:
        for problem in family.problems:
            timings = Timings([variant for variant in problem.variants if variant.is_timed])
            for variant in problem.variants:
                path = (family.name, problem.name, variant.name)
                time = timings.median_ns(variant.name) if variant.is_timed else None
                if time and family.timing == "wall":
                    time = time.with_noise(HOST_BETWEEN_PROCESSES)
                side = Side(variant.name, kernels.get(path, ()), time, variant)
                entries[path] = _Entry(path, side, variant, problem.sizes)
    return entries


def _named_as(others: Mapping[Path, _Entry], entries: Mapping[Path, _Entry]) -> dict[Path, _Entry]:
    """The entries, under the names of the others that have theirs as an alias."""
    renamed: dict[Path, Path] = {
        (*path[:2], alias): path
        for path, other in others.items()
        for alias in other.variant.aliases
        if path not in entries
    }
    return {renamed.get(path, path): entry for path, entry in entries.items()}


def _pair(old: _Entry, new: _Entry, reason: str, shared_noise: float) -> Pair:
    pair = Pair("paired", old.side, new.side, new.path[:2], (reason,))
    if not (old.side.time_ns and new.side.time_ns):
        return pair
    speedup = old.side.time_ns.over(new.side.time_ns).with_noise(shared_noise)
    if speedup.too_close_to_call:
        return replace(pair, speedup=speedup)
    explanation = _inferred(old, new, speedup)
    if not explanation.effects:
        explanation = replace(explanation, effects=_size_effect(old, new, speedup.value))
    return replace(pair, speedup=speedup, explanation=explanation)


def _size_effect(old: _Entry, new: _Entry, speedup: float) -> tuple[Effect, ...]:
    """Without counters, the declared work still tells a smaller problem from a faster kernel."""
    declared = [
        (old.variant.flops, new.variant.flops, Unit.FLOPS),
        (old.variant.bytes, new.variant.bytes, Unit.BYTES),
    ]
    known = [(ours, theirs, unit) for ours, theirs, unit in declared if ours and theirs]
    if old.sizes == new.sizes or old.path[0] != new.path[0] or not known:
        return ()
    ours, theirs, unit = min(known, key=lambda work: abs(math.log(work[0] / work[1] / speedup)))
    amounts = (Amount("Declared work", work, unit) for work in (ours, theirs))
    evidence = Evidence("The declared work went from {} to {}.", *amounts)
    return (
        (Effect(Cause.PROBLEM_SIZE.value, ours / theirs, "inferred", evidence, "medium"),)
        if ours != theirs
        else ()
    )
