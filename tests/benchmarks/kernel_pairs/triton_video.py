"""Video generation, 3D vision, recommendation and forecasting, in Triton."""

import torch
import triton
import triton.language as tl
from cuda_steps import counting, integers, starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import empty, random
from torch.nn.functional import pad


@triton.jit
def _modulate(stream, branch, table, updated, out, tokens, ADD: tl.constexpr, NORM: tl.constexpr):
    """A diffusion transformer's gated residual and adaptive norm. `table` has a gate, scale and shift."""
    k = tl.arange(0, 1024)
    gate, scale, shift = tl.load(table + k), tl.load(table + 1024 + k), tl.load(table + 2048 + k)
    for token in range(tl.program_id(0), tokens, tl.num_programs(0)):
        at = token * 1024 + k
        x = tl.load(stream + at).to(tl.float32)
        if ADD:
            x += gate.to(tl.float32) * tl.load(branch + at)
            tl.store(updated + at, x)
        if NORM:
            x -= tl.sum(x) / 1024
            tl.store(out + at, x * tl.rsqrt(tl.sum(x * x) / 1024 + 1e-6) * (1 + scale) + shift)


@kernel(
    pair("fusion", "The norm's kernel adds the residual too.", before={"fused": False}, tolerance=5e-3),
    pair("precision", "Activations are FP16 instead of FP32.", before={"wide": True}, tolerance=5e-3),
    pair("grid_size", "There are 32 programs for each SM instead of 2.", before={"programs": 264}),
    cube(fusion={"fused": False}, precision={"wide": True}, grid_size={"programs": 264}, tolerance=5e-3),
)
def adaptive_norm(fused=True, wide=False, programs=4224, tokens=25344):
    dtype, launch = torch.float32 if wide else torch.half, _modulate[(programs,)]
    stream, branch, table = (random(rows, 1024, dtype=dtype) for rows in (tokens, tokens, 3))
    updated, out = empty(tokens, 1024, dtype=dtype), empty(tokens, 1024, dtype=dtype)

    def step():
        launch(stream, branch, table, updated, out, tokens, True, fused)
        if not fused:
            launch(updated, branch, table, updated, out, tokens, False, True)
        return out

    return step


@triton.jit
def _over_frames(qkv, out, frame_stride, pixel_stride, size, SIZE: tl.constexpr, EARLY: tl.constexpr):
    """Attention among a pixel's 16 frames, for one of 8 heads."""
    head, pixel, width = tl.program_id(0), tl.program_id(1), SIZE if SIZE else size
    frames, k = tl.arange(0, 16)[:, None], tl.arange(0, 64)[None, :]
    qkv += (frames * frame_stride + pixel * pixel_stride + head) * width + k
    queries, keys = tl.load(qkv, k < width, 0.0), tl.load(qkv + 8 * width, k < width, 0.0)
    values = tl.load(qkv + 16 * width, k < width, 0.0)
    scores = tl.dot(queries, tl.trans(keys))
    weights = tl.exp(0.158 * (scores - tl.max(scores, 1, keep_dims=True)))
    sums = tl.sum(weights, 1, keep_dims=True)
    if EARLY:
        mixed = tl.dot((weights / sums).to(tl.float16), values)
    else:
        mixed = tl.dot(weights.to(tl.float16), values) / sums
    tl.store(out + ((frames * tl.num_programs(1) + pixel) * 8 + head) * width + k, mixed, k < width)


@kernel(
    pair("layout", "Frames are read through strides, not from a copy with time last.", {"copied": True}),
    pair(
        "vectorization alignment",
        "The head size of 40 is a constant, so the compiler can move 8 halves at once.",
        before={"constant": False},
    ),
    pair("", "The weights are normalized instead of their product.", {"early": False}, tolerance=5e-3),
)
def temporal_attention(copied=False, constant=True, early=True, pixels=6144, size=40):
    by_pixel = random(16, pixels, 24, size, dtype=torch.half).transpose(0, 1)
    out = empty(16, pixels, 8, size, dtype=torch.half)

    def step():
        qkv = by_pixel.contiguous() if copied else by_pixel
        strides = qkv.stride(1) // size, qkv.stride(0) // size
        _over_frames[8, pixels](qkv, out, *strides, size, size if constant else 0, early, num_warps=1)
        return out

    return step


