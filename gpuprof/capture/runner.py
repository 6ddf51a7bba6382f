"""`gpuprof run`: compiles, checks and times a suite's families."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from gpuprof.capture import tasks
from gpuprof.capture.compiler import precompile
from gpuprof.capture.plan import Plan, result_of
from gpuprof.capture.timing import QUICK, THOROUGH
from gpuprof.capture.worker import Worker, WorkerFailure
from gpuprof.model import FamilyResult, ProblemResult, Provenance, Run, VariantResult
from gpuprof.suite import Family, Problem

Progress = Callable[[str], None]


def run_suite(
    worker: Worker, suite: str, families: Sequence[Family], *, quick: bool, progress: Progress
) -> Run:
    """Timings, without counters. `suite` is the file or module that the families came from."""
    plans = [Plan(family, quick) for family in families]
    warnings = []
    device, versions = worker.call(tasks.describe_gpu)
    progress(f"Compiling for the {device.name}")
    kernels = [kernel for plan in plans for variant in plan.variants for kernel in variant.kernels]
    precompile([*kernels, *tasks.OWN_KERNELS], str(device.cc))

    run = Run(
        "run",
        Provenance("run", datetime.now(UTC).isoformat(timespec="seconds"), versions=versions),
        devices=(device,),
    )
    try:
        progress("Measuring this card's ceilings")
        run = replace(run, ceilings=worker.call(tasks.measure_ceilings))
        if any(family.timing == "wall" for family in families):
            progress("Measuring launch costs")
            run = replace(run, launch_costs=worker.call(tasks.measure_launch_costs, quick))
    except WorkerFailure as failure:
        warnings.append(
            f"The micro-benchmarks stopped early, so some of their figures are missing: {failure}"
        )

    libraries: dict[str, str] = {}
    results = tuple(_FamilyRun(worker, suite, plan, progress, libraries).measure() for plan in plans)
    warnings += [
        f"{result.name}: {measured.name} was shrunk to fit this GPU's memory."
        for plan, result in zip(plans, results, strict=True)
        for problem, measured in zip(plan.problems, result.problems, strict=True)
        if measured.sizes != problem.sizes
    ]
    provenance = replace(run.provenance, versions=versions | libraries)
    return replace(run, provenance=provenance, families=results, warnings=tuple(warnings))


@dataclass
class _FamilyRun:
    worker: Worker
    suite: str
    plan: Plan
    progress: Progress
    libraries: dict[str, str]  # their versions, added after each problem: a worker that restarts forgets them
    # A variant that is wrong or fails on any problem is reported so on all, and earns nothing on any.
    rejected: dict[str, VariantResult] = field(default_factory=dict)

    def measure(self) -> FamilyResult:
        family = self.plan.family
        record, declared = self.plan.declaration()
        self.progress(f"Checking {family.name}")
        # A library may compile for each new shape, so it is checked only where it is timed.
        checked = [variant for variant in declared.values() if variant.role != "vendor"]
        for problem in family.checks:
            self._try(problem, checked, timed=False)
        problems = []
        for problem in self.plan.problems:
            self.progress(f"Timing {family.name}: {problem.name}")
            variants = [declared[variant.name] for variant in self.plan.variants_on(problem)]
            problems.append(self._try(problem, variants, timed=True))
            with suppress(WorkerFailure):
                self.libraries.update(self.worker.call(tasks.library_versions))
        return replace(record, problems=tuple(map(self._with_rejections, problems)))

    def _try(self, problem: Problem, variants: list[VariantResult], *, timed: bool) -> ProblemResult:
        """Tries again without the culprit for as long as variants take the worker down."""
        family, quick = self.plan.family, self.plan.quick
        effort = (QUICK if quick else THOROUGH) if timed else None
        sustained, energy = timed and self.plan.is_sustained(problem), timed and self.plan.has_energy(problem)
        while remaining := [variant for variant in variants if variant.name not in self.rejected]:
            try:
                tried = self.worker.call(
                    tasks.try_problem,
                    self.suite,
                    family.name,
                    problem,
                    remaining,
                    effort,
                    sustained=sustained,
                    energy=energy,
                )
            except WorkerFailure as failure:
                reason = str(failure) if failure.variant else f"preparing {problem.name!r} failed: {failure}"
                for variant in remaining:
                    if failure.variant in (variant.name, None):
                        self.rejected[variant.name] = replace(variant, status="failed", reason=reason)
            else:
                results = {result.name: result for result in tried.variants}
                self.rejected |= {n: r for n, r in results.items() if r.status in ("wrong", "failed")}
                return replace(tried, variants=tuple(results.get(v.name, v) for v in variants))
        return result_of(problem, variants)

    def _with_rejections(self, problem: ProblemResult) -> ProblemResult:
        def judged(variant: VariantResult) -> VariantResult:
            if verdict := self.rejected.get(variant.name):
                return replace(
                    variant,
                    status=verdict.status,
                    reason=verdict.reason,
                    samples=(),
                    sustained=(),
                    energy_joules=None,
                )
            return variant

        return replace(problem, variants=tuple(map(judged, problem.variants)))
