"""Attention and other mixers of a sequence, in Triton."""

import torch
import triton
import triton.language as tl
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from triton.language.extra import libdevice


@triton.jit
def _attend(scores, values, peak, weight, total):
    """One block of an online softmax, with scores in base 2."""
    new_peak = tl.maximum(peak, tl.max(scores, 1))
    shares, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
    total = tl.dot(shares.to(tl.float16), values, total * decay[:, None])
    return new_peak, weight * decay + tl.sum(shares, 1), total


@triton.jit
def _fast_tanh(x):
    return tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=r,r", [x], tl.float32, True, 1)


@triton.jit
def _causal(q, k, v, out, tokens, SKIP: tl.constexpr, FAST: tl.constexpr, LONG_FIRST: tl.constexpr):
    block = tl.num_programs(1) - 1 - tl.program_id(1) if LONG_FIRST else tl.program_id(1)
    rows, channels = block * 64 + tl.arange(0, 64), tl.program_id(0) * tokens * 128 + tl.arange(0, 128)
    queries = tl.load(q + rows[:, None] * 128 + channels[None, :])
    peak, weight = tl.full((64,), -1e4, tl.float32), tl.zeros((64,), tl.float32)
    total = tl.zeros((64, 128), tl.float32)
    for start in range(0, (block + 1) * 64 if SKIP else tokens, 64):
        columns = start + tl.arange(0, 64)
        at = columns[:, None] * 128 + channels[None, :]
        scores = tl.dot(queries, tl.load(k + at).T) * (128**-0.5 / 30)
        scores = (_fast_tanh(scores) if FAST else libdevice.tanh(scores)) * (30 * 1.442695)
        scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e4)
        peak, weight, total = _attend(scores, tl.load(v + at), peak, weight, total)
    tl.store(out + rows[:, None] * 128 + channels[None, :], total / weight[:, None])


