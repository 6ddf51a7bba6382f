"""Jobs of many ranks, derived from recordings of one H200. No real job is behind them.

Each rank replays a recording's launches with noise and a clock of its own. Collectives are put among them,
with the arguments that PyTorch writes. One ends a transfer's time after its last rank has come, and the work
that depends on it moves back.
"""

import gzip
import json
import random
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import msgspec
import numpy as np

from tests.recordings import DATA

# One training loop, bound by its host, with eight DataLoader workers and with none.
TRAINING, SLOW_LOADER = "programs/02_after", "programs/02_before"
# Another, bound by its GPU, at two batch sizes.
PRODUCTS, DOUBLE_BATCH = "programs/14_after", "programs/14_before"
BUS_BYTES_PER_SECOND = 200e9
_ON_GPU = ("kernel", "gpu_memcpy", "gpu_memset")
_CALLS = ("cuda_runtime", "cuda_driver")
_KERNELS = {"allreduce": "AllReduce_Sum_f32_RING_LL", "_allgather_base": "AllGather_RING_LL"}
_NCCL_STREAM, _LATENCY_US = 20, 3


@dataclass(frozen=True)
class Rank:
    recording: str = TRAINING
    slowdown: float = 1  # of its kernels
    slow_steps: tuple[int, ...] | None = None  # by their places; None is all


@dataclass(frozen=True)
class Collective:
    after: float = 0.9  # this share of a step's launches
    name: str = "allreduce"
    bytes: int = 40_000_000
    size: int | None = None  # of its groups; None is the whole job
    stride: int = 1  # between a group's ranks
    overlaps: bool = False  # the launches that follow do not wait for it
    is_nested: bool = False  # in the operator of the launch before it, and not in one of its own

    def group(self, rank, world):
        size = self.size or world
        first = rank - rank // self.stride % size * self.stride
        return range(first, first + size * self.stride, self.stride)

    def transfer_us(self, size):
        passes = 2 if self.name == "allreduce" else 1
        return 1e6 * self.bytes * passes * (size - 1) / size / BUS_BYTES_PER_SECOND


@dataclass(frozen=True)
class Job:
    ranks: tuple[Rank, ...]
    collectives: tuple[Collective, ...] = (Collective(),)
    reads_loss: bool = False  # so the host waits for the GPU at the end of each step
    is_described: bool = True  # or else it is as other tracers see it: no sizes, groups or numbers of steps
    repeats: int = 1  # of the recording's six steps
    seed: int = 0

    @classmethod
    def of(cls, size, planted=None, usual=TRAINING, **options):
        return cls(tuple((planted or {}).get(rank, Rank(usual)) for rank in range(size)), **options)

    def write(self, folder, missing=()):
        folder.mkdir(exist_ok=True)
        replays = [_Replay(self, rank) for rank in range(len(self.ranks))]
        running = [replay.run() for replay in replays]
        arrivals = [next(each, None) for each in running]
        while arrivals[0]:
            last = defaultdict(float)
            for group, time, _ in arrivals:
                last[group] = max(last[group], time)
            ends = [last[group] + transfer for group, _, transfer in arrivals]
            arrivals = [each.send(end) for each, end in zip(running, ends, strict=True)]
        for rank, replay in enumerate(replays):
            if rank not in missing:
                (folder / f"rank{rank}.json").write_bytes(msgspec.json.encode(replay.trace()))
        return folder


@cache
def _recorded(name, repeats):
    trace = json.loads(gzip.decompress((DATA / f"{name}.json.gz").read_bytes()))
    kept = (*_ON_GPU, *_CALLS, "cpu_op", "user_annotation")
    once = sorted((e for e in trace.pop("traceEvents") if e.get("cat") in kept), key=lambda e: e["ts"])
    steps = [e for e in once if e["name"].startswith("ProfilerStep#")]
    period, events = steps[-1]["ts"] + steps[-1]["dur"] + 50 - steps[0]["ts"], []
    for turn in range(repeats):
        for event in once:
            if event["name"] == "cudaDeviceSynchronize" and turn < repeats - 1:
                continue
            event = event | {"ts": event["ts"] - steps[0]["ts"] + turn * period, "args": {**event["args"]}}
            if "correlation" in event["args"]:
                event["args"]["correlation"] += turn * 10**6
            if event["name"].startswith("ProfilerStep#"):
                event["name"] = f"ProfilerStep#{int(event['name'][13:]) + turn * len(steps)}"
            events.append(event)
    return trace, events


