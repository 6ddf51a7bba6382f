"""A language model's everyday kernels, in Triton: products, attention, norms, activations, quantization."""

import torch
import triton
import triton.language as tl
from cuda_steps import step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from torch.nn.functional import pad
from triton.language.extra import libdevice

FP8 = torch.float8_e4m3fn


@triton.jit
def _scaled(x, weight, x_scales, weight_scales, out, n, depth, TILE: tl.constexpr, SLICE: tl.constexpr):
    tokens = tl.program_id(1) * TILE + tl.arange(0, TILE)
    channels, k = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.arange(0, SLICE)
    x += tokens[:, None] * depth + k[None, :]
    weight += channels[None, :] * depth + k[:, None]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, depth, SLICE):
        total = tl.dot(tl.load(x + start), tl.load(weight + start), total)
    total *= tl.load(x_scales + tokens)[:, None] * tl.load(weight_scales + channels)[None, :]
    tl.store(out + tokens[:, None] * n + channels[None, :], total)


@kernel(
    pair("precision", "Operands are FP8 instead of FP16.", before={"fp8": False}, tolerance=2e-2),
    pair("async_pipelining", "Three stages of tiles are loaded ahead, not one.", before={"stages": 1}),
    pair("register_tiling shared_memory_tiling", "Tiles are 128 x 128, not 64 x 64.", before={"tile": 64}),
    cube(
        precision={"fp8": False},
        async_pipelining={"stages": 1},
        register_tiling={"tile": 64},
        tolerance=2e-2,
    ),
)
def rowwise_scaled_linear(fp8=True, stages=3, tile=128, m=4096, n=4096, depth=3072):
    x, weight = (random(rows, depth, dtype=FP8).to(FP8 if fp8 else torch.half) for rows in (m, n))
    out = empty(m, n, dtype=torch.half)
    arguments = x, weight, uniform(m), uniform(n), out, n, depth, tile, 128 // x.element_size()
    return step_of(out, lambda: _scaled[n // tile, m // tile](*arguments, num_stages=stages))


@triton.jit
def _softmax_step(scores, values, peak, mass, total):
    """Folds a block of scores, in base 2, into a running softmax."""
    new_peak = tl.maximum(peak, tl.max(scores, 1))
    weights, fade = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
    total = tl.dot(weights.to(tl.float16), values, total * fade[:, None])
    return new_peak, mass * fade + tl.sum(weights, 1), total


@triton.jit
def _slide(queries, keys, values, out, length, window, BOUNDED: tl.constexpr):
    first, k = tl.program_id(0) * 64, tl.arange(0, 128)
    rows, head = first + tl.arange(0, 64), tl.program_id(1) * length * 128
    query = tl.load(queries + head + rows[:, None] * 128 + k[None, :])
    peak, mass = tl.full((64,), -1e4, tl.float32), tl.zeros((64,), tl.float32)
    total = tl.zeros((64, 128), tl.float32)
    for start in range(tl.maximum(first - window, 0) if BOUNDED else 0, first + 64, 64):
        columns = start + tl.arange(0, 64)
        at, age = head + columns[:, None] * 128 + k[None, :], rows[:, None] - columns[None, :]
        scores = tl.dot(query, tl.load(keys + at).T) * 0.1275
        scores = tl.where((age >= 0) & (age < window), scores, -float("inf"))
        peak, mass, total = _softmax_step(scores, tl.load(values + at), peak, mass, total)
    tl.store(out + head + rows[:, None] * 128 + k[None, :], total / mass[:, None])


@kernel(
    pair("less_work", "Key blocks before the window are skipped, not masked.", before={"bounded": False}),
    pair("occupancy", "Two stages instead of four let a second program share an SM.", before={"stages": 4}),
    pair("register_spills", "maxnreg=96 is removed.", before={"registers": 96}),
)
def sliding_window_attention(bounded=True, stages=2, registers=None, heads=32, length=4096, window=1024):
    queries, keys, values = (random(heads, length, 128).half() for _ in range(3))
    out, launch = empty(heads, length, 128, dtype=torch.half), _slide[length // 64, heads]
    arguments = queries, keys, values, out, length, window, bounded
    return step_of(out, lambda: launch(*arguments, num_stages=stages, maxnreg=registers))


@triton.jit
def _decode_group(queries, keys, values, out, length, HEADS: tl.constexpr):
    """Four query heads share a cached head. They are padded to the 16 rows that a product needs."""
    first, rows, k = tl.program_id(0) * HEADS, tl.arange(0, 16)[:, None], tl.arange(0, 128)[None, :]
    query = tl.load(queries + (first + rows) * 128 + k, rows < HEADS, 0.0)
    peak, mass = tl.full((16,), -1e4, tl.float32), tl.zeros((16,), tl.float32)
    total = tl.zeros((16, 128), tl.float32)
    for start in range(0, length, 32):
        at = (first // 4 * length + start + tl.arange(0, 32)[:, None]) * 128 + k
        scores = tl.dot(query, tl.load(keys + at).T) * 0.1275
        peak, mass, total = _softmax_step(scores, tl.load(values + at), peak, mass, total)
    tl.store(out + (first + rows) * 128 + k, total / mass[:, None], rows < HEADS)


@kernel(
    pair(
        "shared_memory_tiling register_tiling",
        "A program loads the cache once for the four heads that share it.",
        before={"heads": 1},
    ),
    pair("async_pipelining", "The next keys and values arrive during the products.", before={"stages": 1}),
    pair("problem_size", "The batch has 24 sequences instead of 32.", after={"batch": 24}, tolerance=None),
)
def grouped_query_decode(heads=4, stages=4, batch=32, length=1536):
    keys, values = (random(batch, 8, length, 128).half() for _ in range(2))
    queries, out = random(batch, 32, 128).half(), empty(batch, 32, 128, dtype=torch.half)
    launch = _decode_group[(batch * 32 // heads,)]
    return step_of(out, lambda: launch(queries, keys, values, out, length, heads, num_stages=stages))


@triton.jit
def _with_alibi(scores, slopes, length, pitch):
    query, head, keys = tl.program_id(0), tl.program_id(1), tl.arange(0, 1024)
    at = (head * length + query) * pitch + keys
    row = tl.load(scores + at, keys < pitch).to(tl.float32)
    return at, row - tl.load(slopes + head) * tl.abs(keys - query)


@triton.jit
def _add_alibi(scores, slopes, out, length, pitch):
    at, row = _with_alibi(scores, slopes, length, pitch)
    tl.store(out + at, row, tl.arange(0, 1024) < pitch)


@triton.jit
def _softmax(scores, slopes, out, length, pitch, ALIBI: tl.constexpr):
    keys = tl.arange(0, 1024)
    if ALIBI:
        at, row = _with_alibi(scores, slopes, length, pitch)
    else:
        at = (tl.program_id(1) * length + tl.program_id(0)) * pitch + keys
        row = tl.load(scores + at, keys < pitch).to(tl.float32)
    row = tl.where(keys < length, row, -float("inf"))
    weights = tl.exp2((row - tl.max(row)) * 1.442695)
    tl.store(out + at, weights * (1 / tl.sum(weights)), keys < pitch)


@kernel(
    pair("fusion", "The softmax adds the distance bias itself.", before={"fused": False}, tolerance=5e-3),
    pair("alignment vectorization", "Rows of 1001 scores are padded to 1008.", before={"padding": 0}),
    pair("precision", "Scores and weights are FP16, not FP32.", before={"half": False}, tolerance=5e-3),
    cube(fusion={"fused": False}, alignment={"padding": 0}, precision={"half": False}, tolerance=5e-3),
)
def alibi_softmax(fused=True, padding=7, half=True, heads=40, length=1001):
    dtype, pitch = torch.half if half else torch.float32, length + padding
    scores = pad(random(heads, length, length).half(), (0, padding)).to(dtype)
    slopes, out = torch.logspace(-1, -8, heads, base=2, device=DEVICE), empty(*scores.shape, dtype=dtype)
    biased = scores if fused else torch.empty_like(scores)

    def step():
        if not fused:
            _add_alibi[length, heads](scores, slopes, biased, length, pitch, num_warps=2)
        _softmax[length, heads](biased, slopes, out, length, pitch, fused, num_warps=2)
        return out[..., :length]

    return step


@triton.jit
def _norm_heads(x, gain, out, token_stride, HEADS: tl.constexpr, RSQRT: tl.constexpr):
    rows, k = tl.program_id(0) * HEADS + tl.arange(0, HEADS)[:, None], tl.arange(0, 128)[None, :]
    values = tl.load(x + rows // 32 * token_stride + rows % 32 * 128 + k).to(tl.float32)
    power = tl.sum(values * values, 1, keep_dims=True) / 128 + 1e-6
    scale = tl.rsqrt(power) if RSQRT else 1 / tl.sqrt(power)
    tl.store(out + rows * 128 + k, values * scale * tl.load(gain + k))


@kernel(
    pair("grid_size", "A program normalizes 16 heads instead of 2.", before={"heads": 2}),
    pair("layout", "Queries are read inside the QKV buffer, not from a copy.", before={"copied": True}),
    pair("", "rsqrt replaces one over a square root.", before={"rsqrt": False}),
)
def query_norm(heads=16, copied=False, rsqrt=True, tokens=12288):
    queries, gain = random(tokens, 48, 128).half()[:, :32], uniform(128).half()
    out = empty(tokens, 32, 128, dtype=torch.half)

    def step():
        x = queries.contiguous() if copied else queries
        _norm_heads[(tokens * 32 // heads,)](x, gain, out, x.stride(0), heads, rsqrt, num_warps=heads // 2)
        return out

    return step


@triton.jit
def _gelu_cast(x, out, peaks, scale, count, ERF: tl.constexpr, ORDER: tl.constexpr):
    """Also records the peak that sets the next step's scale, in one of 64 slots."""
    at = tl.program_id(0) * 2048 + tl.arange(0, 2048)
    value = tl.load(x + at, at < count, 0.0).to(tl.float32)
    if ERF:
        value *= 0.5 + 0.5 * libdevice.erf(value * 0.70710678)
    else:
        fade = tl.exp2(value * (-2.3022082 - 0.1029432 * value * value))
        value = libdevice.fast_dividef(value, 1 + fade)
    tl.store(out + at, (value * scale).to(tl.float8e4nv), at < count)
    peak = tl.max(tl.abs(value)).to(tl.int32, bitcast=True)
    tl.atomic_max(peaks + tl.program_id(0) % 64 * 32, peak, sem=ORDER)


@kernel(
    pair("cheaper_math", "A sigmoid approximation replaces erf.", before={"erf": True}, tolerance=2e-2),
    pair("synchronization", "The atomic is relaxed, so it needs no fence.", before={"order": "acq_rel"}),
)
def gelu_to_fp8(erf=False, order="relaxed", count=4096 * 14336):
    x, out = random(count).half(), empty(count, dtype=torch.uint8).view(FP8)
    peaks, launch = empty(64, 32, dtype=torch.int32), _gelu_cast[(triton.cdiv(count, 2048),)]
    return step_of(out, lambda: launch(x, out, peaks, 32.0, count, erf, order, num_warps=8))


@triton.jit
def _to_nf4(weight, edges, packed, scales, BISECT: tl.constexpr, DIVIDE: tl.constexpr):
    """A block of 64 weights shares a scale. A weight's code is the number of edges below it."""
    blocks = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None]
    values = tl.load(weight + blocks * 64 + tl.arange(0, 64)[None, :]).to(tl.float32)
    scale = tl.max(tl.abs(values), 1, keep_dims=True)
    values = libdevice.div_rn(values, scale) if DIVIDE else values * (1 / scale)
    if BISECT:
        codes = tl.where(values > tl.load(edges + 7), 8, 0)
        for level in tl.static_range(3):
            codes += tl.where(values > tl.load(edges + (4 >> level) - 1 + codes), 4 >> level, 0)
    else:
        codes = tl.zeros((32, 64), tl.int32)
        for i in tl.static_range(15):
            codes += (values > tl.load(edges + i)).to(tl.int32)
    high, low = tl.split(codes.reshape(32, 32, 2))
    tl.store(packed + blocks * 32 + tl.arange(0, 32)[None, :], high * 16 + low)
    tl.store(scales + blocks, scale)


@kernel(
    pair("less_work", "Codes are found by bisection, not by trying all 15 edges.", before={"bisect": False}),
    pair(
        "cheaper_math",
        "A block's reciprocal replaces a rounded division of each weight.",
        before={"divide": True},
        tolerance=5e-3,
    ),
)
def nf4_quantize(bisect=True, divide=False, count=4096 * 14336):
    levels = torch.special.ndtri(torch.linspace(0.032, 0.968, 16))
    edges = ((levels[:-1] + levels[1:]) / (2 * levels[-1])).to(DEVICE)
    weight, packed, scales = random(count).half(), empty(count // 2, dtype=torch.uint8), empty(count // 64)
    return step_of(packed, lambda: _to_nf4[(count // 2048,)](weight, edges, packed, scales, bisect, divide))


@triton.jit
def _channel_peaks(x, peaks, width, steps, COLUMNS: tl.constexpr, LOCAL: tl.constexpr, BACK: tl.constexpr):
    """The bits of magnitudes are ordered as integers."""
    ROWS: tl.constexpr = 2048 // COLUMNS
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    highest = tl.zeros((ROWS, COLUMNS), tl.int32)
    for i in range(steps):
        rows = (tl.program_id(1) * steps + (steps - 1 - i if BACK else i)) * ROWS + tl.arange(0, ROWS)
        values = tl.load(x + rows[:, None] * width + columns[None, :]).to(tl.float32)
        bits = tl.abs(values).to(tl.int32, bitcast=True)
        if LOCAL:
            highest = tl.maximum(highest, bits)
        else:
            tl.atomic_max(peaks + columns[None, :].broadcast_to(ROWS, COLUMNS), bits, sem="relaxed")
    if LOCAL:
        tl.atomic_max(peaks + columns, tl.max(highest, 0), sem="relaxed")


@kernel(
    pair("atomics", "A program sends one maximum per channel, not every value.", before={"local": False}),
    pair("coalescing", "Tiles are 128 channels wide instead of 8.", before={"columns": 8}),
    pair("grid_size", "The tokens are shared among 2048 programs, not 512.", before={"steps": 64}),
    pair("", "A program walks its tokens forwards instead of backwards.", before={"back": True}),
)
def calibration_peaks(local=True, columns=128, steps=16, back=False, tokens=16384, width=4096):
    x, peaks = random(tokens, width).half(), empty(width, dtype=torch.int32)
    launch = _channel_peaks[width // columns, tokens * columns // (2048 * steps)]
    return step_of(peaks.view(torch.float32), lambda: launch(x, peaks, width, steps, columns, local, back))
