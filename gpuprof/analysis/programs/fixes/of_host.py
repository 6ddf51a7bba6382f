"""Fixes for a host that keeps the GPU waiting."""

from collections.abc import Iterator

import numpy as np

from gpuprof.analysis.evidence import Evidence
from gpuprof.analysis.programs.fixes.fix import MOST_BREAKS, Fix, breaks, count, duration
from gpuprof.analysis.programs.host_time import GRAPH_LAUNCH_NS
from gpuprof.analysis.programs.idle import site_of
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.traces.host import UNRECORDED, named
from gpuprof.causes import Cause
from gpuprof.libraries import calls as cuda

_GAP_LEFT_IN_A_GRAPH = 0.3  # of that between two kernels of a stream
_FEWEST_WORTH_A_GRAPH = 3  # launches
_UNBROKEN_SHARE = 0.75  # of the launches, between two waits
_NEGLIGIBLE = 0.02  # of the step

# What the host does, and the change for a PyTorch program and for any other.
_DETOURS = {
    Cause.INPUT_WAIT: (
        "waits for its input",
        "Give the DataLoader more workers (num_workers, persistent_workers=True, pin_memory=True). If it has "
        "enough, make each sample cheaper: decode and augment ahead of time, or on the GPU.",
        "Load the next batch in another thread while this one is computed.",
    ),
    Cause.HOST_WORK: (
        "does work of its own",
        "Take that work out of the step: do it once and keep the result, do it on the GPU, or, if it "
        "prepares input, move it to a DataLoader's workers.",
        "Take that work out of the step: do it once and keep the result, do it on the GPU, or move it to "
        "another thread.",
    ),
    Cause.ALLOCATION: (
        "allocates and frees memory",
        "Leave memory with the caching allocator: do not call torch.cuda.empty_cache() in the loop, and "
        "reuse pinned buffers. If sizes vary, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
        "Allocate once, before the loop, and reuse the buffers; or use cudaMallocAsync, which pools them.",
    ),
    Cause.COMPILATION: (
        "compiles, tunes or plans",
        "Each new shape is planned anew. Pad to a few fixed shapes (for generation, a static cache) and warm "
        "them up; or choose a path that plans less, such as cudnn.benchmark=False or another SDPA backend.",
        "Load modules and build plans and graphs once, before the loop, and keep them.",
    ),
}
_KEEP_THE_POOL = (
    "Let the memory pool keep what is freed: raise its cudaMemPoolAttrReleaseThreshold, as by default each "
    "wait empties it. Or allocate once, before the loop."
)


def detours(step: Step) -> Iterator[Fix]:
    for cause, (activity, for_pytorch, for_others) in _DETOURS.items():
        if (time_ns := step.plan.host_ns(cause)) < _NEGLIGIBLE * step.replayed_ns and not step.waits(cause):
            continue
        site = site_of(step.host, step.jobs.places, cause) or "the host"
        unplaced = cause == Cause.HOST_WORK and "stacks" not in (step.timeline.trace.options or ())
        for_pytorch += " To see which function it is, trace with with_stack=True." * unplaced
        if cause == Cause.ALLOCATION and named(step.host.calls, cuda.FREES_TO_A_POOL.search).any():
            for_others = _KEEP_THE_POOL
        yield Fix(
            cause,
            step.plan.with_host_time(cause, 0).with_waits(cause, 0),
            Evidence(f"The host {activity} for {{}}, mostly in {{}}.", duration(time_ns), site),
            for_pytorch if step.is_pytorch else for_others,
            "high" if cause == Cause.ALLOCATION or "DataLoader" in site else "medium",
        )


