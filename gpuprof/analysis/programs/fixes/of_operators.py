"""Fixes for libraries' kernels, which their user can only call in another way."""

from collections.abc import Callable, Iterator

import numpy as np

from gpuprof.analysis.evidence import Evidence, joined
from gpuprof.analysis.programs.fixes.fix import Fix, count, time_and_share
from gpuprof.analysis.programs.job import ALIGNED_ELEMENTS, Job
from gpuprof.analysis.programs.replay import Floats, Plan
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.programs.tally import listing
from gpuprof.causes import Cause
from gpuprof.libraries import pytorch
from gpuprof.libraries.kernels import Category, converts_layout, has_a_block_a_channel
from gpuprof.model.table import Mask

# What libraries reach of a published peak, and the least that one of their products takes.
_OF_PEAK_FLOPS, _OF_PEAK_BYTES, _SHORTEST_PRODUCT_NS = 0.65, 0.8, 4_000
_SHORTEST_KERNEL_NS = 1_500
_MISALIGNED_SLOWDOWN = 3  # where there are no shapes to go by
_AUTOCAST_LAUNCHING = 1.25
_NUMERICS = "This changes the numerics, so check the accuracy."


def tensor_cores(step: Step) -> Iterator[Fix]:
    def is_plain(job: Job) -> bool:
        is_fp32 = job.precision == "fp32" and job.element_bytes != 2
        return is_fp32 and (job.written_out or job.category != Category.ATTENTION)

    plain = step.work.where(is_plain)
    target = next((name for name in ("tensor_tf32", "tensor_fp16") if name in step.ceilings), None)
    if not (plain and target and "fp32" in step.ceilings):
        return
    gain = step.ceilings[target].per_second / step.ceilings["fp32"].per_second
    scale = _at_roof(step, lambda _: target, gain)
    with_tf32 = (
        'Allow TF32 with torch.set_float32_matmul_precision("high"), which this gain is for, or run'
        if target == "tensor_tf32"
        else "Run"
    )
    yield Fix(
        Cause.TENSOR_CORES,
        step.plan.with_durations(step.launches(is_plain), scale),
        Evidence(
            "FP32 products without tensor cores take {}, in {}.", time_and_share(step, plain), plain.names()
        ),
        f"{with_tf32} the step under torch.autocast. {_NUMERICS}"
        if step.is_pytorch
        else f"Let the library use tensor cores: CUBLAS_TF32_TENSOR_OP_MATH, or 16-bit inputs. {_NUMERICS}",
        "high" if plain.total(lambda job: job.flops) else "medium",
    )


def tuned_convolutions(step: Step) -> Iterator[Fix]:
    """cuDNN's heuristic may pick a kernel without tensor cores for tensors that could use them."""
    plain = step.work.of_category(Category.CONVOLUTION).where(
        lambda job: job.precision == "fp32" and job.element_bytes == 2 and job.flops
    )
    if plain and "tensor_fp16" in step.ceilings:
        words = "Convolutions of 16-bit tensors run without tensor cores for {}."
        yield Fix(
            Cause.TENSOR_CORES,
            step.plan.with_durations(
                step.launches(set(plain.jobs).__contains__), _at_roof(step, lambda _: "tensor_fp16", 1)
            ),
            Evidence(words, time_and_share(step, plain)),
            "Let cuDNN time its other kernels: torch.backends.cudnn.benchmark = True. It does so again for "
            "each new shape.",
            "low",
        )


def narrower_types(step: Step) -> Iterator[Fix]:
    """Tensor cores come first, where they are not used yet."""
    wide = step.work.where(
        lambda job: (job.is_double and job.category != Category.TRANSFERS) or "fp64" in (job.precision or "")
    )
    if wide and step.is_pytorch:
        yield Fix(
            Cause.PRECISION,
            _halved(step.plan, step.launches(set(wide.jobs).__contains__)),
            Evidence("Work in FP64 takes {}, in {}.", time_and_share(step, wide), wide.names()),
            f"Unless FP64 is needed, convert with .float(). It often comes from a NumPy array. {_NUMERICS}",
        )
    matrix = step.kernels.where(lambda job: job.precision)
    if not step.is_pytorch or matrix.share(lambda job: job.precision == "tensor_tf32") < 0.5:
        return
    wide = step.kernels.where(
        lambda job: job.precision == "tensor_tf32" or (job.element_bytes == 4 and job.in_pass != "optimizer")
    )
    plan = _halved(step.plan, step.launches(set(wide.jobs).__contains__))
    yield Fix(
        Cause.PRECISION,
        plan.with_host_time(Cause.LAUNCH_OVERHEAD, _AUTOCAST_LAUNCHING),
        Evidence(
            "Kernels on FP32 tensors take {}, most of it in {}.", time_and_share(step, wide), wide.names()
        ),
        f'Run the forward pass under torch.autocast("cuda", torch.bfloat16). {_NUMERICS}',
    )


