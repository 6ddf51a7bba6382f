"""Times what launching costs on this host and GPU, phase by phase, and whole jobs to check the model on."""

import gc
import itertools
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpuprof.model import LaunchCosts, LaunchPhases, LaunchTotal
from gpuprof.suite import Compiled, Gpu, Kernel, Step

if TYPE_CHECKING:
    from gpuprof.capture.gpu import CupyGpu

# The global timer, unlike the cycle counter, gives the same length at any clock.
_SPIN_SOURCE = r"""
__device__ unsigned long long now() {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

extern "C" __global__ void spin(int ns) {
    const unsigned long long end = now() + ns;
    while (now() < end) {}
}
"""
KERNELS = (Kernel(_SPIN_SOURCE, "spin"),)

# The jobs share no kernel count or length with the phases, so that they test the model and do not echo it.
_PHASE_KERNELS, _PHASE_KERNEL_NS = (1, 2, 4, 8, 16, 32, 64, 128, 256), 2_000
_JOB_KERNELS, _JOB_KERNEL_NS, _JOB_REPLAYS = (3, 10, 50, 400), (1_000, 5_000, 25_000), (1, 4, 40)
_LONGEST_JOB_NS, _LONGEST_QUICK_JOB_NS = 60e6, 20e6
_FEW_LAUNCHES = 64  # such timings are the noisiest and the cheapest, so there are more of them
_QUEUED_REPLAYS = 4


def measure_launch_costs(gpu: "CupyGpu", quick: bool) -> LaunchCosts:
    """Phases and jobs take turns in a shuffled order, so that drift and neighbours reach all alike."""
    spin = gpu.load(KERNELS[0])
    longest_ns = _LONGEST_QUICK_JOB_NS if quick else _LONGEST_JOB_NS
    jobs = [
        (kernels, kernel_ns, replays)
        for kernels, kernel_ns, replays in itertools.product(_JOB_KERNELS, _JOB_KERNEL_NS, _JOB_REPLAYS)
        if kernels * replays * max(kernel_ns, 5_000) <= longest_ns
    ]
    # A turn without replays times the phases.
    turns = [*((kernels, _PHASE_KERNEL_NS, 0) for kernels in _PHASE_KERNELS), *jobs]
    turns += 2 * [turn for turn in turns if turn[0] * max(turn[2], 1) <= _FEW_LAUNCHES]
    phases, totals, order = [], [], random.Random(0)
    with _no_garbage_collection():
        _Chain(gpu, spin, max(_JOB_KERNELS), _PHASE_KERNEL_NS).total(replays=2)  # the driver's first use
        for _ in range(3 if quick else 7):
            order.shuffle(turns)
            for kernels, kernel_ns, replays in turns:
                chain = _Chain(gpu, spin, kernels, kernel_ns)
                if replays:
                    totals.append(chain.total(replays))
                else:
                    phases.append(chain.phases())
    return LaunchCosts(tuple(phases), tuple(totals))


@dataclass(frozen=True)
class _Graph:
    replay: Step
    capture_ns: float
    instantiate_ns: float


class _Chain:
    """Kernels of one length, one after another on the current stream."""

    def __init__(self, gpu: Gpu, spin: Compiled, kernels: int, kernel_ns: int) -> None:
        self._cuda, self._spin = gpu.xp.cuda, spin
        self._stream = self._cuda.get_current_stream()
        self._kernels, self._kernel_ns = kernels, kernel_ns
        self._launch_one = spin.launch(1, 1, kernel_ns)
        self._launch_all = _repeated(self._launch_one, kernels)

    def phases(self) -> LaunchPhases:
        self._settle()
        eager_wall = self._wall_ns(self._launch_all)
        eager_host = self._host_ns(self._launch_all)
        with self._graph(self._launch_all) as graph:
            first_replay = self._wall_ns(graph.replay)
            replays = _repeated(graph.replay, _QUEUED_REPLAYS)
            replays_host = self._host_ns(replays)
            replays_gpu = self._gpu_ns(replays, replays_host)
        return LaunchPhases(
            kernels=self._kernels,
            kernel_ns=self._kernel_ns,
            eager_host_ns=eager_host,
            eager_gpu_ns=self._gpu_ns(self._launch_all, eager_host),
            eager_wall_ns=eager_wall,
            capture_ns=graph.capture_ns,
            instantiate_ns=graph.instantiate_ns,
            first_replay_ns=first_replay,
            replay_host_ns=replays_host / _QUEUED_REPLAYS,
            replay_gpu_ns=replays_gpu / _QUEUED_REPLAYS,
        )

    def total(self, replays: int) -> LaunchTotal:
        self._settle()
        eager = self._wall_ns(_repeated(self._launch_all, replays))
        with self._graph(self._launch_all) as graph:
            graphed = (
                graph.capture_ns + graph.instantiate_ns + self._wall_ns(_repeated(graph.replay, replays))
            )
        return LaunchTotal(self._kernels, self._kernel_ns, replays, eager, graphed)

    def _settle(self) -> None:
        """The first graph after a large one is slow, at a cost that belongs to the large one."""
        with self._graph(_repeated(self._launch_one, 2)) as graph:
            self._wall_ns(graph.replay)
        self._wall_ns(self._launch_all)

    @contextmanager
    def _graph(self, step: Step) -> Iterator[_Graph]:
        """Through the runtime, because CuPy's `end_capture` also instantiates."""
        runtime, stream = self._cuda.runtime, self._stream.ptr
        start = time.perf_counter_ns()
        runtime.streamBeginCapture(stream)
        step()
        graph = runtime.streamEndCapture(stream)
        captured = time.perf_counter_ns()
        executable = runtime.graphInstantiate(graph)
        ready = time.perf_counter_ns()
        try:
            yield _Graph(lambda: runtime.graphLaunch(executable, stream), captured - start, ready - captured)
        finally:
            runtime.graphExecDestroy(executable)
            runtime.graphDestroy(graph)

    def _wall_ns(self, step: Step) -> float:
        start = time.perf_counter_ns()
        step()
        self._stream.synchronize()
        return time.perf_counter_ns() - start

    def _host_ns(self, step: Step) -> float:
        start = time.perf_counter_ns()
        step()
        elapsed = time.perf_counter_ns() - start
        self._stream.synchronize()
        return elapsed

    def _gpu_ns(self, step: Step, host_ns: float) -> float:
        """A long kernel holds the GPU while the host queues the step, so the GPU never waits for a launch."""
        start, end = self._cuda.Event(), self._cuda.Event()
        self._spin.launch(1, 1, int(min(2 * host_ns + 200_000, 1e9)))()
        start.record()
        step()
        end.record()
        end.synchronize()
        return float(self._cuda.get_elapsed_time(start, end)) * 1e6


def _repeated(step: Step, times: int) -> Callable[[], None]:
    def run() -> None:
        for _ in range(times):
            step()

    return run


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
