"""One layer of Llama 3.1 8B, from the suite's kernels: RMSNorm, QKV, RoPE, grouped-query attention, a SwiGLU
MLP and the residuals. model.py is the mathematics, and layer.py the launches.

A prompt is bound by the tensor cores and a decode step by DRAM, so the same switches are worth very different
amounts to each. Times are the GPU's, with the host ahead of it as it is within a model. So the graph saves
only the gaps between kernels, and torch.compile's guards, which a model pays once, are not held against it.

- The tensor-core and pipelining switches change the four products, which are 99% of a prompt's FLOPs. Every
  variant has the tiles that suit the pipelined kernel, so the first two would gain a little from their own.
- Fused attention comes after pipelining, so it loads ahead too. Hopper's kernels bring all that the two
  ladders add after mma.sync, from TMA to lazy rescaling.
- Every switch but Hopper's kernels runs on an Ada card, and all but the FP8 cache too on Ampere.
- RoPE lacks Llama 3.1's scaling of the low frequencies, which changes only the table of angles.
- A prompt only writes the FP8 cache. It pays off in the steps that follow.
"""

from dataclasses import replace
from functools import partial
from itertools import compress, product
from math import prod

from gpuprof.suite import Family, Problem, Variant
from reference_kernels.decoder_layer import layer, pytorch
from reference_kernels.decoder_layer.launch import Switches
from reference_kernels.decoder_layer.workload import prepare

_LLAMA = {"heads": 32, "hidden": 14336}
_SMALL = {"heads": 8, "hidden": 896}
PROMPT = Problem("prompt", {**_LLAMA, "tokens": 512}, tokens=512)
DECODE = Problem("decode", {**_LLAMA, "sequences": 8, "cached": 16383}, tokens=8, headline=True)

# The first four build on each other, and the last three run in every combination on top of them.
_LADDER = {
    "tensor_cores": ("tensor cores", "The products use mma.sync"),
    "async_pipelining": ("pipelined products", "The products load several stages ahead"),
    "fused_attention": ("fused attention", "Attention keeps its scores in registers"),
    "fused_epilogues": ("fused epilogues", "Norms, RoPE, SwiGLU and residuals ride on the products"),
}
_ON_TOP = {
    "Hopper_kernels": "the Hopper designs of the products and of attention",
    "CUDA_graph": "one launch of a graph",
    "FP8_cache": "keys and values cached in E4M3",
}


def _variant(name: str, optimizations: list[str], summary: str) -> Variant:
    switches = Switches(**dict.fromkeys(optimizations, True))
    variant = Variant(
        name,
        partial(layer.bind, switches=switches),
        layer.kernels(switches),
        optimizations=optimizations,
        summary=summary,
        problems=[PROMPT.name] if switches.Hopper_kernels else None,
    )
    if not switches.FP8_cache:
        return variant
    return replace(
        variant,
        # A prompt writes both caches, and a decode step reads the smaller alone.
        bytes=lambda work: work.bytes + prod(work.model.cache_shape) * (1 if work.is_prompt else -1),
        # Checked against what the rounded cache should give, so that rounding cannot hide a fault.
        expected=lambda work: work.expected_from_fp8(),
    )


def _variants() -> list[Variant]:
    variants = [_variant("baseline", [], "FP32 FMAs on BF16 tiles, and a kernel for each operation")]
    for rung, (name, summary) in enumerate(_LADDER.values(), 1):
        variants.append(_variant(name, list(_LADDER)[:rung], summary))
    for states in sorted(product((True, False), repeat=len(_ON_TOP)), key=sum)[1:]:
        added = list(compress(_ON_TOP, states))
        name = " + ".join(added).replace("_", " ")
        variants.append(
            _variant(name, [*_LADDER, *added], f"With {', '.join(map(_ON_TOP.__getitem__, added))}")
        )
    return variants


DECODER_LAYER = Family(
    "decoder_layer",
    prepare,
    [PROMPT, DECODE],
    [
        *_variants(),
        Variant("torch.compile", pytorch.bind, role="vendor", summary='In BF16, with mode="reduce-overhead"'),
    ],
    summary="One layer of Llama 3.1 8B in BF16, on a 512-token prompt and on a decode step with a long cache",
    checks=[
        Problem("ragged prompt", {**_SMALL, "tokens": 261}),
        Problem("ragged decode", {**_SMALL, "sequences": 17, "cached": 1436}),
        Problem("short cache", {**_SMALL, "sequences": 3, "cached": 20}),
    ],
    tolerance=2e-2,  # every operation rounds to BF16, and softmax magnifies the logits' share of that
    precision="tensor_bf16",
    shrink=["cached"],
    causes={
        "fused_attention": "fusion",
        "fused_epilogues": "fusion",
        "Hopper_kernels": "tensor_cores",
        "CUDA_graph": "launch_overhead",
        "FP8_cache": "precision",
    },
    numerics=["FP8_cache"],
    counters=False,  # 180 launches, mostly of kernels that the other families profile
)
