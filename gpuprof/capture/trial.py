"""One problem on the GPU: binds each variant, checks it and times it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache

import cupy
import nvtx

from gpuprof.capture.checking import WrongResult, checked_error, fresh_output
from gpuprof.capture.gpu import CupyGpu
from gpuprof.capture.suites import describe_error
from gpuprof.capture.sustained import SustainedLoad, energy_of
from gpuprof.capture.timing import Effort, stopwatch
from gpuprof.capture.worker import Announce
from gpuprof.errors import GpuprofError
from gpuprof.model import Status, VariantResult
from gpuprof.model.fair_pairs import fair_pairs, numerics_of
from gpuprof.suite import Family, Problem, Step, Unsupported, Variant

NVTX_DOMAIN = "gpuprof"
_SHORTEST_ENERGY_STEP_NS = 100_000  # below this the host may not keep the GPU busy


class Trial:
    """`announce` hears which variant is about to use the GPU, so that a fault can be pinned on it."""

    def __init__(
        self,
        gpu: CupyGpu,
        family: Family,
        problem: Problem,
        announce: Announce = lambda _variant, **_how: None,
    ) -> None:
        self._gpu, self._family, self._problem, self._announce = gpu, family, problem, announce
        self._variants = {variant.name: variant for variant in family.variants}
        self._steps: dict[str, Step] = {}
        self.results: dict[str, VariantResult] = {}
        announce(None)
        before = _allocated_bytes()
        with _ranges(family.name, problem.name):
            self.workload = family.prepare(gpu, **problem.sizes)
        self._workload_bytes = _allocated_bytes() - before
        self._expected = cache(self.workload.expected)

    def bind(self, variant: Variant) -> Step:
        kernels = [self._gpu.load(kernel) for kernel in variant.kernels]
        with _ranges(self._family.name, self._problem.name, variant.name):
            return variant.bind(self._gpu, self.workload, *kernels)

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        """The variant's NVTX ranges and its own context."""
        self._announce(name)
        with ExitStack() as stack:
            if context := self._variants[name].context:
                stack.enter_context(context(self._gpu, self.workload))
            stack.enter_context(_ranges(self._family.name, self._problem.name, name))
            yield

    def admit(self, declared: Sequence[VariantResult]) -> None:
        """Binds and checks these variants. Those that pass are ready to be timed."""
        with _ranges(self._family.name, self._problem.name):
            self._expected()  # now, before any variant could damage the inputs
        for result in declared:
            variant = self._variants[result.name]
            self._announce(variant.name, compiling=variant.role == "vendor")
            self.results[variant.name] = result
            with self._judging(variant.name):
                self._gpu.shapes.clear()
                before = _allocated_bytes()
                self._steps[variant.name] = self.bind(variant)
                peak = self._workload_bytes + _allocated_bytes() - before
                self._record(
                    variant.name,
                    shapes=tuple(dict.fromkeys(self._gpu.shapes)),
                    flops=self.workload.flops,
                    bytes=variant.bytes(self.workload) if variant.bytes else self.workload.bytes,
                    peak_memory_bytes=peak if variant.kernels else None,  # a library allocates out of sight
                )
                self._check(variant)

    def time(self, effort: Effort) -> None:
        cold, wall = self._family.cache == "cold", self._family.timing == "wall"
        samples = stopwatch().interleave(self._steps, effort, cold=cold, wall=wall, around=self.running)
        for name, taken in samples.items():
            self._record(name, samples=tuple(taken))
            with self._judging(name):
                self._check(self._variants[name])  # again, for a variant that is right only the first time

    def sustain(self, *, pairs: bool, energy: bool) -> None:
        """Times the fair pairs under sustained load, and measures the energy of every timed variant."""
        monitor, wall = stopwatch().monitor, self._family.timing == "wall"
        load = SustainedLoad(self._steps, monitor, self.running, wall)
        timed = [self.results[name] for name in self._steps]
        # The power limit lowers the SMs' clock and not the memory's, so it leaves a stream of bytes alone.
        chosen = [
            (step, vendor)
            for step, vendor in fair_pairs(timed, self._family.numerics)
            if pairs and (step.is_flop_heavy or self._problem.tokens)
        ]
        paired = {result.name for pair in chosen for result in pair}
        # These come first, to heat the card for the pairs.
        for result in timed if energy and monitor.counts_energy else ():
            is_wanted = self._problem.tokens or result.median_ns >= _SHORTEST_ENERGY_STEP_NS
            if result.role != "sweep" and result.name not in paired and is_wanted:
                self._record(result.name, energy_joules=load.energy(result))
        for pair in chosen:
            for name, stretches in load.alternate(*pair).items():
                self._record(name, sustained=tuple(stretches), energy_joules=energy_of(stretches))
        monitor.wait_until_unthrottled()  # for the next problem's timing

    def _check(self, variant: Variant) -> None:
        tolerance = self._family.tolerance if variant.tolerance is None else variant.tolerance
        with self.running(variant.name):
            expected = variant.expected(self.workload) if variant.expected else self._expected()
            output = fresh_output(self._steps[variant.name], self.workload)
            error = checked_error(output, expected, tolerance)
            # A vendor's own `expected` is of another task, such as a copy, unless it lists numerics.
            numerics = numerics_of(self.results[variant.name], self._family.numerics)
            if variant.expected and (variant.role != "vendor" or numerics):
                # Right for its own inputs, such as quantised ones. Record what those cost.
                error = checked_error(output, self._expected())
        self._record(variant.name, error=error)

    @contextmanager
    def _judging(self, name: str) -> Iterator[None]:
        """Turns what goes wrong with one variant into its status."""
        try:
            yield
        except Unsupported as error:
            self._reject(name, "skipped", str(error))
        except WrongResult as error:
            self._reject(name, "wrong", f"at {describe_sizes(self._problem.sizes)}, {error}")
        except cupy.cuda.memory.OutOfMemoryError:
            if self._family.shrink:
                raise
            self._reject(name, "skipped", "does not fit in this GPU's free memory")
        except Exception as error:
            cupy.cuda.Device().synchronize()  # raises after a fault, which leaves the context unusable
            self._reject(
                name, "failed", str(error) if isinstance(error, GpuprofError) else describe_error(error)
            )

    def _reject(self, name: str, status: Status, reason: str) -> None:
        self._steps.pop(name, None)
        self._record(name, status=status, reason=reason, samples=())

    def _record(self, name: str, **facts: object) -> None:
        self.results[name] = replace(self.results[name], **facts)  # type: ignore[arg-type]


def describe_sizes(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())


@contextmanager
def _ranges(*names: str) -> Iterator[None]:
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(nvtx.annotate(name, domain=NVTX_DOMAIN))
        yield


def _allocated_bytes() -> int:
    return int(cupy.get_default_memory_pool().used_bytes())
