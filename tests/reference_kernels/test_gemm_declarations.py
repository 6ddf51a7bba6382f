import math
from types import SimpleNamespace

import numpy as np
import pytest

from gpuprof.model import Device
from gpuprof.suite import Unsupported
from reference_kernels.gemm_bf16 import GEMM_BF16, GEMM_BF16_EPILOGUE, ladder
from reference_kernels.gemm_fp32 import GEMM_FP32

each_family = pytest.mark.parametrize(
    "family", [GEMM_FP32, GEMM_BF16, GEMM_BF16_EPILOGUE], ids=lambda f: f.name
)


def host_gpu(sm_count=132):
    """Enough of a Gpu to prepare and bind, on NumPy."""
    generator = np.random.default_rng(0)
    return SimpleNamespace(
        xp=np,
        device=Device(sm_count=sm_count),
        random=lambda shape, dtype="float32", scale=1.0: scale * generator.standard_normal(shape, np.float32),
        empty=lambda shape, dtype="float32": np.empty(shape, np.float32),
        tensor_map=lambda array, box, swizzle: box,
    )


def launches(variant, gpu, work):
    """The grid and the shared bytes of each launch that the variant prepares."""
    seen = []
    kernel = SimpleNamespace(launch=lambda grid, *_, shared_bytes=0: seen.append((grid, shared_bytes)))
    variant.bind(gpu, work, *[kernel] * len(variant.kernels))
    return seen


def named(family, name):
    return next(variant for variant in family.variants if variant.name == name)


def sizes(m, n, k):
    a, w = (np.broadcast_to(0, (rows, k)) for rows in (m, n))
    return SimpleNamespace(m=m, n=n, k=k, a=a, w=w, output=None)


@each_family
def test_each_step_adds_one_optimization_to_another(family):
    steps = [frozenset(variant.optimizations) for variant in family.variants if variant.role == "step"]
    assert len(set(steps)) == len(steps)
    assert [held for held in steps if not any(held - {one} in steps for one in held)] == [frozenset()]


@pytest.mark.parametrize("problem", ["prompt", "decode"])
def test_a_language_model_shape_differs_from_its_baseline_by_the_tile_alone(problem):
    parent, child = (set(step.optimizations) for step in ladder.STEPS if problem in step.problems)
    assert [GEMM_BF16.causes[name] for name in parent ^ child] == ["grid_size"]


@each_family
def test_every_variant_takes_the_last_check_problem_within_hoppers_shared_memory(family):
    gpu = host_gpu()
    work = family.prepare(gpu, **family.checks[-1].sizes)
    for variant in (variant for variant in family.variants if variant.role != "vendor"):
        found = launches(variant, gpu, work)
        assert len(found) == len(variant.kernels)
        assert all(shared_bytes <= 226 * 1024 for _, shared_bytes in found)  # a kB is left for barriers


@pytest.mark.parametrize(("family", "name"), [(GEMM_FP32, "vectorized"), (GEMM_BF16, "mma.sync")])
def test_rows_that_would_misalign_a_vector_are_refused(family, name):
    with pytest.raises(Unsupported, match="multiple"):
        launches(named(family, name), host_gpu(), sizes(64, 66, 64))


@pytest.mark.parametrize(
    ("m", "sm_count", "blocks"), [(4096, 132, 128), (4096, 114, 104), (512, 132, 64), (16, 132, 32)]
)
def test_a_persistent_grid_is_the_fewest_whole_clusters_for_its_rounds(m, sm_count, blocks):
    [(grid, _)] = launches(named(GEMM_BF16, "clusters"), host_gpu(sm_count), sizes(m, 4096, 4096))
    assert grid == (blocks,)


def test_a_check_problem_makes_persistent_blocks_take_a_second_tile():
    work = sizes(**ladder.CHECKS[-1].sizes)
    [((blocks,), _)] = launches(named(GEMM_BF16, "overlapped store"), host_gpu(), work)
    assert blocks < math.ceil(work.m / 128) * math.ceil(work.n / 256)


def test_the_epilogues_reference_is_gelu_of_the_biased_product():
    work = GEMM_BF16_EPILOGUE.prepare(host_gpu(), m=5, n=16, k=24)
    x = np.einsum("ik,jk->ij", work.a, work.w) + work.bias
    exact = x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))
    assert work.expected() == pytest.approx(exact, abs=1e-3)  # how near the tanh form comes
