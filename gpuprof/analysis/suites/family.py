"""What a suite's timings show: each variant's standing, and what each optimization was worth."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gpuprof import units
from gpuprof.analysis import wording
from gpuprof.analysis.changes.accuracy import AccuracyLoss, accuracy_loss
from gpuprof.analysis.changes.headline import change_in_words
from gpuprof.analysis.changes.variant_pairs import kernels_by_variant
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.selection import Path
from gpuprof.analysis.suites.family_steps import LadderStep, steps_of
from gpuprof.analysis.suites.family_variants import FairPair, VariantAnalysis
from gpuprof.analysis.suites.source_diff import source_diff
from gpuprof.analysis.suites.sweeps import Sweep, fastest, sweeps_of
from gpuprof.analysis.suites.switches import fullest, notes_on_switches, simplest_as_fast, uneven_timings
from gpuprof.analysis.suites.vendors import VendorRatio, is_starved, vendor_ratios
from gpuprof.analysis.timing.ablation import Factor, Interaction, factors_between, interactions_of
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.analysis.timing.lattice import Lattice
from gpuprof.analysis.timing.noise import Timings
from gpuprof.model import FamilyResult, ProblemResult, Run
from gpuprof.model.fair_pairs import fair_pairs, numerics_of
from gpuprof.model.suite import InferredReason, TriedAdvice

_OFTEN_THROTTLED = 0.25  # of a variant's samples


@dataclass(frozen=True)
class FamilyAnalysis:
    """One family on one problem."""

    family: FamilyResult
    problem: ProblemResult
    variants: tuple[VariantAnalysis, ...]  # as declared: steps, vendors and the settings of sweeps
    baseline: VariantAnalysis | None  # the step with the fewest optimizations
    best: VariantAnalysis | None  # the fastest step; a sweep's setting only where there are no steps
    end: VariantAnalysis | None  # the best or, of `ablate`, the step with the most switches
    factors: tuple[Factor, ...]  # from the baseline to `end`, in order; they multiply to its speedup
    steps: tuple[LadderStep, ...]  # all of them, on the way to the best or not
    fair_pairs: tuple[FairPair, ...]
    interactions: tuple[Interaction, ...]
    sweeps: tuple[Sweep, ...]
    notes: tuple[str, ...]
    _lattice: Lattice = field(repr=False, compare=False)
    _timings: Timings = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        return self.family.name

    @property
    def on_first_problem(self) -> bool:
        return self.problem is self.family.problems[0]

    @property
    def on_headline_problem(self) -> bool:
        return self.on_first_problem or self.problem.headline

    @property
    def leaders(self) -> list[VariantAnalysis]:
        """The best, and the fastest step of each other arithmetic that has a vendor."""
        others = [pair.step for pair in self.fair_pairs if pair.step is not self.best]
        return [self.best, *others] if self.best else []

    @property
    def best_vs_vendor(self) -> VendorRatio | None:
        """The family's ratio: the best's or, if no vendor has its numerics, the first fair pair's."""
        return next((versus for v in self.leaders for versus in v.vs_vendors if versus.same_numerics), None)

    @property
    def losses(self) -> tuple[LadderStep, ...]:
        """None of `ablate`, where a factor shows each loss, and some of its many steps lose by chance."""
        steps = () if self.family.is_ablation else self.steps
        return tuple(step for step in steps if step.speedup.verdict == "slower")

    @property
    def headline(self) -> str:
        return self.headline_of(self.best)

    def headline_of(self, end: VariantAnalysis | None) -> str:
        """Of the way from the baseline to this variant."""
        if not (end and end.time_ns):
            return "No variant of its own was timed."
        time, baseline = units.duration(end.time_ns.value), self.baseline
        text = f"The fastest is {end.name}, at {time}" if end is self.best else f"{end.name} takes {time}"
        if baseline and end.speedup and end is not baseline:
            relation = "against" if end.speedup.too_close_to_call else "than"
            text += f": {change_in_words(end.speedup)} {relation} {baseline.name}"
        if end.accuracy_loss:
            text += f", with the error up from {end.accuracy_loss}"
        if end.vs_vendor:
            text += f", and {end.vs_vendor.in_words}"
        if end is self.best and (fair := self.best_vs_vendor) and fair is not end.vs_vendor:
            text += f". At equal numerics, {fair.variant} has {fair.in_words}"
        if len(factors := self.factors if end is self.best else self.factors_to(end.name)) > 1:
            largest = max(factors, key=lambda factor: factor.speedup.value)
            if not (self.family.is_ablation and largest.speedup.verdict != "faster"):
                subject = wording.optimization(largest.name, self.family.is_ablation)
                largest_of = "The largest factor" if end.result.role == "step" else "The best switch"
                text += f". {largest_of} is {subject}, {units.factor(largest.speedup.value)}"
        return f"{text}."

    def label(self, optimization: str) -> str:
        return wording.short_name(optimization, self.family.is_ablation)

    def variant(self, name: str) -> VariantAnalysis:
        return next(variant for variant in self.variants if variant.name == name)

    def factors_to(self, name: str) -> tuple[Factor, ...]:
        """From the baseline to any step. None for a vendor, a sweep's setting or a variant without a time."""
        if not self.baseline or name not in self._lattice.contents:
            return ()
        return factors_between(
            self._lattice, self._timings, self.baseline.name, name, self.problem.sampled_orders
        )

    def steps_behind(self, factor: Factor) -> list[tuple[LadderStep, float]]:
        """The steps that a factor is the weighted mean of, the weightiest first."""
        steps = {(step.parent, step.child): step for step in self.steps}
        return [(steps[e.parent, e.child], w) for e, w in factor.edges if (e.parent, e.child) in steps]

    def inferred_factor(self, factor: Factor) -> float | None:
        """What the counters alone credit to the factor's cause over the same steps, where they can tell."""
        parts = [(step.inferred_for_declared, weight) for step, weight in self.steps_behind(factor)]
        known = [inferred**weight for inferred, weight in parts if inferred is not None]
        return math.prod(known) if known and len(known) == len(parts) else None

    def accuracy_loss_of(self, factor: Factor) -> AccuracyLoss | None:
        """In the weightiest of its steps that has one."""
        return next((step.accuracy_loss for step, _ in self.steps_behind(factor) if step.accuracy_loss), None)

    def reason_for(self, factor: Factor) -> InferredReason | None:
        return next((reason for reason in self.problem.reasons if reason.factor == factor.name), None)

    def measured_alone(self, advice: TriedAdvice) -> Estimate | None:
        """Against the program as it was given, as the prediction is."""
        is_fair = self.baseline and not self.baseline.result.optimizations
        return next((v.speedup for v in self.variants if is_fair and v.name == advice.switch), None)

    def diff(self, step: LadderStep) -> str:
        """The step's change to the source, as a unified diff."""
        return source_diff(
            self.family.sources, self.variant(step.parent).result, self.variant(step.child).result
        )


