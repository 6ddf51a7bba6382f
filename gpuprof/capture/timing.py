"""Times steps between CUDA events."""

import itertools
import math
import random
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cupy
import numpy as np

from gpuprof.capture.compiler import compile_kernel
from gpuprof.capture.monitor import Monitor
from gpuprof.model import Sample
from gpuprof.suite import Kernel, Step

KERNELS = (Kernel(Path(__file__).with_suffix(".cu"), "gpuprof_delay"),)

_FIRST_DELAY_NS = 100_000
_LONGEST_DELAY_NS = 20_000_000  # a step that outlasts this on the host is waiting for the GPU itself


@dataclass(frozen=True)
class Effort:
    """Take at least `fewest` rounds, then go on until the time is up or there are `most`."""

    fewest: int
    most: int
    seconds: float


THOROUGH = Effort(fewest=12, most=50, seconds=0.6)
QUICK = Effort(fewest=6, most=20, seconds=0.05)
TUNING = Effort(fewest=5, most=15, seconds=0.1)


class Stopwatch:
    def __init__(self) -> None:
        device = cupy.cuda.Device()
        capability = device.compute_capability
        module = cupy.RawModule(path=str(compile_kernel(KERNELS[0], f"{capability[:-1]}.{capability[-1]}")))
        self._delay = module.get_function("gpuprof_delay")
        self._flush = module.get_function("gpuprof_flush")
        self._zeros = cupy.zeros(3 * device.attributes["L2CacheSize"], cupy.uint8)
        self._start, self._end = cupy.cuda.Event(), cupy.cuda.Event()
        self.monitor = Monitor()

    def interleave(
        self,
        steps: Mapping[str, Step],
        effort: Effort,
        *,
        cold: bool = True,
        wall: bool = False,
        around: Callable[[str], AbstractContextManager[object]] = nullcontext,
    ) -> dict[str, list[Sample]]:
        """Times every step once a round, so that drift in clocks and heat falls on all alike."""
        samples: dict[str, list[Sample]] = {name: [] for name in steps}
        delays = dict.fromkeys(steps, _FIRST_DELAY_NS)
        deadline = time.monotonic() + effort.seconds
        for round in itertools.count(-1):  # the first round is a warm-up
            if round >= effort.most or (round >= effort.fewest and time.monotonic() > deadline):
                break
            # A fresh order, so that no step always inherits the same neighbour's heat.
            for name in random.sample(list(steps), len(steps)):
                with around(name):
                    if wall:
                        duration = self._wall_time(steps[name], cold)
                    else:
                        duration, delays[name] = self._kernel_time(steps[name], cold, delays[name])
                if round >= 0:
                    samples[name].append(self.monitor.sample(round, duration))
        return samples

    def _kernel_time(self, step: Step, cold: bool, delay_ns: int) -> tuple[float, int]:
        """The step's time with launch latency kept out, and the delay that achieved that."""
        while True:
            self._set_cache(step, cold)
            self._delay((1,), (1,), (np.int64(delay_ns),))
            self._queue(step)
            host_was_ahead = not self._start.done
            duration = self._elapsed_ns()
            if host_was_ahead or delay_ns >= _LONGEST_DELAY_NS:
                return duration, delay_ns
            delay_ns *= 2

    def _wall_time(self, step: Step, cold: bool) -> float:
        self._set_cache(step, cold)
        cupy.cuda.get_current_stream().synchronize()
        self._queue(step)
        return self._elapsed_ns()

    def _set_cache(self, step: Step, cold: bool) -> None:
        if cold:
            vectors = self._zeros.size // 16
            self._flush((math.ceil(vectors / 256),), (256,), (self._zeros, np.int32(vectors)))
        else:
            step()

    def _queue(self, step: Step) -> None:
        self._start.record()
        step()
        self._end.record()

    def _elapsed_ns(self) -> float:
        self._end.synchronize()
        return float(cupy.cuda.get_elapsed_time(self._start, self._end)) * 1e6


@cache
def stopwatch() -> Stopwatch:
    """One for the process: it holds a buffer three times the size of L2."""
    return Stopwatch()


def time_step(step: Step, repeats: int) -> list[float]:
    """Kernel times in nanoseconds, with warm caches."""
    samples = stopwatch().interleave({"": step}, Effort(repeats, repeats, 0), cold=False)
    return [sample.duration_ns for sample in samples[""]]