def blocking_reads(step: Step) -> Iterator[Fix]:
    """Of several waits in a step, one is left, as most loops do need a result in the end."""
    cause = Cause.SYNCHRONIZATION
    waits = step.waits(cause)
    kept = float(waits > 1.5 or not step.plan.repeats)
    if waits <= kept:
        return
    reads = step.launches(lambda job: job.is_small_copy and job.direction == "DtoH")
    plan = step.plan.with_waits(cause, kept).with_host_time(cause, kept / waits)
    site = site_of(step.host, step.jobs.places, cause) or "a call"
    often = "once" if round(waits) <= 1 else f"{waits:,.0f} times"
    yield Fix(
        cause,
        plan.with_launches(reads, kept / waits).with_durations(reads, kept / waits),
        Evidence(f"The host waits for the GPU {often}, mostly in {{}}, and its queue runs empty.", site),
        _fewer_waits(step, site),
    )


def _fewer_waits(step: Step, site: str) -> str:
    if not step.is_pytorch:
        return (
            "Wait only where the host needs a result, and check less often. Work in one stream is in order "
            "already, and events order it between streams."
        )
    if "DeviceSynchronize" in site:
        return "Take torch.cuda.synchronize() out of the loop. To time a step, use torch.cuda.Event."
    return (
        "Keep values on the GPU, and read them together or every so many steps. .item(), .cpu(), `if tensor` "
        "and boolean masks all wait; torch.where does not, nor does a copy with non_blocking=True."
    )


def graph(step: Step) -> Iterator[Fix]:
    """For the longest stretch between two waits, where nothing would break it."""
    plan, host = step.plan, step.host
    eager = (host.call_of != UNRECORDED) & ~np.append(host.is_graph_launch, False)[host.call_of]
    unfit = (
        plan.host_ns(cause) > _NEGLIGIBLE * step.replayed_ns
        for cause in (Cause.ALLOCATION, Cause.COMPILATION)
    )
    if eager.sum() < _FEWEST_WORTH_A_GRAPH * plan.steps or breaks(step) > MOST_BREAKS or any(unfit):
        return
    stretches = np.append(np.cumsum(plan.waits) - plan.waits, 0)[plan.calls] % max(plan.waits.sum(), 1)
    sizes = np.bincount(stretches, eager)
    inside = eager & (sizes >= min(sizes.max(), _UNBROKEN_SHARE * eager.sum() / plan.steps))[stretches]
    if sizes.max() < _UNBROKEN_SHARE * eager.sum() / max(plan.steps, 1):
        return
    launches, launching = inside.sum() / plan.steps, plan.host_ns(Cause.LAUNCH_OVERHEAD)
    left = plan.with_launches(inside, 0).host_ns(Cause.LAUNCH_OVERHEAD) + GRAPH_LAUNCH_NS
    replayed = plan.with_launches(inside, _GAP_LEFT_IN_A_GRAPH)
    replayed = replayed.with_host_time(
        Cause.LAUNCH_OVERHEAD, min(left / (replayed.host_ns(Cause.LAUNCH_OVERHEAD) or 1), 1)
    )
    yield Fix(
        Cause.LAUNCH_OVERHEAD,
        replayed,
        Evidence(
            "The host takes {} to launch work that keeps the GPU for {}. One graph could hold {} launches.",
            duration(launching),
            duration(step.work.time_ns),
            count(launches),
        ),
        " ".join(_how_to_graph(step)),
    )


def _how_to_graph(step: Step) -> Iterator[str]:
    graph = f"{step.timeline.work.host.api} graph"
    if step.timeline.graph_launches:
        yield f"These launches are outside the step's {graph}. Capture them too, or do without them."
    elif step.is_pytorch:
        yield f'Replay the step as a {graph}: torch.cuda.graph, or torch.compile(mode="reduce-overhead").'
    else:
        yield f"Replay the step as a {graph}: capture it from its stream once, and launch that in each step."
    yield "Shapes and addresses must stay fixed."
    if step.timeline.tokens and not step.timeline.graph_launches:
        yield 'So the KV cache must not grow: in transformers, pass cache_implementation="static".'
    if waits := round(breaks(step)):
        yield f"The host's {'wait' if waits == 1 else f'{waits} waits'} for the GPU must stay outside it."


FINDERS = (detours, blocking_reads, graph)