@cache
def _program(name, repeats, collectives, reads_loss):
    """The events, and the host's calls in order: each with its row, its step, and the row of its work."""
    header, events = _recorded(name, repeats)
    events = list(events)
    launched = {e["args"]["correlation"] for e in events if e["cat"] in _ON_GPU}
    launches = [e for e in events if e["cat"] in _CALLS and e["args"]["correlation"] in launched]
    steps = [e for e in events if e["name"].startswith("ProfilerStep#")]
    for step in steps:
        end = step["ts"] + step["dur"]
        own = [call for call in launches if step["ts"] <= call["ts"] <= end]
        for collective in collectives:
            before, args = own[int(collective.after * (len(own) - 1))], {"correlation": 10**9 + len(events)}
            around = [before, *([] if collective.is_nested else _operators_around(before, events))]
            when = {"ts": max(e["ts"] + e["dur"] for e in around) + 0.2, "dur": 0.5, "args": args}
            if not collective.is_nested:
                operator = {"cat": "cpu_op", "name": "record_param_comms", "dur": 0.7, "args": {}}
                events.append(before | operator | {"ts": when["ts"] - 0.1})
            events.append(before | when | {"name": "cudaLaunchKernelExC"})
            kernel = {"cat": "kernel", "name": f"ncclDevKernel_{_KERNELS[collective.name]}", "pid": 0}
            events.append(before | when | kernel | {"tid": _NCCL_STREAM, "collective": collective})
        if reads_loss:
            wait = {"name": "cudaStreamSynchronize", "ts": end - 2, "dur": 1, "args": {"correlation": 0}}
            events.append(step | wait | {"cat": "cuda_runtime"})
    work = {e["args"]["correlation"]: row for row, e in enumerate(events) if e["cat"] in _ON_GPU}
    starts = [step["ts"] for step in steps]
    calls = [
        (row, np.searchsorted(starts, event["ts"]) - 1, work.get(event["args"]["correlation"]))
        for row, event in sorted(enumerate(events), key=lambda item: item[1]["ts"])
        if event["cat"] in _CALLS
    ]
    return header, events, calls


def _operators_around(call, events):
    operators = (e for e in events if e["cat"] == "cpu_op" and e["tid"] == call["tid"])
    return [e for e in operators if e["ts"] <= call["ts"] <= e["ts"] + e["dur"]]


class _Replay:
    """Times are in microseconds."""

    def __init__(self, job, rank):
        self.job, self.rank, self.random = job, rank, random.Random(f"{job.seed} {rank}")
        program = job.ranks[rank].recording, job.repeats, job.collectives, job.reads_loss
        self.header, self.events, self.calls = _program(*program)
        self.host_pace, self.gpu_pace = self.random.gauss(1, 0.01), self.random.gauss(1, 0.005)
        self.delays = [(-np.inf, 0)]  # from each recorded time on, how far waits have set the host back
        self.placed = np.zeros((len(self.events), 2))  # the start and the end of work on the GPU

    def run(self):
        """Yields at each collective its group, the rank's arrival and the transfer's time. Takes its end."""
        plan, free, nccl_free = self.job.ranks[self.rank], 0, 0
        for row, step, work in self.calls:
            call, delay = self.events[row], self.delays[-1][1]
            begun = call["ts"] * self.host_pace + delay
            if "Synchronize" in call["name"]:
                waited = max(begun, free, nccl_free) + _LATENCY_US - begun
                self.delays.append(
                    (call["ts"] + call["dur"] / 2, delay + waited - call["dur"] * self.host_pace)
                )
            if work is None:
                continue
            event = self.events[work]
            start = max(begun + call["dur"] + _LATENCY_US, free + 1)
            if collective := event.get("collective"):
                start, group = max(start, nccl_free + 1), collective.group(self.rank, len(self.job.ranks))
                end = yield group, start, collective.transfer_us(len(group))
                end = nccl_free = end + self.random.uniform(0, 4)
                free = free if collective.overlaps else end
            else:
                is_slow = event["cat"] == "kernel" and (plan.slow_steps is None or step in plan.slow_steps)
                pace = self.gpu_pace * self.random.gauss(1, 0.01) * (plan.slowdown if is_slow else 1)
                end = free = start + event["dur"] * pace
            self.placed[work] = start, end
        yield None

    def trace(self):
        recorded = np.array([(event["ts"], event["ts"] + event["dur"]) for event in self.events])
        since, delays = np.array(self.delays).T
        on_host = recorded * self.host_pace + delays[np.searchsorted(since, recorded) - 1]
        times = np.where(self.placed.any(axis=1, keepdims=True), self.placed, on_host)
        # Its clock is up to a minute off, and drifts by up to 100 parts in a million.
        times = (times * (1 + self.random.uniform(-1e-4, 1e-4)) + self.random.uniform(1e6, 6e7)).round(3)
        events = [
            self._written(event) | {"ts": start, "dur": round(max(end - start, 0), 3)}
            for event, (start, end) in zip(self.events, times.tolist(), strict=True)
        ]
        job = {"backend": "nccl", "rank": self.rank, "world_size": len(self.job.ranks)}
        return self.header | {"distributedInfo": job, "traceEvents": events}

    def _written(self, event):
        if not self.job.is_described and event["name"].startswith("ProfilerStep#"):
            return event | {"name": "step"}
        if not (collective := event.get("collective")):
            return event
        group = collective.group(self.rank, len(self.job.ranks))
        listed = [*group[:29], "...", group[-1]] if len(group) > 30 else group
        elements = collective.bytes // 4
        described = {
            "Collective name": collective.name,
            "In msg nelems": elements if collective.name == "allreduce" else elements // len(group),
            "Out msg nelems": elements,
            "Group size": len(group),
            "dtype": "Float",
            "Process Group Name": str(group.step),
            "Process Group Ranks": f"[{', '.join(map(str, listed))}]",
        }
        shape = {"device": 0, "grid": [16, 1, 1], "block": [640, 1, 1]}
        plain = {key: value for key, value in event.items() if key != "collective"}
        return plain | {"args": event["args"] | shape | (described if self.job.is_described else {})}
