"""Ampere and Ada cards lack Hopper's instructions, and give a block less than half its shared memory."""

import math
import os
import struct
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

if not os.environ.get("CI"):
    pytest.importorskip("cupy", reason="compiling needs CuPy and NVRTC")

import ml_dtypes  # noqa: F401 (it teaches NumPy the name "bfloat16")
import numpy as np

from gpuprof.capture.compiler import architecture, compile_kernel
from gpuprof.model import Device
from gpuprof.suite import Kernel, Unsupported
from reference_kernels import FAMILIES
from reference_kernels.launches.stages import THREADS

SHARED_BYTES = 99 * 1024
REGISTERS = 65536
HOPPER_AFTER_THE_BASELINE = {"gemm_fp8", "gemm_bf16_shapes"}
BOUND_THROUGH_THE_DRIVER = {"launches_update", "launches_loop"}

each_card = pytest.mark.parametrize("cc", ["8.6", "8.9"])


def each_family(where):
    return pytest.mark.parametrize("family", list(filter(where, FAMILIES)), ids=lambda family: family.name)


class Ones(np.ndarray):
    """An array of any size that takes no memory, and stays so through elementwise arithmetic."""

    def __new__(cls, shape, dtype="float32"):
        return np.broadcast_to(np.ones((), dtype), shape).view(cls)

    def __array_ufunc__(self, ufunc, method, *inputs, out=None, **options):
        if method != "__call__" or ufunc.signature:  # a reduction, or a matrix product
            return getattr(ufunc, method)(*map(np.asarray, inputs), **options)
        samples = [np.ones(1, x.dtype) if isinstance(x, np.ndarray) else x for x in inputs]
        return Ones(np.broadcast_shapes(*map(np.shape, inputs)), ufunc(*samples).dtype)

    data = SimpleNamespace(ptr=0)

    def __setitem__(self, index, value):
        pass

    def astype(self, dtype, **_):
        return Ones(self.shape, dtype)


class HostCupy:
    cuda = MagicMock()
    random = SimpleNamespace(
        default_rng=lambda _seed: SimpleNamespace(standard_normal=Ones), RandomState=np.random.RandomState
    )

    def __getattr__(self, name):
        return getattr(np, name)

    def stack(self, arrays, axis):
        return Ones(np.stack(arrays, axis).shape)

    def searchsorted(self, _levels, values):
        return Ones(values.shape, "int64")


class SmallGpu:
    xp = HostCupy()

    def __init__(self, cc):
        self.device = Device(cc=cc, sm_count=82, l2_bytes=6 * 2**20)

    def random(self, shape, dtype="float32", scale=1.0):
        return Ones(shape, dtype)

    empty = random

    def graph(self, step):
        return step

    def fastest(self, candidates):
        """As on a real GPU, it is enough that one candidate fits."""
        steps = []
        for candidate in candidates:
            try:
                steps.append(candidate())
            except Unsupported as error:
                refusal = error
        if not steps:
            raise refusal
        return steps[0]


class DoesNotFit(Unsupported):
    pass


class Cubin:
    """A compiled kernel, which refuses the launches that a small card would."""

    def __init__(self, kernel, cc):
        sections = elf_sections(compile_kernel(kernel, cc).read_bytes())
        self.entry = kernel.entry
        self.static_bytes, _ = sections.get(f".nv.shared.{kernel.entry}", (0, 0))
        self.registers = sections[f".text.{kernel.entry}"][1] >> 24

    def launch(self, _grid, block, *_, shared_bytes=0):
        threads = int(np.prod(block))
        if not self.blocks_per_sm(threads, shared_bytes):
            raise DoesNotFit(
                f"{self.entry}: {self.static_bytes:,} + {shared_bytes:,} bytes of shared memory, "
                f"{self.registers} registers x {threads} threads"
            )
        return lambda: None

    def blocks_per_sm(self, threads, shared_bytes=0):
        registers = math.ceil(self.registers / 8) * 8 * threads  # they are handed out eight at a time
        return min(REGISTERS // registers, SHARED_BYTES // max(1, self.static_bytes + shared_bytes))


def elf_sections(image):
    """Each section's size and `info` field, by name."""
    table, entry_bytes, count, names_index = struct.unpack_from("<Q10xHHH", image, 0x28)
    headers = [struct.unpack_from("<I20xQQ4xI", image, table + i * entry_bytes) for i in range(count)]
    names = image[headers[names_index][1] :]
    return {names[name : names.index(0, name)].decode(): (size, info) for name, _, size, info in headers}


def steps_of(family):
    return [variant for variant in family.variants if variant.role == "step"]


def admitted_steps(family, cc):
    admitted = []
    for step in steps_of(family):
        with suppress(Unsupported):
            for kernel in step.kernels:
                architecture(kernel, cc)
            admitted.append(step)
    return admitted


@each_card
@each_family(lambda family: family.name not in BOUND_THROUGH_THE_DRIVER)
def test_every_step_that_a_card_admits_launches_within_its_limits(family, cc):
    gpu, refused = SmallGpu(cc), {}
    for step in admitted_steps(family, cc):
        kernels = [Cubin(kernel, cc) for kernel in step.kernels]
        timed = [problem for problem in family.problems if not step.problems or problem.name in step.problems]
        for problem in (*family.checks, *timed):
            try:
                step.bind(gpu, family.prepare(gpu, **problem.sizes), *kernels)
            except Unsupported as error:
                if problem in timed or isinstance(error, DoesNotFit):  # a check's odd sizes may be refused
                    refused[step.name, problem.name] = str(error)
    assert refused == {}


@each_card
@each_family(lambda family: family.name in BOUND_THROUGH_THE_DRIVER)
def test_kernels_that_only_a_driver_can_bind_leave_room_for_their_block(family, cc):
    for step in admitted_steps(family, cc):
        assert all(Cubin(kernel, cc).blocks_per_sm(THREADS) for kernel in step.kernels), step.name


@each_card
@each_family(lambda family: family.name not in HOPPER_AFTER_THE_BASELINE)
def test_the_admitted_steps_form_a_ladder_from_the_baseline(family, cc):
    every = {frozenset(step.optimizations) for step in steps_of(family)}
    admitted = {frozenset(step.optimizations) for step in admitted_steps(family, cc)}
    baseline = min(every, key=len)
    assert baseline in admitted
    assert len(admitted) > 1
    for step in admitted - {baseline}:
        earlier = {other for other in every if other < step}
        parents = {one for one in earlier if not any(one < other for other in earlier)}
        assert parents & admitted, sorted(step)


@each_card
def test_static_memory_and_registers_count_against_a_launch(cc):
    source = """extern "C" __global__ void hoard(volatile float* p) {
      __shared__ volatile float tile[256];
      float kept[100];
      _Pragma("unroll") for (int i = 0; i < 100; ++i) kept[i] = p[i];
      tile[threadIdx.x] = 1;
      _Pragma("unroll") for (int i = 0; i < 100; ++i) p[i] = kept[i] + tile[i];
    }"""
    launch = partial(Cubin(Kernel(source, "hoard"), cc).launch, 1)
    launch(256, shared_bytes=SHARED_BYTES - 1024)
    with pytest.raises(DoesNotFit):
        launch(256, shared_bytes=SHARED_BYTES - 1023)
    with pytest.raises(DoesNotFit):
        launch((32, 32))
