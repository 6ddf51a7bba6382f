"""Runs steps back to back, until the card is at its power limit: for sustained times and for energy."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import cupy

from gpuprof.capture.monitor import Monitor
from gpuprof.model import Stretch, VariantResult
from gpuprof.suite import Step

_WARM_UP_SECONDS = 0.25  # for each side
_STRETCH_SECONDS = 0.52  # two make a second, even if they run a little faster than the warm-up
_ENERGY_SECONDS = 0.35  # holds three ticks of NVML's counter, which has about ten a second
_PACING_SECONDS = 0.03
_LAST_SHARE = 200  # the last 1/200 of a stretch: a few milliseconds, which fit in the driver's queue


@dataclass(frozen=True)
class SustainedLoad:
    steps: Mapping[str, Step]
    monitor: Monitor
    around: Callable[[str], AbstractContextManager[object]]
    wall: bool  # the host's time counts, so a GPU that waits for it spoils nothing

    def alternate(self, first: VariantResult, second: VariantResult) -> dict[str, list[Stretch]]:
        """In the order A B B A, so that rising heat falls on both alike."""
        paces = {
            variant.name: self._stretch(variant.name, variant.median_ns, _WARM_UP_SECONDS).duration_ns
            for variant in (first, second)
        }
        stretches: dict[str, list[Stretch]] = {name: [] for name in paces}
        for name in (*paces, *reversed(paces)):
            stretches[name].append(self._stretch(name, paces[name], _STRETCH_SECONDS))
        return stretches

    def energy(self, variant: VariantResult) -> float | None:
        """Joules that the board draws for one step."""
        pace = variant.median_ns
        if self.wall:  # back to back, launching overlaps the step before
            pace = self._stretch(variant.name, pace, _PACING_SECONDS).duration_ns
        stretch = self._stretch(variant.name, pace, _ENERGY_SECONDS)
        if stretch.watts is None:  # the counter ticks more slowly here, or warm caches cut the stretch short
            stretch = self._stretch(variant.name, stretch.duration_ns, 2 * _ENERGY_SECONDS)
        return energy_of([stretch])

    def _stretch(self, name: str, pace_ns: float, seconds: float) -> Stretch:
        """Nothing waits for the GPU until the end, so the host runs as far ahead as the driver lets it."""
        step, count = self.steps[name], math.ceil(seconds * 1e9 / pace_ns)
        last = math.ceil(count / _LAST_SHARE)
        start, nearly_over, end = (cupy.cuda.Event() for _ in range(3))
        with self.around(name), self.monitor.watching() as load:
            start.record()
            for _ in range(count - last):
                step()
            nearly_over.record()
            for _ in range(last):
                step()
            end.record()
            host_fell_behind = count > last and nearly_over.done
            end.synchronize()
        return Stretch(
            steps=count,
            duration_ns=float(cupy.cuda.get_elapsed_time(start, end)) * 1e6 / count,
            watts=load.watts,
            sm_clock_hz=load.sm_clock_hz,
            throttle_reasons=load.throttle_reasons,
            starved=host_fell_behind and not self.wall,
        )


def energy_of(stretches: Sequence[Stretch]) -> float | None:
    joules = [s.watts * s.duration_ns / 1e9 for s in stretches if s.watts and not s.starved]
    return statistics.fmean(joules) if joules else None
