"""A made-up GPU on a clock of its own, for testing what the harness does around the kernels."""

from contextlib import contextmanager
from types import SimpleNamespace

from gpuprof.capture.monitor import Load
from gpuprof.model import Sample

WATTS, BOOST_HZ, CAPPED_HZ = 700, 2.0e9, 1.6e9


class Card:
    """It stands in for CUDA's queue and events, the monitor and the stopwatch.

    A step takes its time in a burst, and `slowdown` times that while the card is watched.
    """

    counts_energy = True

    def __init__(self):
        self.monitor = self
        self.host_ns = self.busy_until_ns = 0
        self.is_loaded = False
        self.stretches = []  # the name and seconds of each
        self.cuda = SimpleNamespace(Event=lambda: _Event(self), get_elapsed_time=_milliseconds)

    def step(self, name, microseconds, slowdown=1.0, host_microseconds=5):
        def launch():
            self.host_ns += 1e3 * host_microseconds
            start = max(self.host_ns, self.busy_until_ns)
            self.busy_until_ns = start + 1e3 * microseconds * (slowdown if self.is_loaded else 1)
            self.last = name

        launch.burst_ns = 1e3 * microseconds
        return launch

    def interleave(self, steps, effort, **_how):
        rounds = range(effort.fewest)
        return {name: [Sample(n, step.burst_ns, BOOST_HZ) for n in rounds] for name, step in steps.items()}

    @contextmanager
    def watching(self):
        load, start, self.is_loaded = Load([], [CAPPED_HZ], ("power cap",)), self.host_ns, True
        yield load
        seconds, self.is_loaded = (self.host_ns - start) / 1e9, False
        load.ticks = [(tick / 10, 100 * WATTS * tick) for tick in range(int(10 * seconds))]
        self.stretches.append((self.last, seconds))

    def wait_until_unthrottled(self):
        pass


class _Event:
    def __init__(self, card):
        self._card = card

    def record(self):
        self.time_ns = max(self._card.host_ns, self._card.busy_until_ns)

    @property
    def done(self):
        return self.time_ns <= self._card.host_ns

    def synchronize(self):
        self._card.host_ns = max(self._card.host_ns, self.time_ns)


def _milliseconds(start, end):
    return (end.time_ns - start.time_ns) / 1e6