def analyze_families(run: Run) -> tuple[FamilyAnalysis, ...]:
    """One for each family and problem, a family's problems in their order."""
    kernels = kernels_by_variant(run) if run.is_suite else {}
    return tuple(_analyze(family, problem, kernels) for family in run.families for problem in family.problems)


def factors_of_both(before: Run, after: Run) -> list[tuple[Factor, Factor]]:
    """Of two ablations. With other switches beside it, a switch's factor would mean something else."""
    old, new = (
        {factor.name: factor for found in analyze_families(run) for factor in found.factors}
        for run in (before, after)
    )
    return [(old[name], new[name]) for name in old] if old.keys() == new.keys() else []


def _analyze(
    family: FamilyResult, problem: ProblemResult, kernels: Mapping[Path, tuple[MeasuredKernel, ...]]
) -> FamilyAnalysis:
    timed = [variant for variant in problem.variants if variant.is_timed]
    timings = Timings(timed)
    lattice = Lattice([variant for variant in timed if variant.role == "step"])
    start = next(iter(lattice.contents), None)
    first = next((variant for variant in timed if variant.name == start), None)
    variants = {variant.name: VariantAnalysis(variant) for variant in problem.variants} | {
        variant.name: VariantAnalysis(
            result=variant,
            time_ns=timings.median_ns(variant.name),
            speedup=timings.speedup(start, variant.name) if start else None,
            parent=lattice.parent(variant.name) if variant.role == "step" else None,
            vs_vendors=vendor_ratios(variant, timed, timings, family.numerics),
            kernels=kernels[family.name, problem.name, variant.name],
            accuracy_loss=accuracy_loss(first, variant),
            tokens=problem.tokens,
        )
        for variant in timed
    }
    listed = tuple(variants.values())
    steps, settings = ([v for v in listed if v.result.role == role] for role in ("step", "sweep"))
    best = end = fastest(steps) or fastest(settings)
    holes = _holes(steps, start, best)
    simplest = None
    if family.is_ablation and start and (end := fullest(steps, variants[start])):
        best, holes = fastest(listed), notes_on_switches(problem, steps, variants[start], end)
        simplest = simplest_as_fast(steps, best, timings)
    return FamilyAnalysis(
        family=family,
        problem=problem,
        variants=listed,
        baseline=variants[start] if start else None,
        best=best,
        end=end,
        factors=factors_between(lattice, timings, start, end.name, problem.sampled_orders)
        if start and end
        else (),
        steps=steps_of(lattice, timings, variants, family.causes),
        fair_pairs=tuple(
            FairPair(numerics_of(step, family.numerics), variants[step.name], variants[vendor.name])
            for step, vendor in fair_pairs(timed, family.numerics)
        ),
        interactions=interactions_of(lattice, timings),
        sweeps=sweeps_of(listed, timings, with_reasons=family.is_ablation),
        notes=(
            *holes,
            *([simplest] if simplest else _close_calls(steps, settings, best, timings)),
            *(uneven_timings(timed) if family.is_ablation else ()),
            *_throttling(listed, "combinations" if family.is_ablation else "variants"),
            *(
                f"There is no sustained ratio for {variant.name}: the host could not keep the GPU busy."
                for variant in filter(is_starved, timed)
            ),
        ),
        _lattice=lattice,
        _timings=timings,
    )


