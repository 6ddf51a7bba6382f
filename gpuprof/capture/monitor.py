"""Clocks, throttle reasons and energy, from NVML. It only reads: no setting is ever changed."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import cupy
import pynvml

from gpuprof.model import Sample
from gpuprof.model.clocks import throttle_reasons

# Drivers before 535 have only the second, which CUDA 14's NVML drops.
_REASON_QUERIES = ("nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons")
_POLL_SECONDS = 0.002
_CLOCK_POLL_SECONDS = 0.05
_LONGEST_RECOVERY_SECONDS = 1
_FEWEST_TICKS = 3


@dataclass
class Load:
    """What was read while some work ran."""

    # Of the energy counter: seconds, millijoules.
    ticks: list[tuple[float, int]] = field(default_factory=list)
    clocks_hz: list[float] = field(default_factory=list)
    throttle_reasons: tuple[str, ...] = ()

    @property
    def watts(self) -> float | None:
        """The board's mean power. The energy counter moves in ticks, so this measures tick to tick."""
        if len(self.ticks) < _FEWEST_TICKS:
            return None
        (start, before), (end, after) = self.ticks[0], self.ticks[-1]
        return (after - before) / 1e3 / (end - start)

    @property
    def sm_clock_hz(self) -> float | None:
        return statistics.fmean(self.clocks_hz) if self.clocks_hz else None


class Monitor:
    """Where NVML or one of its queries is not available, the reading is None."""

    def __init__(self) -> None:
        try:
            pynvml.nvmlInit()
            # By bus, as NVML numbers GPUs without regard to CUDA_VISIBLE_DEVICES.
            self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(cupy.cuda.Device().pci_bus_id)
        except pynvml.NVMLError:
            self._handle = None

    def sample(self, round: int, duration_ns: float) -> Sample:
        """A timing, with the state that the GPU is in now."""
        return Sample(
            round,
            duration_ns,
            sm_clock_hz=self._clock_hz(pynvml.NVML_CLOCK_SM),
            memory_clock_hz=self._clock_hz(pynvml.NVML_CLOCK_MEM),
            throttle_reasons=self._throttle_reasons(),
        )

    def wait_until_unthrottled(self) -> None:
        """Sustained load leaves the clocks held down for a moment, and on some cards for good."""
        deadline = time.monotonic() + _LONGEST_RECOVERY_SECONDS
        while self._throttle_reasons() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    @property
    def counts_energy(self) -> bool:
        return self._millijoules() is not None

    @contextmanager
    def watching(self) -> Iterator[Load]:
        """Reads from another thread, so that a slow query never holds up the launches."""
        load, finished = Load(), threading.Event()
        watcher = threading.Thread(target=self._watch, args=(load, finished))
        watcher.start()
        try:
            yield load
        finally:
            finished.set()
            watcher.join()

    def _watch(self, load: Load, finished: threading.Event) -> None:
        """A reading that ends after the work is dropped: the card may already have been idle."""
        last, clock_read_at = self._millijoules(), time.perf_counter()
        while not finished.wait(_POLL_SECONDS):
            millijoules, now = self._millijoules(), time.perf_counter()
            if millijoules is not None and last not in (millijoules, None) and not finished.is_set():
                load.ticks.append((now, millijoules))
            last = millijoules
            if now - clock_read_at >= _CLOCK_POLL_SECONDS:
                clock, reasons = self._clock_hz(pynvml.NVML_CLOCK_SM), self._throttle_reasons()
                clock_read_at = now
                if clock and not finished.is_set():
                    load.clocks_hz.append(clock)
                    load.throttle_reasons = tuple(dict.fromkeys(load.throttle_reasons + reasons))

    def _millijoules(self) -> int | None:
        counted: int | None = self._read(pynvml.nvmlDeviceGetTotalEnergyConsumption)
        return counted

    def _throttle_reasons(self) -> tuple[str, ...]:
        queries = (getattr(pynvml, name) for name in _REASON_QUERIES if hasattr(pynvml, name))
        reasons = next((found for found in map(self._read, queries) if found is not None), 0)
        return throttle_reasons(reasons)

    def _clock_hz(self, clock: int) -> float | None:
        megahertz = self._read(pynvml.nvmlDeviceGetClockInfo, clock)
        return None if megahertz is None else megahertz * 1e6

    def _read(self, query: Callable[..., Any], *args: int) -> Any:
        try:
            return None if self._handle is None else query(self._handle, *args)
        except pynvml.NVMLError:
            return None