@kernel(
    pair("less_work", "Blocks above the diagonal are skipped, not masked.", before={"skip": False}),
    pair("cheaper_math", "The soft cap uses tanh.approx.", before={"fast": False}, tolerance=1e-2),
    pair("async_pipelining", "num_stages goes from 1 to 3.", before={"stages": 1}),
    pair(
        "load_balance",
        "The query blocks with the most keys start first instead of last.",
        before={"heads": 4, "tokens": 8192, "long_first": False},
        after={"heads": 4, "tokens": 8192},
    ),
    cube(
        less_work={"skip": False},
        cheaper_math={"fast": False},
        async_pipelining={"stages": 1},
        tolerance=1e-2,
    ),
)
def capped_attention(skip=True, fast=True, stages=3, long_first=True, heads=24, tokens=2048):
    q, k, v = (random(heads, tokens, 128).half() for _ in range(3))
    out = empty(heads, tokens, 128, dtype=torch.half)

    def step():
        _causal[heads, tokens // 64](q, k, v, out, tokens, skip, fast, long_first, num_stages=stages)
        return out

    return step


@triton.jit
def _paged(q, k, v, table, lengths, out, log_weights, pages, HEADS: tl.constexpr, SPAN: tl.constexpr):
    """A program has HEADS of the 4 query heads that share a cache, and up to SPAN of its pages."""
    cache, split = tl.program_id(0) * HEADS // 4, tl.program_id(1)
    lanes, channels = tl.arange(0, 16), tl.arange(0, 128)
    heads, is_head = tl.program_id(0) * HEADS + lanes, lanes < HEADS
    queries = tl.load(q + heads[:, None] * 128 + channels[None, :], is_head[:, None], 0.0)
    peak, weight = tl.full((16,), -1e4, tl.float32), tl.full((16,), 1.0, tl.float32)
    total = tl.zeros((16, 128), tl.float32)
    for page in range(split * SPAN, tl.minimum((split + 1) * SPAN, tl.load(lengths + cache))):
        slots = tl.load(table + cache * pages + page) * 64 + tl.arange(0, 64)
        at = slots[:, None] * 128 + channels[None, :]
        scores = tl.dot(queries, tl.load(k + at).to(tl.float16).T) * (128**-0.5 * 1.442695)
        peak, weight, total = _attend(scores, tl.load(v + at).to(tl.float16), peak, weight, total)
    parts = heads * tl.num_programs(1) + split
    tl.store(out + parts[:, None] * 128 + channels[None, :], total / weight[:, None], is_head[:, None])
    tl.store(log_weights + parts, peak + tl.log2(weight), is_head)


@triton.jit
def _merge(partial, log_weights, out, SPLITS: tl.constexpr):
    parts, channels = tl.program_id(0) * SPLITS + tl.arange(0, SPLITS), tl.arange(0, 128)
    logs = tl.load(log_weights + parts)
    shares = tl.exp2(logs - tl.max(logs))
    total = tl.sum(tl.load(partial + parts[:, None] * 128 + channels[None, :]) * shares[:, None], 0)
    tl.store(out + tl.program_id(0) * 128 + channels, total / tl.sum(shares))


@kernel(
    pair(
        "shared_memory_tiling less_work",
        "One program serves the 4 query heads of a cache, so each page is loaded once.",
        before={"heads": 1},
    ),
    pair("precision", "The cache is FP8 instead of FP16.", after={"fp8": True}),
    pair(
        "load_balance",
        "Long sequences are split among programs, and a second pass merges the parts.",
        before={"ragged": True},
        after={"ragged": True, "splits": 8},
        tolerance=5e-3,
    ),
)
def paged_decode(heads=4, fp8=False, ragged=False, splits=1, caches=384, pages=128):
    lengths = torch.full((caches,), pages // 8, dtype=torch.int32, device=DEVICE)
    if ragged:
        lengths[:8] = pages
    used = int(lengths.sum())
    q, table = random(caches * 4, 128).half(), empty(caches, pages, dtype=torch.int32)
    table[torch.arange(pages, device=DEVICE) < lengths[:, None]] = random(used).argsort().int()
    k, v = (random(used, 64, 128, dtype=torch.float8_e4m3fn) for _ in range(2))
    if not fp8:
        k, v = k.half(), v.half()
    out, log_weights = empty(caches * 4, 128), empty(caches * 4, splits)
    partial = empty(caches * 4, splits, 128) if splits > 1 else out

    def step():
        grid = (caches * 4 // heads, splits)
        _paged[grid](q, k, v, table, lengths, partial, log_weights, pages, heads, pages // splits)
        if splits > 1:
            _merge[(caches * 4,)](partial, log_weights, out, splits)
        return out

    return step


@triton.jit
def _rotate(x, rates, out, HEADS: tl.constexpr, STRIDED: tl.constexpr, FAST: tl.constexpr):
    """A program turns HEADS of the 32 heads of 8 tokens, one head after another."""
    tokens, pairs = tl.program_id(1) * 8 + tl.arange(0, 8), tl.arange(0, 64)
    angles = tokens[:, None] * tl.load(rates + pairs)[None, :]
    if FAST:
        cos, sin = libdevice.fast_cosf(angles), libdevice.fast_sinf(angles)
    else:
        cos, sin = tl.cos(angles), tl.sin(angles)
    for head in range(HEADS):
        starts = (tokens[:, None] * 32 + tl.program_id(0) * HEADS + head) * 128
        if STRIDED:
            at = starts + 2 * pairs[None, :]
            even, odd = tl.load(x + at), tl.load(x + at + 1)
            tl.store(out + at, even * cos - odd * sin)
            tl.store(out + at + 1, even * sin + odd * cos)
        else:
            at = starts + tl.arange(0, 128)[None, :]
            even, odd = tl.split(tl.load(x + at).reshape(8, 64, 2))
            tl.store(out + at, tl.interleave(even * cos - odd * sin, even * sin + odd * cos))


@kernel(
    pair(
        "coalescing vectorization",
        "Whole heads are loaded and split, instead of even and odd channels at a stride of 2.",
        before={"heads": 8, "strided": True},
        after={"heads": 8},
    ),
    pair("less_work", "Sines and cosines are computed once for 8 heads, not for each.", after={"heads": 8}),
    pair(
        "cheaper_math", "Sines and cosines use the fast instructions.", after={"fast": True}, tolerance=1e-2
    ),
)
def rotary_embedding(heads=1, strided=False, fast=False, tokens=8192):
    x, out = random(tokens, 32, 128).half(), empty(tokens, 32, 128, dtype=torch.half)
    rates = 1e4 ** (torch.arange(64, device=DEVICE) / -64)

    def step():
        _rotate[32 // heads, tokens // 8](x, rates, out, heads, strided, fast)
        return out

    return step


@triton.jit
def _compose(first_decay, first_input, decay, value):
    return first_decay * decay, first_input * decay + value


@triton.jit
def _recur(x, gates, out, steps, width, CHUNK: tl.constexpr, STAGES: tl.constexpr):
    channels = tl.program_id(1) * steps * width + tl.program_id(0) * 256 + tl.arange(0, 256)
    state, offsets = tl.zeros((256,), tl.float32), tl.arange(0, CHUNK)[:, None]
    for start in tl.range(0, steps, CHUNK, num_stages=STAGES):
        at = (start + offsets) * width + channels[None, :]
        decays = tl.exp(-0.5 * tl.sigmoid(tl.load(gates + at).to(tl.float32)))
        inputs = tl.sqrt(1 - decays * decays) * tl.load(x + at)
        if CHUNK > 1:
            decays, inputs = tl.associative_scan((decays, inputs), 0, _compose)
        states = decays * state[None, :] + inputs
        tl.store(out + at, states)
        state = tl.sum(tl.where(offsets == CHUNK - 1, states, 0.0), 0)


@kernel(
    pair("async_pipelining", "The loop over time is pipelined in 4 stages.", after={"stages": 4}),
    pair("instruction_parallelism", "Four steps are loaded at once and scanned.", after={"chunk": 4}),
    pair(
        "occupancy grid_size",
        "num_warps goes from 1 to 4 for the same channels.",
        before={"stages": 12},
        after={"stages": 12, "warps": 4},
    ),
)
def gated_recurrence(chunk=1, stages=1, warps=1, batch=8, steps=512, width=4096):
    x, gates = random(batch, steps, width).half(), random(batch, steps, width).half()
    out = empty(batch, steps, width, dtype=torch.half)

    def step():
        _recur[width // 256, batch](x, gates, out, steps, width, chunk, stages, num_warps=warps)
        return out

    return step
