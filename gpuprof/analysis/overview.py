"""Everything that a report or a dashboard shows of one run. Each part is worked out on first use."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from gpuprof.analysis.copies import copies_of_a_step, copy_totals
from gpuprof.analysis.gaps import Gaps, gaps_of
from gpuprof.analysis.impossible import without_impossible_values
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.kernels import MeasuredKernel, kernels_of
from gpuprof.analysis.launching.launch_payoff import LaunchAnalysis, analyze_launch_costs
from gpuprof.analysis.performance.missing import collect_command
from gpuprof.analysis.portions import Portions
from gpuprof.analysis.programs.breakdown import Breakdown, Part
from gpuprof.analysis.programs.jobs import Jobs
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.programs.tree import Leaf, leaves_of_kernels, leaves_of_step
from gpuprof.analysis.ranges import Range, ranges_of
from gpuprof.analysis.ranks.job import Job, job_of, large_job
from gpuprof.analysis.resources.ceilings import Ceiling, resource_label
from gpuprof.analysis.resources.overrides import CARD, Overrides, checked_overrides
from gpuprof.analysis.run_advice import Opportunity, RunAdvice, best_first, fusions_of, merged_advice, time_of
from gpuprof.analysis.serving.benchmark import Benchmark
from gpuprof.analysis.step_advice import step_advice
from gpuprof.analysis.suites.family import FamilyAnalysis, analyze_families
from gpuprof.analysis.suites.many_problems import ManyProblems, with_many_problems
from gpuprof.analysis.traces.clocks import Clocks, clocks_of
from gpuprof.analysis.traces.pace import slowing_warnings
from gpuprof.analysis.traces.timeline import Timeline, leading, timelines_of
from gpuprof.analysis.traces.work import Work
from gpuprof.model import CopyTotal, Run
from gpuprof.model.suite import MMA_SYNC_BF16

_LEADING_SHARE = 0.9
_MOST_LEADING = 10


@dataclass(frozen=True, eq=False)
class Analysis:
    run: Run
    kernels: tuple[KernelAnalysis, ...] = field(repr=False)  # the longest in all first
    overrides: Overrides = field(default_factory=dict, repr=False)
    large_job: Job | None = field(default=None, repr=False)  # of which `run` has only typical ranks

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        return (*self.run.warnings, *slowing_warnings(self.timelines), *self._unused_ceilings())

    @property
    def has_kernels(self) -> bool:
        """An ablation's combinations stand in `kernels` to be compared, but are whole programs."""
        return bool(self.kernels) and not self.run.is_ablation

    @property
    def launches(self) -> int:
        return sum(entry.kernel.launches for entry in self.kernels)

    @cached_property
    def duration_ns(self) -> float | None:
        """Summed over the launches that have a time."""
        return self.run.kernel_time_ns if self.run.is_profiled else time_of(self.kernels) or None

    @property
    def counter_coverage(self) -> float | None:
        """In a trace with counters, the share of its kernel time that they explain."""
        if self.run.timer != "trace" or not self.run.counters.columns:
            return None
        return sum(entry.share or 0 for entry in self.kernels if entry.kernel.profiled)

    @cached_property
    def leading_kernels(self) -> tuple[KernelAnalysis, ...]:
        """The few that matter: those that fill most of the time or, in a suite, the best variants'."""
        if self.run.is_suite:
            return tuple(entry for kernels in self._best_variants.values() for entry in kernels)
        covered = 0.0
        for count, entry in enumerate(self.kernels[:_MOST_LEADING], start=1):
            covered += entry.share or 0
            if covered >= _LEADING_SHARE:
                return self.kernels[:count]
        return self.kernels[:_MOST_LEADING]

    @cached_property
    def advice(self) -> tuple[RunAdvice, ...]:
        """The best first. A suite's other variants are slow on purpose, so its advice is for the best."""
        if self.run.is_suite:
            by_scope = (
                merged_advice(kernels, self._fusions, scope=scope)
                for scope, kernels in self._best_variants.items()
            )
            return tuple(best_first([entry for advice in by_scope for entry in advice]))
        if self.step and self.run.has_wall_time:
            scope = self.one_rank and f"{self.portions.whole} of {self.one_rank} alone"
            found = step_advice(self.step, self.kernels, self._fusions)
            return tuple(replace(advice, scope=scope) for advice in found)
        return tuple(merged_advice(self.kernels, self._fusions))

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        """The outermost NVTX ranges, the longest first."""
        return ranges_of(self.kernels, self._fusions)

    @property
    def ceilings(self) -> tuple[Ceiling, ...]:
        """Those over the longest kernel, to list. Each kernel is judged at its own clock, by its own."""
        return (*self.kernels[0].ceilings.values(), *self.lower_ceilings) if self.kernels else ()

    @property
    def lower_ceilings(self) -> tuple[Ceiling, ...]:
        """Of an older instruction. They are listed with the roofs, and no kernel is judged by them."""
        older = (found for found in self.run.ceilings if found.resource == MMA_SYNC_BF16)
        return tuple(Ceiling(found.resource, found.per_second, "measured", found.method) for found in older)

    @cached_property
    def missing(self) -> tuple[str, ...]:
        """The catalogue metrics that the diagnosis of a leading kernel lacks."""
        return tuple(dict.fromkeys(key for entry in self.leading_kernels for key in entry.diagnosis.missing))

    @property
    def command(self) -> str | None:
        """The ncu command that collects what is missing."""
        return collect_command(self.missing)

    @cached_property
    def families(self) -> tuple[FamilyAnalysis, ...]:
        return analyze_families(self.run)

    @cached_property
    def many_problems(self) -> tuple[ManyProblems, ...]:
        return with_many_problems(self.families)

    @cached_property
    def serving(self) -> Benchmark | None:
        return Benchmark(self.run.serving, self.step) if self.run.serving else None

    @cached_property
    def timelines(self) -> tuple[Timeline, ...]:
        return tuple(timelines_of(self.run))

    @cached_property
    def ranks(self) -> Job | None:
        return self.large_job or job_of(self.run, self.timelines)

    @cached_property
    def typical_rank(self) -> "Analysis | None":
        """Of a job with too many ranks to list."""
        run = self.ranks and self.ranks.typical_run()
        return analyze(run, self.overrides) if run else None

    @cached_property
    def step(self) -> Step | None:
        """Of the GPU that sets the pace."""
        return self.step_of(leading(self.timelines)) if self.timelines else None

    @property
    def one_rank(self) -> str | None:
        """Whose `step` is, if it is that of one rank among others."""
        if not self.step:
            return None
        timeline = self.step.timeline
        has_peers = self.ranks or (timeline.rank is not None and timeline.trace.world_size != 1)
        return timeline.label if has_peers else None

    @property
    def main_timeline(self) -> Timeline:
        """The one that pages open on: of the typical rank or, among a few, of the one that sets the pace."""
        if not (self.ranks and self.typical_rank):
            return leading(self.timelines)
        typical = self.ranks.slowest_group.typical
        return next(t for t in self.timelines if (t.trace, t.device) == (typical.trace, typical.device))

    def step_of(self, timeline: Timeline) -> Step:
        return Step(self.run, timeline, self.overrides)

    def gaps_of(self, timeline: Timeline) -> Gaps:
        if timeline.work not in self._gaps:
            self._gaps[timeline.work] = gaps_of(self.step_of(timeline))
        return self._gaps[timeline.work]

    @cached_property
    def _gaps(self) -> dict[Work, Gaps]:
        return {}

    @cached_property
    def portions(self) -> Portions:
        return Portions(self.run, self.timelines)

    @cached_property
    def totals(self) -> Breakdown:
        """Over the whole run."""
        if not self.step:
            return Breakdown.of_kernels(entry.kernel for entry in self.kernels)
        return Breakdown.of_trace(self.run, self.step.jobs if len(self.run.traces) == 1 else Jobs(self.run))

    @property
    def breakdown(self) -> Breakdown:
        return self.step.breakdown if self.step else self.totals

    @cached_property
    def leaves(self) -> list[Leaf]:
        """What `breakdown` counts, by kernel and place."""
        kernels = [entry.kernel for entry in self.kernels]
        return leaves_of_step(self.step, kernels) if self.step else leaves_of_kernels(kernels)

    def entry_of(self, kernel: MeasuredKernel) -> KernelAnalysis | None:
        """By its first launch: a comparison groups this run's launches for itself."""
        return self._by_first_launch.get(kernel.first_row)

    def longest_kernel_of(self, part: Part) -> KernelAnalysis | None:
        """Of a part of `breakdown`."""
        job, _, _ = max(part.work.entries, key=lambda entry: entry[2])
        kernel = self._kernels_of_jobs.get(job)
        return self.entry_of(kernel) if kernel else None

    @cached_property
    def clocks(self) -> tuple[Clocks, ...]:
        return tuple(clocks_of(self.run, self.timelines))

    @cached_property
    def copies(self) -> tuple[CopyTotal, ...]:
        return tuple(copy_totals(self.run))

    @property
    def shown_copies(self) -> list[CopyTotal]:
        """Those of a step, where other figures are."""
        return (
            copies_of_a_step(self.run, self.portions.weights) if self.portions.per_step else list(self.copies)
        )

    @cached_property
    def launch_costs(self) -> LaunchAnalysis | None:
        return analyze_launch_costs(self.run.launch_costs)

    @cached_property
    def _by_first_launch(self) -> dict[int, KernelAnalysis]:
        return {entry.kernel.first_row: entry for entry in self.kernels}

    @cached_property
    def _kernels_of_jobs(self) -> dict[object, MeasuredKernel | None]:
        return {leaf.job: leaf.kernel for leaf in sorted(self.leaves, key=lambda leaf: leaf.time_ns)}

    @cached_property
    def _fusions(self) -> tuple[Opportunity, ...]:
        return fusions_of(self.kernels)

    @cached_property
    def _best_variants(self) -> dict[str, list[KernelAnalysis]]:
        """The kernels of each family's best variant, on its first problem."""
        best = {}
        for found in self.families:
            if found.best and found.on_first_problem:
                path = (found.name, found.problem.name, found.best.name)
                kernels = [entry for entry in self.kernels if entry.kernel.variant_path == path]
                best[f"{found.name}: {found.best.name}"] = kernels
        return best

    def _unused_ceilings(self) -> Iterator[str]:
        for name in self.overrides:
            placed = (part for part in self.breakdown.operators if part.roof)
            if any(name in (CARD, part.precision, part.bytes and "dram") for part in placed):
                continue
            used = (entry.roofline.overridden for entry in self.kernels)
            if not any(found if name == CARD else name in found for found in used):
                work = "FLOPs or bytes" if name == CARD else f"work in {resource_label(name)}"
                yield (
                    f"The ceiling given for {name} is not used: no kernel has {work} that the file counts "
                    "and times. `gpuprof profile` counts all work."
                )


def analyze(run: Run, ceilings: Overrides | None = None) -> Analysis:
    """`ceilings` overrides roofs: bytes or FLOPs a second, by memory level or precision."""
    if job := large_job(run):
        return replace(analyze(job.sample(), ceilings), large_job=job)
    overrides, run = checked_overrides(ceilings or {}), without_impossible_values(run)
    kernels = sorted(kernels_of(run), key=lambda kernel: -(kernel.total_ns or 0))
    total_ns = sum(kernel.total_ns or 0 for kernel in kernels)
    entries = tuple(
        KernelAnalysis(
            kernel,
            index,
            kernel.total_ns / total_ns if kernel.total_ns else None,
            run.ceilings,
            overrides,
        )
        for index, kernel in enumerate(kernels)
    )
    return Analysis(run, entries, overrides)
