"""Serving a language model, in Triton: quantized products, caches, routing, sampling and state spaces."""

import torch
import triton
import triton.language as tl
from cuda_steps import step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from torch.nn.functional import pad
from triton.language.extra import libdevice


@triton.jit
def _int4_group(packed, scales, rows, group, depth):
    """A byte holds weights k and k + 64 of a group of 128."""
    codes = tl.load(packed + rows[:, None] * (depth // 2) + group * 64 + tl.arange(0, 64)[None, :])
    scale = tl.load(scales + rows * (depth // 128) + group)[:, None]
    return ((codes & 15).to(tl.float16) - 8) * scale, ((codes >> 4).to(tl.float16) - 8) * scale


@triton.jit
def _unpack(packed, scales, weight, depth):
    rows, group = tl.program_id(1) * 32 + tl.arange(0, 32), tl.program_id(0)
    low, high = _int4_group(packed, scales, rows, group, depth)
    weight += rows[:, None] * depth + group * 128 + tl.arange(0, 64)[None, :]
    tl.store(weight, low)
    tl.store(weight + 64, high)


@triton.jit
def _int4_linear(x, weight, scales, out, n, depth, TOKENS: tl.constexpr, PACKED: tl.constexpr):
    tokens, rows = tl.program_id(0) * TOKENS + tl.arange(0, TOKENS), tl.program_id(1) * 64 + tl.arange(0, 64)
    total = tl.zeros((64, TOKENS), tl.float32)
    for group in range(depth // 128):
        k = group * 128 + tl.arange(0, 64)
        if PACKED:
            low, high = _int4_group(weight, scales, rows, group, depth)
        else:
            at = weight + rows[:, None] * depth + k[None, :]
            low, high = tl.load(at), tl.load(at + 64)
        inputs = x + tokens[None, :] * depth + k[:, None]
        total = tl.dot(high, tl.load(inputs + 64), tl.dot(low, tl.load(inputs), total))
    tl.store(out + tokens[None, :] * n + rows[:, None], total)


@kernel(
    pair("fusion", "The product unpacks the weights itself.", before={"fused": False}),
    pair("async_pipelining", "num_stages goes from 1 to 3.", before={"stages": 1}),
    pair("register_tiling shared_memory_tiling", "A weight serves 128 tokens, not 32.", before={"tile": 32}),
)
def int4_linear(fused=True, stages=3, tile=128, m=128, n=16384, depth=4096):
    packed = torch.randint(256, (n, depth // 2), dtype=torch.uint8, device=DEVICE)
    x, scales, out = random(m, depth).half(), uniform(n, depth // 128).half(), empty(m, n, dtype=torch.half)
    weight = packed if fused else empty(n, depth, dtype=torch.half)

    def step():
        if not fused:
            _unpack[depth // 128, n // 32](packed, scales, weight, depth)
        _int4_linear[m // tile, n // 64](x, weight, scales, out, n, depth, tile, fused, num_stages=stages)
        return out

    return step


@triton.jit
def _index(queries, keys, gains, lengths, out, capacity, TOGETHER: tl.constexpr, SKIP: tl.constexpr):
    """Scores 512 cached tokens for one of a sequence's two draft tokens, for sparse attention to choose."""
    draft, span = tl.program_id(0 if TOGETHER else 1), tl.program_id(1 if TOGETHER else 0)
    sequence, first = span * 512 // capacity, span * 512 % capacity
    row, length, k = sequence * 2 + draft, tl.load(lengths + sequence), tl.arange(0, 128)
    if SKIP and first >= length:
        return
    heads = row * 16 + tl.arange(0, 16)
    query, gain = tl.load(queries + heads[None, :] * 128 + k[:, None]), tl.load(gains + heads)
    for start in range(0, 512, 128):
        tokens = first + start + tl.arange(0, 128)
        cached = tl.load(keys + (sequence * capacity + tokens)[:, None] * 128 + k[None, :])
        scores = tl.sum(tl.maximum(tl.dot(cached, query), 0.0) * gain[None, :], 1)
        tl.store(out + row * capacity + tokens, scores, tokens < length)


@kernel(
    pair("precision", "Cached keys are FP8 instead of FP16.", before={"fp8": False}, tolerance=1e-2),
    pair("less_work", "Programs past a sequence's end return at once.", before={"skip": False}),
    pair("cache_locality", "Both drafts' programs for a span run together.", before={"together": False}),
    cube(
        precision={"fp8": False},
        less_work={"skip": False},
        cache_locality={"together": False},
        tolerance=1e-2,
    ),
)
def indexer_scores(fp8=True, skip=True, together=True, sequences=64, capacity=16384):
    dtype = torch.float8_e4m3fn if fp8 else torch.half
    queries = random(sequences, 2, 16, 128, dtype=torch.float8_e4m3fn).to(dtype)
    history = random(capacity, 128, dtype=torch.float8_e4m3fn).to(dtype)
    keys, gains = history.expand(sequences, -1, -1).contiguous(), uniform(sequences, 2, 16)
    lengths = (capacity * (0.3 + 0.6 * uniform(sequences))).int()
    out, spans = gains.new_zeros(sequences, 2, capacity), sequences * capacity // 512
    launch = _index[(2, spans) if together else (spans, 2)]
    return step_of(out, lambda: launch(queries, keys, gains, lengths, out, capacity, together, skip))


@triton.jit
def _append(x, slots, cache, page_size, HEADS: tl.constexpr, PITCH: tl.constexpr, PAGE: tl.constexpr):
    """Quantizes a token's 8 key heads and 8 value heads into its slot of a paged cache."""
    token, first = tl.program_id(0) // (16 // HEADS), tl.program_id(0) % (16 // HEADS) * HEADS
    heads, k = first + tl.arange(0, HEADS)[:, None], tl.arange(0, 128)[None, :]
    slot, size = tl.load(slots + token), PAGE if PAGE else page_size
    values = tl.load(x + (token * 16 + heads) * 128 + k).to(tl.float32) * 24
    rows = (slot // size * 16 + heads) * size + slot % size
    tl.store(cache + rows * PITCH + k, tl.clamp(values, -448.0, 448.0).to(tl.float8e4nv))


@kernel(
    pair("grid_size", "A program takes 8 heads, not 2, so a quarter as many start.", before={"heads": 2}),
    pair(
        "alignment", "Cache rows are 128 bytes apart, not 130 with room for a scale.", before={"pitch": 130}
    ),
    pair("", "The page size is a constant, which removes a division.", before={"constant": False}),
)
def append_to_cache(heads=8, pitch=128, constant=True, tokens=28672):
    x, pages = random(tokens, 16, 128).half(), random(tokens // 16).argsort()
    slots = (pages[:, None] * 16 + torch.arange(16, device=DEVICE)).int()
    cache = empty(tokens * 16, pitch, dtype=torch.uint8).view(torch.float8_e4m3fn)
    launch, page = _append[(tokens * 16 // heads,)], 16 if constant else 0
    return step_of(cache[:, :128], lambda: launch(x, slots, cache, 16, heads, pitch, page, num_warps=1))


@triton.jit
def _normalized(plan, AXIS: tl.constexpr, DIVIDE: tl.constexpr):
    sums = tl.sum(plan, AXIS, keep_dims=True)
    return libdevice.div_rn(plan, sums) if DIVIDE else plan * (1 / sums)


@triton.jit
def _sinkhorn(logits, out, rounds, DIVIDE: tl.constexpr, DOUBLE: tl.constexpr):
    """Balances a group of 32 tokens over 16 experts."""
    at = tl.program_id(0) * 512 + tl.arange(0, 32)[:, None] * 16 + tl.arange(0, 16)[None, :]
    plan = tl.exp(tl.load(logits + at)).to(tl.float64 if DOUBLE else tl.float32)
    for _ in range(rounds):
        plan = _normalized(_normalized(plan, 0, DIVIDE), 1, DIVIDE)
    tl.store(out + at, plan)


@kernel(
    pair(
        "synchronization", "One warp takes a group, not four, so sums need no barrier.", before={"warps": 4}
    ),
    pair("cheaper_math", "Rounded divisions become products with a reciprocal.", before={"divide": True}),
    pair("precision", "The plan is FP32 instead of FP64.", before={"double": True}),
    cube(synchronization={"warps": 4}, cheaper_math={"divide": True}, precision={"double": True}),
)
def sinkhorn_routing(warps=1, divide=False, double=False, groups=8192, rounds=20):
    logits, out = random(groups, 32, 16), empty(groups, 32, 16)
    return step_of(out, lambda: _sinkhorn[(groups,)](logits, out, rounds, divide, double, num_warps=warps))


@triton.jit
def _combine(results, slots, gates, out, width, BLOCK: tl.constexpr, UNROLL: tl.constexpr):
    """A token lists up to 8 slots, and -1 fills the rest of its 10 places."""
    token = tl.program_id(0)
    for start in range(0, width, BLOCK):
        columns, total = start + tl.arange(0, BLOCK), tl.zeros((BLOCK,), tl.float32)
        place = token * 10
        while tl.load(slots + place) >= 0:
            for i in tl.static_range(UNROLL):
                slot = tl.maximum(tl.load(slots + place + i), 0)
                total += tl.load(gates + place + i) * tl.load(results + slot * width + columns)
            place += UNROLL
        tl.store(out + token * width + columns, total)


@kernel(
    pair("vectorization", "A thread loads two halves at once instead of one.", before={"vector": 1}),
    pair("instruction_parallelism", "Two experts' rows are in flight instead of one.", before={"unroll": 1}),
    pair("occupancy", "Programs have two warps instead of one.", before={"warps": 1}),
    cube(vectorization={"vector": 1}, instruction_parallelism={"unroll": 1}, occupancy={"warps": 1}),
)
def combine_experts(vector=2, unroll=2, warps=2, tokens=8448, width=768):
    results, out = random(tokens * 8, width).half(), empty(tokens, width, dtype=torch.half)
    slots = pad(random(tokens * 8).argsort().int().view(tokens, 8), (0, 2), value=-1)
    gates = pad(random(tokens, 8).softmax(1), (0, 2))
    arguments = results, slots, gates, out, width, 32 * warps * vector, unroll
    return step_of(out, lambda: _combine[(tokens,)](*arguments, num_warps=warps))


@triton.jit
def _nucleus(probabilities, out, rounds, WIDTH: tl.constexpr, HELD: tl.constexpr):
    """Bisects for the probability above which a row holds 90% of its mass."""
    probabilities += tl.program_id(0) * WIDTH
    if HELD:
        row = tl.load(probabilities + tl.arange(0, WIDTH))
    low, high = -24.0, 0.0
    for _ in range(rounds):
        middle = (low + high) / 2
        if HELD:
            kept = tl.where(row > tl.exp2(middle), row, 0.0)
        else:
            kept = tl.zeros((8192,), tl.float32)
            for start in range(0, WIDTH, 8192):
                part = tl.load(probabilities + start + tl.arange(0, 8192))
                kept += tl.where(part > tl.exp2(middle), part, 0.0)
        is_enough = tl.sum(kept) >= 0.9
        low, high = tl.where(is_enough, middle, low), tl.where(is_enough, high, middle)
    tl.store(out + tl.program_id(0), tl.exp2(low))


@kernel(
    pair("register_spills", "A cap of 64 registers is lifted.", before={"registers": 64}),
    pair(
        "shared_memory_tiling register_tiling",
        "A row stays on chip instead of being loaded again in each round.",
        before={"held": False},
    ),
)
def nucleus_threshold(registers=255, held=True, rows=528, width=32768, rounds=12):
    probabilities, out = (2 * random(rows, width)).softmax(1), empty(rows)
    options = {"num_warps": 8} | ({"maxnreg": registers} if registers < 255 else {})
    return step_of(out, lambda: _nucleus[(rows,)](probabilities, out, rounds, width, held, **options))


@triton.jit
def _scan(x, steps, rates, into, out_of, out, length, channel_stride, time_stride, FAST: tl.constexpr):
    channels, states = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 16)[None, :]
    at = tl.program_id(1) * tl.num_programs(0) * 64 * length + channels * channel_stride
    rate = tl.load(rates + channels * 16 + states) * (1.442695 if FAST else 1.0)
    state = tl.zeros((64, 16), tl.float32)
    for time in range(length):
        shared_at = (tl.program_id(1) * length + time) * 16 + states
        step, value = tl.load(steps + at).to(tl.float32), tl.load(x + at).to(tl.float32)
        decay = tl.exp2(step * rate) if FAST else libdevice.exp(step * rate)
        state = state * decay + step * value * tl.load(into + shared_at)
        tl.store(out + at, tl.sum(state * tl.load(out_of + shared_at), 1, keep_dims=True))
        at += time_stride


@kernel(
    pair("cheaper_math", "The decay is exp2 of a prescaled rate, not a precise exp.", before={"fast": False}),
    pair("coalescing", "Activations are stored with channels last.", before={"channels_last": False}),
    pair("problem_size", "Prompts have 96 tokens instead of 128.", after={"length": 96}, tolerance=None),
)
def selective_scan(fast=True, channels_last=True, length=128, batch=32, channels=4096):
    shape = batch, length, channels
    activations = random(*shape).half(), (uniform(*shape) / 8).half(), empty(*shape, dtype=torch.half)
    x, steps, out = (each if channels_last else each.mT.contiguous().mT for each in activations)
    rates, into, out_of = -4 * uniform(channels, 16), random(batch, length, 16), random(batch, length, 16)
    arguments = x, steps, rates, into, out_of, out, length, x.stride(2), x.stride(1), fast
    return step_of(out, lambda: _scan[channels // 64, batch](*arguments, num_warps=1))


@triton.jit
def _chunk_states(x, into, decays, out, head_stride, token_stride, INPUTS: tl.constexpr):
    """What a chunk of 256 tokens adds to a head's 64 x 64 state."""
    head, chunk, k = tl.program_id(0), tl.program_id(1), tl.arange(0, 64)
    decays += head * tl.num_programs(1) * 256
    state = tl.zeros((64, 64), tl.float32)
    for start in range(0, 256, 32):
        tokens = chunk * 256 + start + tl.arange(0, 32)
        values = tl.load(x + head * head_stride + tokens[None, :] * token_stride + k[:, None])
        values *= tl.load(decays + tokens)[None, :]
        state = tl.dot(
            values, tl.load(into + tokens[:, None] * 64 + k[None, :]), state, input_precision=INPUTS
        )
    tl.store(out + (chunk * tl.num_programs(0) + head) * 4096 + k[:, None] * 64 + k[None, :], state)


@kernel(
    pair("tensor_cores", "input_precision is tf32, not ieee.", before={"inputs": "ieee"}, tolerance=5e-3),
    pair("layout", "Heads are read through strides instead of from a copy.", before={"copied": True}),
    pair(
        "register_tiling",
        "A thread computes 32 outputs instead of 8.",
        before={"inputs": "ieee", "warps": 16},
        after={"inputs": "ieee"},
    ),
)
def chunk_states(inputs="tf32", copied=False, warps=4, tokens=16384, heads=24):
    by_head = random(tokens, heads, 64).transpose(0, 1)
    into, decays, out = random(tokens, 64), uniform(heads, tokens), empty(tokens // 256, heads, 64, 64)

    def step():
        x = by_head.contiguous() if copied else by_head
        _chunk_states[heads, tokens // 256](x, into, decays, out, *x.stride()[:2], inputs, num_warps=warps)
        return out

    return step
