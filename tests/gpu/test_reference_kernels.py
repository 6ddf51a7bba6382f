"""Small problems, in this process, so that `make sanitize` can run them under compute-sanitizer."""

import pytest

from gpuprof.capture.suites import families_of

pytestmark = pytest.mark.gpu

FAMILIES = families_of("reference_kernels")
AUTOTUNED = {"gemm_bf16_shapes"}


def checked(family, choice=0):
    """Our variants' results on the check problems. A variant that autotunes takes its candidate `choice`."""
    from gpuprof.capture.compiler import precompile
    from gpuprof.capture.gpu import CupyGpu
    from gpuprof.capture.plan import Plan
    from gpuprof.capture.trial import Trial

    class Untimed(CupyGpu):
        def fastest(self, candidates):
            return (offered := list(candidates))[choice % len(offered)]()

    gpu = Untimed()
    precompile([kernel for variant in family.variants for kernel in variant.kernels], gpu.device.cc)
    # Libraries are left out: racecheck reports hazards inside cuBLAS's and cuDNN's own kernels.
    ours = [variant for variant in Plan(family).declaration()[1].values() if variant.role != "vendor"]
    results = []
    for problem in family.checks:
        trial = Trial(gpu, family, problem)
        trial.admit(ours)
        results += trial.results.values()
    return gpu.device.cc, results


@pytest.mark.parametrize("name", FAMILIES)
def test_every_variant_passes_its_checks(name):
    family = FAMILIES[name]
    choices = max(len(variant.kernels) for variant in family.variants) if name in AUTOTUNED else 1
    for choice in range(choices):
        cc, results = checked(family, choice)
        assert [(r.name, r.reason) for r in results if r.status in ("wrong", "failed")] == []
        passed = {result.name for result in results if result.status == "ok"}
        assert passed
        if cc == "9.0":  # Hopper runs every step; a sweep may hold impossible settings
            assert {variant.name for variant in family.variants if variant.role == "step"} <= passed


def test_a_prompt_fills_the_fp8_cache_with_what_it_attended_to(monkeypatch):
    from gpuprof.capture.gpu import CupyGpu
    from reference_kernels import e4m3
    from reference_kernels.decoder_layer import layer

    gpu, family, caches, stored_cache = CupyGpu(), FAMILIES["decoder_layer"], [], layer.stored_cache
    if float(gpu.device.cc) < 8.9:
        pytest.skip("needs FP8 conversions")
    monkeypatch.setattr(layer, "stored_cache", lambda *args: caches.append(stored_cache(*args)) or caches[-1])
    variant = next(variant for variant in family.variants if variant.name == "FP8 cache")
    variant.bind(gpu, family.prepare(gpu, **family.checks[0].sizes), *map(gpu.load, variant.kernels))()
    exact, rounded = caches[0].astype("float32"), e4m3.decode(gpu.xp, caches[1])
    # Half a step of E4M3, and the BF16 cache's own rounding.
    assert bool((abs(rounded - exact) <= (2**-4 + 2**-7) * abs(exact) + 2**-9).all())