def padding(step: Step) -> Iterator[Fix]:
    if not (slow := step.work.where(lambda job: job.misaligned)):
        return
    sizes = sorted({size for job in slow.jobs for size in job.odd_sizes}, reverse=True)[:3]
    padded = listing(
        f"{size} to {-(-size // 64) * 64 if size > 1024 else -(-size // 8) * 8}" for size in sizes
    )
    # Unaligned data cannot go through TMA, so it also gets an older GPU's kernels, which have no wgmma.
    slowdown = _MISALIGNED_SLOWDOWN * (step.architecture.wgmma_gain or 1)
    scale = _at_roof(step, lambda job: job.precision, slowdown)
    yield Fix(
        Cause.ALIGNMENT,
        step.plan.with_durations(step.launches(lambda job: job.misaligned), scale),
        Evidence("Kernels for unaligned data take {}, in {}.", time_and_share(step, slow), slow.names()),
        f"Pad {padded}, so that rows begin at multiples of 16 bytes."
        if sizes
        else f"Make their sizes, strides and offsets multiples of {ALIGNED_ELEMENTS} elements.",
        "high" if sizes else "medium",
    )


def channels_last(step: Step) -> Iterator[Fix]:
    if not (conversions := step.work.where(lambda job: converts_layout(job.name))):
        return
    plan = _without(step.plan, step.launches(set(conversions.jobs).__contains__))
    found = [Evidence("cuDNN converts between NCHW and NHWC for {}.", time_and_share(step, conversions))]
    sms = step.device.sm_count or 0
    if narrow := step.work.where(lambda job: has_a_block_a_channel(job.name) and (job.blocks or sms) < sms):
        busy_share = step.each(lambda job: (job.blocks or sms) / sms)
        plan = plan.with_durations(step.launches(set(narrow.jobs).__contains__), busy_share)
        words = "In NCHW, batch norm has a block for each channel, and leaves SMs idle for {}."
        found.append(Evidence(words, time_and_share(step, narrow)))
    yield Fix(
        Cause.LAYOUT,
        plan,
        joined(*found),
        "Keep the model and its input in NHWC: .to(memory_format=torch.channels_last)."
        if step.is_pytorch
        else "Keep the tensors in NHWC.",
        "high",
    )


def fewer_copies(step: Step) -> Iterator[Fix]:
    def is_droppable(job: Job) -> bool:
        inside = any(pytorch.COPIES_FOR_ITSELF.match(operator.name) for operator in job.place.operators)
        return job.category == Category.LAYOUT and not (inside or converts_layout(job.name))

    copies = step.work.where(is_droppable)
    if copies and step.is_pytorch:
        sites = listing([str(site) for site in copies.by(lambda job: str(job.place) or job.label)][:3])
        yield Fix(
            Cause.LAYOUT,
            _without(step.plan, step.launches(set(copies.jobs).__contains__)),
            Evidence(
                "{} launches only rearrange data, and take {}, in {}.",
                count(copies.launches),
                time_and_share(step, copies),
                sites,
            ),
            "Drop those that the next operator does not need: products and SDPA take transposed views, and "
            "writing into a buffer spares a torch.cat. The gain is that of dropping them all.",
            "low",
        )


def _at_roof(step: Step, precision: Callable[[Job], str | None], gain_without_shapes: float) -> Floats:
    """The share of each launch's time that would be left at a library's usual rate in that precision."""

    def least_ns(job: Job) -> float:
        peak, dram = step.ceilings.get(precision(job) or ""), step.ceilings.get("dram")
        if not (job.flops and peak):
            return np.nan
        moving = (job.bytes or 0) / (_OF_PEAK_BYTES * dram.per_second) if dram else 0
        return 1e9 * max(job.flops / (_OF_PEAK_FLOPS * peak.per_second), moving)

    durations, least = step.plan.durations.clip(min=1), step.each(least_ns)
    least = np.where(np.isnan(least), durations / gain_without_shapes, least)
    return np.asarray((least + _SHORTEST_PRODUCT_NS) / durations).clip(max=1)


def _halved(plan: Plan, rows: Mask) -> Plan:
    return plan.with_durations(rows, (0.5 + _SHORTEST_KERNEL_NS / 2 / plan.durations.clip(min=1)).clip(max=1))


def _without(plan: Plan, rows: Mask) -> Plan:
    return plan.with_durations(rows, 0).with_launches(rows, 0)


FINDERS = (tensor_cores, tuned_convolutions, narrower_types, padding, channels_last, fewer_copies)