@triton.jit
def _crossfade(ending, starting, out, pitch, height, frames, BLOCK: tl.constexpr):
    """Blends the frames that two decoded chunks of a video share, into bytes."""
    row, columns = tl.program_id(1), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at, is_inside, share = row * pitch + columns, columns < pitch, (row // height + 0.5) / frames
    value = (1 - share) * tl.load(ending + at, is_inside) + share * tl.load(starting + at, is_inside)
    tl.store(out + at, tl.clamp(127.5 * value + 128, 0.0, 255.0).to(tl.uint8), is_inside)


@kernel(
    pair("alignment vectorization", "Rows of 2,562 values are padded to 2,576.", before={"padding": 0}),
    pair("grid_size", "A quarter as many programs start, with four warps instead of one.", {"warps": 1}),
)
def crossfade_chunks(padding=14, warps=4, frames=32, height=480, width=854 * 3):
    rows, pitch, block = frames * height, width + padding, 256 * warps
    ending, starting = (pad(random(rows, width, dtype=torch.half), (0, padding)) for _ in range(2))
    out, launch = empty(rows, pitch, dtype=torch.uint8), _crossfade[triton.cdiv(pitch, block), rows]
    arguments = ending, starting, out, pitch, height, frames, block
    return step_of(out[:, :width], lambda: launch(*arguments, num_warps=warps))


@triton.jit
def _forward_warp(colours, flow, out, height, width, PLANAR: tl.constexpr, ORDER: tl.constexpr):
    """Adds a pixel's weighted colour and weight to the four pixels around where it moves."""
    pixels, channels = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None], tl.arange(0, 4)[None, :]
    colour = tl.load(colours + pixels * 4 + channels)
    x = tl.clamp(pixels % width + tl.load(flow + pixels), 0.0, width - 2.0)
    y = tl.clamp(pixels // width + tl.load(flow + height * width + pixels), 0.0, height - 2.0)
    for corner in tl.static_range(4):
        column, row = x.to(tl.int32) + corner % 2, y.to(tl.int32) + corner // 2
        share, target = (1 - tl.abs(x - column)) * (1 - tl.abs(y - row)), row * width + column
        at = channels * height * width + target if PLANAR else target * 4 + channels
        tl.atomic_add(out + at, share * colour, sem=ORDER)


@kernel(
    pair("synchronization", "Atomics are relaxed, which drops their fences.", before={"order": "acq_rel"}),
    pair("coalescing vectorization", "The target's channels are interleaved, not planar.", {"planar": True}),
)
def forward_warp(order="relaxed", planar=False, height=1080, width=1920):
    colours, flow = uniform(height, width, 4), 2 * random(2, height, width)
    out = flow.new_zeros(4, height * width).T if planar else flow.new_zeros(height * width, 4)
    launch = _forward_warp[(height * width // 128,)]
    return step_of(out, lambda: launch(colours, flow, out, height, width, planar, order))


@triton.jit
def _hash_grid(
    points, tables, out, count, ENTRIES: tl.constexpr, BY_LEVEL: tl.constexpr, PAIRED: tl.constexpr
):
    """Interpolates two features from one level of a radiance field's hashed grids."""
    block, level = tl.program_id(0 if BY_LEVEL else 1), tl.program_id(1 if BY_LEVEL else 0)
    i, features = block * 128 + tl.arange(0, 128)[:, None], tl.arange(0, 2)[None, :]
    cells = 128 * tl.exp2(level / 3)
    x, y = cells * tl.load(points + i), cells * tl.load(points + count + i)
    z = cells * tl.load(points + 2 * count + i)
    total = tl.zeros((128, 2), tl.float32)
    for corner in tl.static_range(8):
        u, v, w = x.to(tl.int32) + corner % 2, y.to(tl.int32) + corner // 2 % 2, z.to(tl.int32) + corner // 4
        entry = (u ^ v * 19349663 ^ w * 83492791) & (ENTRIES - 1)
        at = entry * 2 + features if PAIRED else features * ENTRIES + entry
        share = (1 - tl.abs(x - u)) * (1 - tl.abs(y - v)) * (1 - tl.abs(z - w))
        total += share * tl.load(tables + level * 2 * ENTRIES + at)
    tl.store(out + (level * count + i) * 2 + features, total)


@kernel(
    pair("cache_locality", "All points pass through one level before the next.", before={"by_level": False}),
    pair("coalescing vectorization", "An entry's two features lie side by side.", before={"paired": False}),
)
def hash_grid_encoding(by_level=True, paired=True, count=3 << 17, levels=16, entries=1 << 20):
    points, tables = uniform(3, count), random(levels, entries, 2, dtype=torch.half)
    tables, out = tables if paired else tables.mT.contiguous(), empty(levels, count, 2, dtype=torch.half)
    launch = _hash_grid[(count // 128, levels) if by_level else (levels, count // 128)]
    return step_of(out, lambda: launch(points, tables, out, count, entries, by_level, paired))


@triton.jit
def _coordinates(cloud, at, POINTS: tl.constexpr):
    return tl.load(cloud + at), tl.load(cloud + POINTS + at), tl.load(cloud + 2 * POINTS + at)


@triton.jit
def _farthest(clouds, out, samples, POINTS: tl.constexpr):
    cloud = clouds + tl.program_id(0) * 3 * POINTS
    x, y, z = _coordinates(cloud, tl.arange(0, POINTS), POINTS)
    nearest, chosen = tl.full((POINTS,), float("inf"), tl.float32), 0
    for sample in range(samples):
        u, v, w = _coordinates(cloud, chosen, POINTS)
        nearest = tl.minimum(nearest, (x - u) * (x - u) + (y - v) * (y - v) + (z - w) * (z - w))
        chosen = tl.argmax(nearest, 0)
        tl.store(out + tl.program_id(0) * samples + sample, chosen)


@kernel(
    pair("synchronization", "Two warps agree on the farthest point instead of 16.", before={"warps": 16}),
    pair("register_spills", "A limit of 96 registers is removed.", before={"registers": 96}),
)
def farthest_points(warps=2, registers=None, clouds=1584, points=2048, samples=64):
    voxels = integers(1024, clouds, 3, points).float()  # whole numbers, so that no rounding changes a choice
    out, launch = empty(clouds, samples, dtype=torch.int32), _farthest[(clouds,)]
    return step_of(out, lambda: launch(voxels, out, samples, points, num_warps=warps, maxnreg=registers))


@triton.jit
def _silu(x, TANH: tl.constexpr):
    if TANH:
        tanh = tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [x / 2], tl.float32, True, 1)
        return x / 2 * tanh + x / 2
    return x / (1 + tl.exp(-x))


@triton.jit
def _attend_history(candidates, keys, values, starts, order, out, TANH: tl.constexpr):
    """SiLU attention from 64 of a user's 256 candidates to a history of whole pages of 64 events."""
    user, k = tl.load(order + tl.program_id(1)), tl.arange(0, 64)
    tile = k[:, None] * 64 + k[None, :]
    at = (user * 4 + tl.program_id(0)) * 4096 + tile
    queries, total = tl.load(candidates + at), tl.zeros((64, 64), tl.float32)
    first, end = tl.load(starts + user), tl.load(starts + user + 1)
    for page in range(first, end):
        weights = _silu(tl.dot(queries, tl.trans(tl.load(keys + page * 4096 + tile))), TANH)
        total = tl.dot(weights.to(tl.float16), tl.load(values + page * 4096 + tile), total)
    tl.store(out + at, total / (end - first))


@kernel(
    pair("load_balance", "Users with the longest histories start first.", before={"longest_first": False}),
    pair(
        "cheaper_math",
        "SiLU is an approximate tanh, not exp and a division.",
        {"tanh": False},
        tolerance=5e-3,
    ),
    pair("async_pipelining", "The next pages load while one is multiplied.", before={"stages": 1}),
    pair("occupancy", "Three stages instead of eight let more than one program on an SM.", {"stages": 8}),
    cube(
        load_balance={"longest_first": False},
        cheaper_math={"tanh": False},
        async_pipelining={"stages": 1},
        tolerance=5e-3,
    ),
)
def history_attention(longest_first=True, tanh=True, stages=3, users=1024):
    pages = torch.where(counting(users) % 100 == 20, 112, 4 + integers(13, users))
    starts = starts_of(pages)
    order = pages.argsort(descending=True).int() if longest_first else counting(users)
    keys, values = (random(int(starts[-1]), 64, 64, dtype=torch.half) for _ in range(2))
    candidates, out = (random(users, 256, 64) / 8).half(), empty(users, 256, 64, dtype=torch.half)
    arguments = candidates, keys, values, starts, order, out, tanh
    return step_of(out, lambda: _attend_history[4, users](*arguments, num_stages=stages))


@triton.jit
def _pinball(forecasts, actuals, out, series, quantile, ONCE: tl.constexpr, SELECT: tl.constexpr):
    """The quantile loss at each of 32 horizons, summed over all series."""
    horizons, total = tl.arange(0, 32), tl.zeros((32,), tl.float32)
    for first in range(tl.program_id(0) * 16, series, tl.num_programs(0) * 16):
        at = (first + tl.arange(0, 16)[:, None]) * 32 + horizons[None, :]
        error = tl.load(actuals + at) - tl.load(forecasts + at)
        if SELECT:
            losses = error * tl.where(error > 0, quantile, quantile - 1)
        else:
            losses = tl.maximum(quantile * error, (quantile - 1) * error)
        if ONCE:
            total += tl.sum(losses, 0)
        else:
            tl.atomic_add(out + horizons, tl.sum(losses, 0), sem="relaxed")
    if ONCE:
        tl.atomic_add(out + horizons, total, sem="relaxed")


@kernel(
    pair("atomics", "A program adds its sums at the end, not after each tile.", before={"once": False}),
    pair("grid_size", "2,048 programs share the series instead of 384.", before={"programs": 384}),
    pair("", "The slope is selected instead of taking the larger of two products.", {"select": False}),
)
def pinball_loss(once=True, programs=2048, select=True, series=1 << 20):
    forecasts, actuals = random(series, 32), random(series, 32)
    out, launch = actuals.new_zeros(32), _pinball[(programs,)]
    return step_of(out, lambda: launch(forecasts, actuals, out, series, 0.9, once, select, num_warps=1))
