"""The suite API's `Gpu` and `Compiled`, on CuPy."""

import gc
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import cupy
import ml_dtypes
import numpy as np
from cuda.bindings import driver

from gpuprof.capture.compiler import CompileError, compile_kernel
from gpuprof.capture.tensor_map import encode_tensor_map
from gpuprof.capture.timing import TUNING, stopwatch
from gpuprof.model import Device, Dimensions, LaunchShape
from gpuprof.suite import Array, Kernel, Step, Unsupported


class CupyGpu:
    def __init__(self) -> None:
        self.xp = cupy
        self.device = _describe_device()
        self.shapes: list[LaunchShape] = []  # of every launch prepared since this was last cleared
        # A blocking stream, so that our events also enclose what a callable puts on the default stream.
        # Entered for good: after `use()`, the end of anyone's `with stream:` would restore the default one.
        self.stream = cupy.cuda.Stream(non_blocking=False).__enter__()
        self._generator = cupy.random.default_rng()
        self._cubins: dict[str, str] = {}  # a kernel is loaded for every problem, and its files read once

    def load(self, kernel: Kernel) -> "LoadedKernel":
        if (key := repr(kernel)) not in self._cubins:
            self._cubins[key] = str(compile_kernel(kernel, str(self.device.cc)))
        module = cupy.RawModule(path=self._cubins[key])
        try:
            return LoadedKernel(module.get_function(kernel.entry), self.shapes)
        except cupy.cuda.driver.CUDADriverError as error:
            raise CompileError(
                f'Cannot load {kernel.entry!r} ({error}). Check its name, and declare it extern "C".'
            ) from None

    def random(self, shape: int | Sequence[int], dtype: str = "float32", scale: float = 1.0) -> Array:
        size = shape if isinstance(shape, int) else tuple(shape)
        values = self._generator.standard_normal(size, dtype=np.float64 if dtype == "float64" else np.float32)
        values *= scale
        return values.astype(_dtype(dtype), copy=False)

    def empty(self, shape: int | Sequence[int], dtype: str = "float32") -> Array:
        return cupy.empty(shape, _dtype(dtype))

    def graph(self, step: Step) -> Step:
        self.stream.begin_capture()
        try:
            result = step()
        finally:
            graph = self.stream.end_capture()

        def replay(_owner_of_arguments: Step = step) -> object:
            graph.launch()
            return result

        return replay

    def fastest(self, candidates: Iterable[Callable[[], Step]]) -> Step:
        earlier, steps, shapes = len(self.shapes), {}, {}
        refusal = Unsupported("there is no candidate to choose from")
        for name, candidate in ((str(index), candidate) for index, candidate in enumerate(candidates)):
            try:
                steps[name] = candidate()
            except Unsupported as error:
                refusal = error
            shapes[name], self.shapes[earlier:] = self.shapes[earlier:], []
        if not steps:
            raise refusal
        samples = stopwatch().interleave(steps, TUNING)
        best = min(steps, key=lambda name: statistics.median(sample.duration_ns for sample in samples[name]))
        self.shapes += shapes[best]
        return steps[best]

    def tensor_map(self, array: Array, box: Sequence[int], swizzle: int = 0) -> object:
        return encode_tensor_map(array, box, swizzle)


class LoadedKernel:
    def __init__(self, function: Any, shapes: list[LaunchShape]) -> None:
        self._function = function
        self._shapes = shapes

    def launch(
        self, grid: int | Sequence[int], block: int | Sequence[int], *args: object, shared_bytes: int = 0
    ) -> Step:
        function, blocks, threads = self._function, _dimensions(grid), _dimensions(block)
        self._admit(math.prod(threads), shared_bytes)
        shared = function.shared_size_bytes + shared_bytes
        self._shapes.append(
            LaunchShape(function.name, blocks, threads, function.num_regs, shared, function.local_size_bytes)
        )
        return partial(function, blocks, threads, tuple(map(_argument, args)), shared_mem=shared_bytes)

    def blocks_per_sm(self, threads: int, shared_bytes: int = 0) -> int:
        try:
            self._admit(threads, shared_bytes)
        except Unsupported:
            return 0
        count = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        return int(count(self._function.kernel.ptr, threads, shared_bytes))

    def _admit(self, threads: int, shared_bytes: int) -> None:
        """Refuses a launch that cannot fit, and opts in to more than 48 KB of shared memory."""
        function = self._function
        if threads > function.max_threads_per_block:
            raise Unsupported(
                f"asks for {threads} threads a block, and at {function.num_regs} registers a thread "
                f"this kernel can have {function.max_threads_per_block}"
            )
        needed = function.shared_size_bytes + shared_bytes
        if needed > (limit := _attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")):
            raise Unsupported(f"needs {needed:,} bytes of shared memory a block, and this GPU has {limit:,}")
        if shared_bytes > function.max_dynamic_shared_size_bytes:
            function.max_dynamic_shared_size_bytes = shared_bytes


def release_memory() -> None:
    gc.collect()
    cupy.get_default_memory_pool().free_all_blocks()


def _dtype(name: str) -> Any:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def _dimensions(size: int | Sequence[int]) -> Dimensions:
    x, y, z, *_ = *map(int, np.atleast_1d(size)), 1, 1
    return x, y, z


def _argument(value: object) -> object:
    """CuPy would pass Python's numbers as 64 bits, which an `int` or `float` parameter misreads."""
    if type(value) is int:
        return np.int32(value)
    return np.float32(value) if type(value) is float else value


def _attribute(name: str) -> int:
    attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(cupy.cuda.runtime.deviceGetAttribute(int(attribute), cupy.cuda.Device().id))


def _describe_device() -> Device:
    properties = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)
    return Device(
        name=properties["name"].decode(),
        cc=f"{properties['major']}.{properties['minor']}",
        sm_count=_attribute("MULTIPROCESSOR_COUNT"),
        sm_clock_hz=_attribute("CLOCK_RATE") * 1e3,
        memory_clock_hz=_attribute("MEMORY_CLOCK_RATE") * 1e3,
        memory_bus_bits=_attribute("GLOBAL_MEMORY_BUS_WIDTH"),
        memory_bytes=properties["totalGlobalMem"],
        l2_bytes=_attribute("L2_CACHE_SIZE"),
    )
