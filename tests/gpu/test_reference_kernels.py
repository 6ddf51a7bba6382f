"""Small problems, in this process, so that `make sanitize` can run them under compute-sanitizer."""

import pytest

from gpuprof.capture.suites import families_of

pytestmark = pytest.mark.gpu

FAMILIES = families_of("reference_kernels")


@pytest.mark.parametrize("name", FAMILIES)
def test_every_variant_passes_its_checks(name):
    from gpuprof.capture.compiler import precompile
    from gpuprof.capture.gpu import CupyGpu
    from gpuprof.capture.plan import Plan
    from gpuprof.capture.trial import Trial

    class Untimed(CupyGpu):
        def fastest(self, candidates):
            """A sanitizer must see every candidate, and once is enough."""
            steps = [candidate() for candidate in candidates]
            return lambda: [step() for step in steps]

    gpu, family = Untimed(), FAMILIES[name]
    precompile([kernel for variant in family.variants for kernel in variant.kernels], gpu.device.cc)
    # Libraries are left out: racecheck reports hazards inside cuBLAS's and cuDNN's own kernels.
    ours = [variant for variant in Plan(family).declaration()[1].values() if variant.role != "vendor"]
    results = []
    for problem in family.checks:
        trial = Trial(gpu, family, problem)
        trial.admit(ours)
        results += trial.results.values()

    assert [(result.name, result.reason) for result in results if result.status in ("wrong", "failed")] == []
    passed = {result.name for result in results if result.status == "ok"}
    assert passed
    if gpu.device.cc == "9.0":  # Hopper runs every step; a sweep may hold impossible settings
        assert {variant.name for variant in family.variants if variant.role == "step"} <= passed
