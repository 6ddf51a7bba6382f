"""Attention forward: from three kernels to the FlashAttention-3 design and on, one idea at a time.

Declared work is 4 x 128 FLOPs for each query and key that may see each other. A block has 128 queries, walks
through the keys a tile at a time, and skips wholly masked tiles. The baseline keeps its scores in FP32, as
the fused kernel does: BF16 would move a third fewer bytes, and be wrong for large logits.

- Specialization, overlap and ping-pong all hide the same softmax, so the last finds little left to gain.
- `fused` and `TMA loads` spill a few registers, unlike `async loads` and `wgmma`. The factors include that.
- Persistent blocks save a fixed cost for each tile of queries, which matters for short sequences. Clusters
  pay only where L2 is the limit.
- Lazy rescaling is always right, but does a tile twice where a logit leaps. Unit-variance logits never do, so
  the trained ones are the fairer test: they have a sink, outliers and a maximum that keeps rising.

After changing the overlapped kernels, read their SASS. WARPGROUP.DEPBAR after every HGMMA means that the
assembler serialised the products, and two ahead of the loop's MUFU.EX2 mean that the softmax overlaps
nothing. Both still pass the checks. `copy` and `pin` are there to prevent them.
"""

from dataclasses import replace

from gpuprof.suite import Family, Problem, Variant
from reference_kernels.attention.launch import Block
from reference_kernels.attention.pytorch import BASELINES
from reference_kernels.attention.workload import prepare

UNFUSED = Block(threads=128, keys=64, query_tiles=1, key_and_value_tiles=1, needs="8.0")
FUSED = replace(UNFUSED, key_and_value_tiles=2)
ASYNC = replace(FUSED, key_and_value_tiles=4)
TMA = replace(ASYNC, needs="9.0")
WGMMA = replace(TMA, threads=256, keys=128, needs="9.0a")
SPECIALIZED = replace(WGMMA, threads=384, query_tiles=2)
CLUSTERED = replace(SPECIALIZED, cluster=2)

# Each step under the name of what it adds to the one before it. The baseline adds nothing.
_STEPS = {
    "": Variant(
        "unfused",
        UNFUSED.bind_unfused,
        [UNFUSED.kernel("unfused", entry) for entry in ("scores", "softmax", "values")],
        summary="Scores, softmax and values as three kernels, with tensor-core products",
    ),
    "fusion": Variant(
        "fused",
        FUSED.bind_pointers,
        [FUSED.kernel("fused")],
        summary="One kernel, with a tiled online softmax",
    ),
    "async_pipelining": Variant(
        "async loads",
        ASYNC.bind_pointers,
        [ASYNC.kernel("async_loads")],
        summary="K and V load asynchronously: the FlashAttention-2 design",
    ),
    "TMA": Variant(
        "TMA loads",
        TMA.bind_maps,
        [TMA.kernel("tma")],
        summary="One thread asks TMA for whole tiles",
        aliases=["tma"],
    ),
    "wgmma": Variant(
        "wgmma", WGMMA.bind_maps, [WGMMA.kernel("wgmma")], summary="Warpgroups multiply with wgmma"
    ),
    "warp_specialization": Variant(
        "specialized",
        SPECIALIZED.bind_maps,
        [SPECIALIZED.kernel("specialized")],
        summary="A producer warp loads, and two warpgroups compute out of step",
    ),
    "softmax_overlap": Variant(
        "overlap",
        SPECIALIZED.bind_maps,
        [SPECIALIZED.kernel("overlap", PING_PONG=0, LAZY=0)],
        summary="A tile's softmax runs beside the previous tile's values",
    ),
    "ping_pong": Variant(
        "ping-pong",
        SPECIALIZED.bind_maps,
        [SPECIALIZED.kernel("overlap", PING_PONG=1, LAZY=0)],
        summary="The warpgroups take turns at the tensor cores: the FlashAttention-3 design",
    ),
    "lazy_rescaling": Variant(
        "lazy rescaling",
        SPECIALIZED.bind_maps,
        [SPECIALIZED.kernel("overlap", PING_PONG=1, LAZY=1)],
        summary="The softmax keeps an earlier maximum until a weight grows too large",
    ),
    "persistence": Variant(
        "persistent",
        SPECIALIZED.bind_persistent,
        [SPECIALIZED.kernel("persistent", PING_PONG=1, LAZY=1)],
        summary="One block for each SM loads its next queries while it finishes these",
    ),
    "clusters": Variant(
        "clustered",
        CLUSTERED.bind_persistent,
        [CLUSTERED.kernel("persistent", PING_PONG=1, LAZY=1)],
        summary="Two blocks share each tile of K and V",
        problems=["8192 tokens", "8192 tokens, trained logits"],
    ),
}
LADDER = [
    replace(step, optimizations=list(_STEPS)[1 : rung + 1]) for rung, step in enumerate(_STEPS.values())
]
# Where the ladder ends on a card without Hopper's instructions, within its 99 KB of shared memory.
LAZY_WARPS = Variant(
    "lazy warps",
    ASYNC.bind_pointers,
    [ASYNC.kernel("lazy_warps")],
    optimizations=["fusion", "async_pipelining", "skipped_rescaling"],
    summary="The FlashAttention-2 design, which rescales only when a weight grows too large",
)


def _problem(name: str, batch: int, heads: int, tokens: int, causal: bool, **more: int) -> Problem:
    sizes = {"batch": batch, "heads": heads, "tokens": tokens, "causal": int(causal), **more}
    return Problem(f"{name}, causal" if causal else name, sizes)


_TRAINED = {"logit_spread": 2, "rise": 40}

ATTENTION = Family(
    "attention",
    prepare,
    [
        _problem("8192 tokens", 2, 16, 8192, causal=False),
        replace(
            _problem("8192 tokens, trained logits", 2, 16, 8192, causal=False, **_TRAINED), headline=True
        ),
        _problem("8192 tokens", 2, 16, 8192, causal=True),
        _problem("8192 tokens, trained logits", 2, 16, 8192, causal=True, **_TRAINED),
        _problem("512 tokens", 32, 16, 512, causal=False),
        _problem("512 tokens", 32, 16, 512, causal=True),
    ],
    [*LADDER[:3], LAZY_WARPS, *LADDER[3:], *BASELINES],
    summary="Attention forward in BF16 with FP32 accumulation, head size 128",
    checks=[
        _problem("ragged", 1, 3, 601, causal=False),
        _problem("ragged", 1, 3, 601, causal=True),
        _problem("less than a tile", 2, 1, 7, causal=False),
        _problem("more tiles than blocks", 5, 19, 257, causal=True),
        _problem("wide logits", 1, 2, 700, causal=False, logit_spread=10),
        _problem("trained logits", 1, 3, 777, causal=True, **_TRAINED),
        _problem("huge logits", 1, 2, 333, causal=True, logit_spread=100),
    ],
    tolerance=1e-2,
    precision="tensor_bf16",
    shrink=["heads"],
    causes={
        "skipped_rescaling": "cheaper_math",
        "TMA": "async_pipelining",
        "wgmma": "tensor_cores",
        "warp_specialization": "synchronization",
        "softmax_overlap": "instruction_parallelism",
        "ping_pong": "instruction_parallelism",
        "lazy_rescaling": "cheaper_math",
        "persistence": "async_pipelining",
        "clusters": "cache_locality",
    },
)
