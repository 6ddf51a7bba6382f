"""What the worker process does for the runner. A suite holds closures, so tasks name it and load it here."""

import gc
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import cupy
from cupy_backends.cuda.libs import nvrtc

from gpuprof.capture import ceilings, launch_cost, libraries, timing
from gpuprof.capture.gpu import CupyGpu, release_memory
from gpuprof.capture.plan import result_of
from gpuprof.capture.suites import families_of
from gpuprof.capture.trial import Trial
from gpuprof.capture.worker import Announce
from gpuprof.model import Device, LaunchCosts, MeasuredCeiling, ProblemResult, VariantResult
from gpuprof.suite import Family, Problem, Unsupported

OWN_KERNELS = (*timing.KERNELS, *ceilings.KERNELS, *launch_cost.KERNELS)

_gpu = cache(CupyGpu)


def describe_gpu(_announce: Announce) -> tuple[Device, dict[str, str]]:
    driver = cupy.cuda.runtime.driverGetVersion()
    versions = {
        "cupy": cupy.__version__,
        "nvrtc": ".".join(map(str, nvrtc.getVersion())),
        "cuda driver": f"{driver // 1000}.{driver % 1000 // 10}",
    }
    return _gpu().device, versions


def library_versions(_announce: Announce) -> dict[str, str]:
    return libraries.loaded_versions()


def measure_ceilings(_announce: Announce) -> tuple[MeasuredCeiling, ...]:
    return ceilings.measure_ceilings(_gpu())


def measure_launch_costs(_announce: Announce, quick: bool) -> LaunchCosts:
    return launch_cost.measure_launch_costs(_gpu(), quick)


def try_problem(
    announce: Announce,
    suite: str,
    family_name: str,
    problem: Problem,
    variants: Sequence[VariantResult],
    effort: timing.Effort | None,
    *,
    sustained: bool = False,
    energy: bool = False,
) -> ProblemResult:
    """Checks the variants and, given an effort, times them. The problem shrinks until it fits."""
    family = families_of(suite)[family_name]

    def attempt(problem: Problem) -> ProblemResult:
        trial = Trial(_gpu(), family, problem, announce)
        trial.admit(variants)
        if effort:
            trial.time(effort)
        if sustained or energy:
            trial.sustain(pairs=sustained, energy=energy)
        return result_of(problem, trial.results.values())

    while True:
        release_memory()
        gc.freeze()  # what outlives a problem is libraries, and searching PyTorch for garbage takes 0.1 s
        try:
            return attempt(problem)
        except Unsupported as reason:
            skipped = (replace(variant, status="skipped", reason=str(reason)) for variant in variants)
            return result_of(problem, skipped)
        except cupy.cuda.memory.OutOfMemoryError:
            if (smaller := _halved(problem, family)).sizes == problem.sizes:
                raise
            problem = smaller


def _halved(problem: Problem, family: Family) -> Problem:
    sizes = {
        name: max(size // 2, 1) if name in family.shrink else size for name, size in problem.sizes.items()
    }
    return replace(problem, sizes=sizes, tokens=None)  # nothing says which size counts them
