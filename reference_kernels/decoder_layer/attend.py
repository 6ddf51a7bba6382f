"""The layer's attention: the attention family's kernels for a prompt, and a split cache for a decode step."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from gpuprof.suite import Array, Gpu, Kernel, Step, Workload
from reference_kernels import attention
from reference_kernels.attention.launch import Block
from reference_kernels.attention.workload import HEAD_SIZE
from reference_kernels.decode_attention import PARTIAL_FLOATS
from reference_kernels.decoder_layer.launch import Loaded, Switches, layer_kernel
from reference_kernels.decoder_layer.model import GROUP

_THREADS, _BLOCKS_PER_SM = 128, 3
_SOFTMAX_THREADS = 1024
_BATCH = 16  # tokens, as cache_products.cuh has it for BF16
_SOFTMAX = layer_kernel("decode_softmax", "decode_softmax", {"THREADS": _SOFTMAX_THREADS})
_MERGE = layer_kernel("decode_merge", "decode_merge", {})


def kernels(switches: Switches) -> Iterator[Kernel]:
    yield from _for_a_prompt(switches)[1]
    yield from _for_a_step(switches)


def of_a_prompt(
    gpu: Gpu, switches: Switches, loaded: Loaded, queries: Array, cache: Array, out: Array
) -> Iterator[Step]:
    block, own = _for_a_prompt(switches)
    (q,), (keys, values) = queries, gpu.xp.split(cache[0], 2)
    work = Workload(output=out, expected=lambda: None, q=q, k=keys, v=values, tokens=q.shape[1], causal=1)
    fused = block.bind_maps if switches.Hopper_kernels else block.bind_pointers
    yield (fused if switches.fused_attention else block.bind_unfused)(gpu, work, *map(loaded, own))


def of_a_step(
    gpu: Gpu, switches: Switches, loaded: Loaded, queries: Array, cache: Array, out: Array
) -> Iterator[Step]:
    *first, last, merge = map(loaded, _for_a_step(switches))
    sequences, cached_heads, positions, _ = cache.shape
    key_heads, heads = cached_heads // 2, queries.size // HEAD_SIZE
    count = max(1, _BLOCKS_PER_SM * (gpu.device.sm_count or 1) // (sequences * key_heads))
    grid, parts = (count, key_heads, sequences), gpu.empty((heads, count, PARTIAL_FLOATS))
    if switches.fused_attention:
        yield last.launch(grid, _THREADS, queries, cache, parts, positions)
    else:
        (scores, softmax), matrix = first, gpu.empty((heads, ceil(positions / _BATCH) * _BATCH))
        yield scores.launch(grid, _THREADS, queries, cache, matrix, positions)
        yield softmax.launch(heads, _SOFTMAX_THREADS, matrix, matrix.shape[1] // 4)
        yield last.launch(grid, _THREADS, matrix, cache, parts, positions)
    yield merge.launch(heads, HEAD_SIZE, parts, out, count)


def _for_a_prompt(switches: Switches) -> tuple[Block, list[Kernel]]:
    def within_the_layer(block: Block) -> Block:
        return replace(block, group=GROUP, joined=True)

    if switches.Hopper_kernels:
        block = within_the_layer(attention.SPECIALIZED)
        return block, [block.kernel("overlap", PING_PONG=1, LAZY=1)]
    if switches.fused_attention:
        block = within_the_layer(attention.ASYNC)
        return block, [block.kernel("async_loads")]
    block = within_the_layer(attention.UNFUSED)
    return block, [block.kernel("unfused", entry) for entry in ("scores", "softmax", "values")]


def _for_a_step(switches: Switches) -> list[Kernel]:
    def kernel(file: str, entry: str) -> Kernel:
        defines = {
            "THREADS": _THREADS,
            "BLOCKS_PER_SM": _BLOCKS_PER_SM,
            "GROUP": GROUP,
            "FP8": switches.FP8_cache,
        }
        return layer_kernel(
            f"decode_{file}", f"decode_{entry}", defines, "8.9" if switches.FP8_cache else "8.0"
        )

    if switches.fused_attention:
        return [kernel("fused", "fused"), _MERGE]
    return [kernel("unfused", "scores"), _SOFTMAX, kernel("unfused", "values"), _MERGE]