def _holes(
    steps: Sequence[VariantAnalysis], start: str | None, best: VariantAnalysis | None
) -> Iterator[str]:
    if not (start and best):
        return
    first = next(set(step.result.optimizations) for step in steps if step.name == start)
    for step in steps:
        held = set(step.result.optimizations)
        if not step.time_ns and len(held) < len(first):
            yield f"{step.name} has no time ({step.result.status}), so speedups are against {start}."
        elif not step.time_ns and first <= held < set(best.result.optimizations):
            yield (
                f"{step.name} has no time ({step.result.status}), so the factors leave out the orders that "
                "pass through it, and join optimizations that only it would tell apart."
            )


def _close_calls(
    steps: Sequence[VariantAnalysis],
    settings: Sequence[VariantAnalysis],
    best: VariantAnalysis | None,
    timings: Timings,
) -> Iterator[str]:
    if not best:
        return

    def lead_over_best(other: VariantAnalysis) -> Estimate:
        return timings.speedup(best.name, other.name)

    if ties := [s.name for s in steps if s.time_ns and s is not best and lead_over_best(s).too_close_to_call]:
        yield f"Too close to call against {best.name}: {', '.join(ties)}."
    if (setting := fastest(settings)) and lead_over_best(setting).verdict == "faster":
        yield f"The sweep's {setting.name} is {change_in_words(lead_over_best(setting))} than {best.name}."


def _throttling(variants: Sequence[VariantAnalysis], noun: str) -> Iterator[str]:
    affected = {
        v.name: [r for r, share in v.throttling.items() if share >= _OFTEN_THROTTLED] for v in variants
    }
    if reasons := dict.fromkeys(reason for found in affected.values() for reason in found):
        count = sum(map(bool, affected.values()))
        yield f"The GPU held its clocks down ({', '.join(reasons)}) while {count} of the {noun} were timed."
