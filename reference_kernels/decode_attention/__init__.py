"""Attention for one new token over a long KV cache, in BF16 and in FP8.

One kernel serves every step: first with more loads in flight, then with each head split among blocks, since
a large GPU has more SMs than there are heads, and then with half the bytes.

FP8's reported error is against the BF16 cache, so it shows what quantising costs on this data. Quantising is
not timed: a server does it once, as each token is appended.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from gpuprof.suite import Compiled, Family, Gpu, Kernel, Problem, Step, Variant, Workload
from reference_kernels.decode_attention.workload import HEAD_SIZE, prepare
from reference_kernels.device_copy import device_copy

HERE = Path(__file__).parent
THREADS = 256
PARTIAL_FLOATS = 2 + HEAD_SIZE  # the size of partial.cuh's record


def _bind(gpu: Gpu, work: Workload, decode: Compiled, merge: Compiled, *, split: bool, fp8: bool) -> Step:
    heads, tokens = len(work.queries), work.tokens
    one_wave = decode.blocks_per_sm(THREADS) * (gpu.device.sm_count or 1)
    count = max(1, one_wave // heads) if split else 1
    parts = gpu.empty((heads, count, PARTIAL_FLOATS))
    (keys, key_scales), (values, value_scales) = work.keys.store(fp8), work.values.store(fp8)
    attend = decode.launch(
        (count, heads), THREADS, work.queries, keys, values, key_scales, value_scales, parts, tokens
    )
    finish = merge.launch(heads, HEAD_SIZE, parts, work.output, count)

    def step() -> None:
        attend()
        finish()

    return step


def _step(name: str, optimizations: list[str], summary: str) -> Variant:
    fp8 = "precision" in optimizations
    in_flight = 4 if "instruction_parallelism" in optimizations else 1
    defines = {"THREADS": THREADS, "IN_FLIGHT": in_flight, "FP8": fp8}
    return Variant(
        name,
        partial(_bind, split="grid_size" in optimizations, fp8=fp8),
        [
            # Flushing denormals makes exp2f one instruction.
            Kernel(HERE / "decode.cu", "decode_parts", defines=defines, options=["--ftz=true"]),
            Kernel(HERE / "merge.cu", "decode_merge"),
        ],
        optimizations=optimizations,
        summary=summary,
    )


_TUNED = ["instruction_parallelism", "grid_size"]

DECODE_ATTENTION = Family(
    "decode_attention",
    prepare,
    [Problem("64 heads, 32768 tokens", {"heads": 64, "tokens": 32768})],
    [
        _step("block per head", [], "One block reads all of a head's BF16 cache"),
        _step("loads in flight", _TUNED[:1], "A thread has four tokens on their way, not one"),
        _step("split cache", _TUNED, "A head's tokens are split among enough blocks to fill the GPU"),
        replace(
            _step("fp8 cache", [*_TUNED, "precision"], "Keys and values in E4M3, with a scale for each head"),
            bytes=lambda work: work.bytes / 2,
            # Checked against what the rounded cache should give, so that rounding cannot hide a fault.
            expected=lambda work: work.expected_from_fp8(),
        ),
        device_copy(lambda work: work.keys.store(fp8=False)[0]),
    ],
    summary="Attention for one new token, head size 128, over a KV cache many times the size of L2",
    checks=[
        Problem("ragged", {"heads": 5, "tokens": 1237}),
        Problem("many heads", {"heads": 131, "tokens": 601}),
        Problem("one token", {"heads": 2, "tokens": 1}),
        Problem("huge logits", {"heads": 3, "tokens": 333, "logit_spread": 100}),
    ],
    tolerance=1e-4,
    numerics=["precision"],
    shrink=["tokens"],
)
