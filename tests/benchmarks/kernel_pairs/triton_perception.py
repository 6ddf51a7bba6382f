"""Vision, diffusion and audio models, in Triton."""

import torch
import triton
import triton.language as tl
from cuda_steps import counting, step_of, uniform
from labels import cube, kernel, pair
from launching import empty, random
from torch.nn.functional import pad
from triton.language.extra import libdevice


@triton.jit
def _upsampling_conv(x, weight, out, depth, SIDE: tl.constexpr, C: tl.constexpr, TAPS: tl.constexpr):
    """Doubles an image by repeating its pixels, then convolves it. A program serves one of four phases."""
    BK: tl.constexpr = 1024 // x.dtype.element_ty.primitive_bitwidth
    down, across = tl.program_id(0) // 2, tl.program_id(0) % 2
    filters, k = tl.program_id(1) * 128 + tl.arange(0, 128), tl.arange(0, BK)
    pixels = tl.program_id(2) * 128 + tl.arange(0, 128)[:, None]
    line, column = pixels // SIDE, pixels % SIDE
    x += ((line + line // SIDE * 2) * (SIDE + 2) + column) * C + k[None, :]
    weight += ((tl.program_id(0) * C if TAPS == 2 else 0) + filters[None, :]) * depth + k[:, None]
    total = tl.zeros((128, 128), tl.float32)
    for part in range(depth // BK):
        tap = part // (C // BK)
        dy, dx = down + tap // TAPS, across + tap % TAPS
        if TAPS == 3:
            dy, dx = (dy + 1) // 2, (dx + 1) // 2
        patch = tl.load(x + (dy * (SIDE + 2) + dx) * C + part % (C // BK) * BK)
        total = tl.dot(patch, tl.load(weight + part * BK), total)
    tl.store(out + ((2 * line + down) * 2 * SIDE + 2 * column + across) * C + filters[None, :], total)


@kernel(
    pair("less_work", "Taps that meet the same source pixel are merged: 4, not 9.", before={"taps": 3}),
    pair("precision", "Images and filters are FP16 instead of TF32.", before={"half": False}, tolerance=5e-3),
    pair("async_pipelining", "num_stages goes from 1 to 3.", before={"stages": 1}),
    cube(less_work={"taps": 3}, precision={"half": False}, async_pipelining={"stages": 1}, tolerance=5e-3),
)
def upsampling_conv(taps=2, half=True, stages=3, images=8, side=32, channels=256):
    x = pad(random(images, side, side, channels), (0, 0, 1, 1, 1, 1))
    weight = (random(channels, 3, 3, channels) * 8).round() / 256  # so that merged taps are exact in FP16
    if taps == 2:
        merge = x.new_tensor([[[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 0, 1]]])
        weight = torch.einsum("pay,qbx,nyxc->pqnabc", merge, merge, weight).contiguous()
    x, weight = (each.half() if half else each.half().float() for each in (x, weight))
    out = empty(images, 2 * side, 2 * side, channels, dtype=torch.half)
    launch = _upsampling_conv[4, channels // 128, images * side * side // 128]
    arguments = x, weight, out, taps * taps * channels, side, channels, taps
    return step_of(out, lambda: launch(*arguments, num_warps=8, num_stages=stages))


@triton.jit
def _latents(CHANNELS: tl.constexpr):
    """The first four channels of this program's pixels."""
    return (tl.program_id(0) * 256 + tl.arange(0, 256))[:, None] * CHANNELS + tl.arange(0, 4)[None, :]


@triton.jit
def _guided(prompted, plain, CHANNELS: tl.constexpr):
    base = tl.load(plain + _latents(CHANNELS)).to(tl.float32)
    return base + 7.5 * (tl.load(prompted + _latents(CHANNELS)) - base)


@triton.jit
def _guide(prompted, plain, noise, CHANNELS: tl.constexpr):
    tl.store(noise + _latents(4), _guided(prompted, plain, CHANNELS))


@triton.jit
def _denoise(prompted, plain, noise, x, out, CHANNELS: tl.constexpr):
    error = _guided(prompted, plain, CHANNELS) if noise is None else tl.load(noise + _latents(4))
    clean = tl.clamp((tl.load(x + _latents(4)).to(tl.float32) - 0.6 * error) * 1.25, -4.0, 4.0)
    tl.store(out + _latents(4), 0.866 * clean + 0.5 * error)


@kernel(
    pair("fusion", "Guidance is applied within the update's kernel.", before={"fused": False}),
    pair("precision", "Latents and predictions are FP16 instead of FP32.", before={"half": False}),
    pair("coalescing", "Noise is no longer interleaved with the unused variances.", before={"channels": 8}),
    cube(fusion={"fused": False}, precision={"half": False}, coalescing={"channels": 8}),
)
def guided_ddim_step(fused=True, half=True, channels=4, pixels=3145728):
    dtype = torch.half if half else torch.float32
    prompted, plain = (
        pad(random(pixels, 4, dtype=torch.half).to(dtype), (0, channels - 4)) for _ in range(2)
    )
    x, out = random(pixels, 4, dtype=torch.half).to(dtype), empty(pixels, 4, dtype=dtype)
    noise = None if fused else empty(pixels, 4, dtype=dtype)

    def step():
        if not fused:
            _guide[(pixels // 256,)](prompted, plain, noise, channels)
        _denoise[(pixels // 256,)](prompted, plain, noise, x, out, channels)
        return out

    return step


@triton.jit
def _box(at):
    left, top, right, bottom = tl.load(at), tl.load(at + 1), tl.load(at + 2), tl.load(at + 3)
    return left, top, right, bottom, (right - left) * (bottom - top)


@triton.jit
def _suppress(boxes, out, count, TRIANGLE: tl.constexpr, DIVIDE: tl.constexpr):
    """For each box of a list in order of score, how many better boxes overlap it by over a half."""
    first = count - 128 * (tl.program_id(1) + 1)
    ranks, rivals = first + tl.arange(0, 128), tl.zeros((128,), tl.int32)
    boxes += tl.program_id(0) * count * 4
    left, top, right, bottom, area = _box(boxes + ranks * 4)
    for other in tl.range(0, first + 128 if TRIANGLE else count, loop_unroll_factor=4):
        x0, y0, x1, y1, other_area = _box(boxes + other * 4)
        width = tl.maximum(tl.minimum(right, x1) - tl.maximum(left, x0), 0.0)
        common = width * (tl.minimum(bottom, y1) - tl.maximum(top, y0))
        close = common / (area + other_area - common) > 0.5 if DIVIDE else 3 * common - area > other_area
        rivals += (close & (other < ranks)).to(tl.int32)
    tl.store(out + tl.program_id(0) * count + ranks, rivals)


@kernel(
    pair("less_work", "The loop stops at the diagonal instead of masking.", before={"triangle": False}),
    pair("cheaper_math", "The overlap is tested by a product instead of a ratio.", before={"divide": True}),
    pair("register_tiling", "A thread tests 4 boxes against each one that it loads.", before={"warps": 4}),
    cube(
        less_work={"triangle": False},
        cheaper_math={"divide": True},
        register_tiling={"warps": 4},
        tolerance=5e-3,
    ),
)
def box_suppression(triangle=True, divide=False, warps=1, lists=1024, count=512):
    corners, sizes = uniform(lists, count, 2), 0.2 + 0.3 * uniform(lists, count, 2)
    boxes, out = torch.cat([corners, corners + sizes], 2), empty(lists, count, dtype=torch.int32)
    launch = _suppress[lists, count // 128]
    return step_of(out, lambda: launch(boxes, out, count, triangle, divide, num_warps=warps))


@triton.jit
def _shifted(window, tokens):
    """Where the tokens of an 8x8 window, shifted by half its side, lie in images of 64x64."""
    row, column = (window // 8 * 8 + tokens // 8 + 4) % 64, (window * 8 + tokens % 8 + 4) % 64
    return (window // 64 * 64 + row) * 64 + column


@triton.jit
def _partition(qkv, windows):
    window, tokens = tl.program_id(1), tl.arange(0, 64)[:, None]
    channels = tl.program_id(0) * 128 + tl.arange(0, 128)[None, :]
    values = tl.load(qkv + _shifted(window, tokens) * 384 + channels)
    tl.store(windows + (window * 64 + tokens) * 384 + channels, values)


@triton.jit
def _attend_window(qkv, bias, out, COPIED: tl.constexpr, RECIPROCAL: tl.constexpr):
    head, window, tokens = tl.program_id(0), tl.program_id(1), tl.arange(0, 64)[:, None]
    places, channels = _shifted(window, tokens), head * 32 + tl.arange(0, 32)[None, :]
    qkv += (window * 64 + tokens if COPIED else places) * 384 + channels
    q, k, v = tl.load(qkv), tl.load(qkv + 128), tl.load(qkv + 256)
    offsets = tl.load(bias + (head * 64 + tokens) * 64 + tl.arange(0, 64)[None, :])
    scores = tl.dot(q, k.T) * 0.17678 + offsets
    weights = tl.exp(scores - tl.max(scores, 1)[:, None])
    mixed, total = tl.dot(weights.to(tl.float16), v), tl.sum(weights, 1)[:, None]
    tl.store(out + places * 128 + channels, mixed * (1 / total) if RECIPROCAL else mixed / total)


@kernel(
    pair("layout fusion", "Shifted windows are read in place, not from a copy.", before={"copied": True}),
    pair("", "Rows are scaled by a reciprocal instead of divided.", after={"reciprocal": True}),
    pair("problem_size", "The batch has 24 images instead of 32.", after={"images": 24}, tolerance=None),
)
def window_attention(copied=False, reciprocal=False, images=32):
    qkv, bias = random(images * 4096, 384, dtype=torch.half), random(4, 64, 64, dtype=torch.half)
    windows, out = torch.empty_like(qkv) if copied else qkv, empty(images * 4096, 128, dtype=torch.half)

    def step():
        if copied:
            _partition[3, images * 64](qkv, windows, num_warps=8)
        _attend_window[4, images * 64](windows, bias, out, copied, reciprocal)
        return out

    return step


@triton.jit
def _log_mel(power, filters, out, bins, BANDS: tl.constexpr):
    bands = tl.program_id(0) * BANDS + tl.arange(0, BANDS)[None, :]
    frames = tl.program_id(1) * 128 + tl.arange(0, 128)[:, None]
    energy = tl.zeros((128, BANDS), tl.float32)
    for start in range(0, bins, 64):
        k = start + tl.arange(0, 64)
        spectra = tl.load(power + frames * bins + k[None, :], k[None, :] < bins, 0.0)
        energy = tl.dot(spectra, tl.load(filters + k[:, None] * 128 + bands, k[:, None] < bins, 0.0), energy)
    tl.store(out + frames * 128 + bands, libdevice.fast_logf(energy + 1e-6))


@kernel(
    pair("alignment", "Spectra are padded from 513 bins to 528.", before={"bins": 513}),
    pair("shared_memory_tiling", "A tile of spectra serves 128 bands instead of 32.", before={"bands": 32}),
    pair("async_pipelining", "num_stages goes from 1 to 3.", before={"stages": 1}),
)
def log_mel_spectrogram(bins=528, bands=128, stages=3, frames=98304):
    power = pad(random(frames, 513, dtype=torch.half).square_(), (0, bins - 513))
    filters = pad((uniform(513, 128) ** 8).half(), (0, 0, 0, bins - 513))
    out, launch = empty(frames, 128, dtype=torch.half), _log_mel[128 // bands, frames // 128]
    return step_of(out, lambda: launch(power, filters, out, bins, bands, num_warps=8, num_stages=stages))


@triton.jit
def _snake(x, rates, out, length, BLOCK: tl.constexpr, FAST: tl.constexpr):
    at = tl.program_id(1) * length + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    samples, rate = tl.load(x + at).to(tl.float32), tl.load(rates + tl.program_id(1))
    wave = libdevice.fast_sinf(rate * samples) if FAST else libdevice.sin(rate * samples)
    tl.store(out + at, samples + wave * wave * (1 / rate))


@kernel(
    pair("grid_size", "A program takes 1024 samples, not 256.", before={"block": 256, "warps": 1}),
    pair("vectorization", "A thread moves 8 samples in one access instead of 2.", before={"warps": 16}),
    pair("cheaper_math", "The sine is the hardware's approximation.", before={"fast": False}),
)
def snake_activation(block=1024, warps=4, fast=True, channels=512, length=65536):
    x, rates = random(channels, length, dtype=torch.half), 0.5 + uniform(channels)
    out, launch = empty(channels, length, dtype=torch.half), _snake[length // block, channels]
    return step_of(out, lambda: launch(x, rates, out, length, block, fast, num_warps=warps))


@triton.jit
def _deform(maps, points, order, out, queries, GROUP: tl.constexpr):
    """Each of a query's 8 heads mixes 4 bilinear samples of its own 32 channels, from maps of 128x128."""
    query = tl.load(order + tl.program_id(0) * 4 + tl.arange(0, 32)[:, None] // 8)
    head, channels = tl.arange(0, 32)[:, None] % 8, tl.arange(0, 32)[None, :]
    maps += ((query // queries * 8 + head) * 32 + channels // GROUP * GROUP) * 16384
    maps += tl.max_contiguous(tl.multiple_of(channels % GROUP, (1, GROUP)), (1, GROUP))
    total = tl.zeros((32, 32), tl.float32)
    for point in range(4):
        at = points + (query * 12 + point * 3) * 8 + head
        x, y, share = tl.load(at) * 126, tl.load(at + 8) * 126, tl.load(at + 16)
        corner = maps + (y.to(tl.int32) * 128 + x.to(tl.int32)) * GROUP
        u, v = x - tl.floor(x), y - tl.floor(y)
        upper = tl.load(corner) * (1 - u) + tl.load(corner + GROUP) * u
        lower = tl.load(corner + 128 * GROUP) * (1 - u) + tl.load(corner + 129 * GROUP) * u
        total += share * (upper * (1 - v) + lower * v)
    tl.store(out + (query * 8 + head) * 32 + channels, total)


@kernel(
    pair("cache_locality", "Queries run image by image, not across the batch.", before={"by_image": False}),
    pair("coalescing", "A pixel's 32 channels lie together, not in 4 planes of 8.", before={"group": 8}),
)
def deformable_attention(by_image=True, group=32, images=12, queries=6144):
    maps = random(images * 8, 16384, 32 // group, group, dtype=torch.half).transpose(1, 2).contiguous()
    points, out = uniform(images * queries, 4, 3, 8), empty(images * queries, 256, dtype=torch.half)
    order = counting(images * queries).view(images, queries // 4, 4)
    order = order if by_image else order.transpose(0, 1).contiguous()
    return step_of(out, lambda: _deform[(images * queries // 4,)](maps, points, order, out, queries, group))


@triton.jit
def _correlate(left, right, out, channels, WIDTH: tl.constexpr, SHIFTS: tl.constexpr):
    """Correlates a row of features with the other view's, at SHIFTS of the 64 disparities."""
    first, row = tl.program_id(0) * SHIFTS, tl.program_id(2)
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)
    left += row * channels * WIDTH + columns
    right += row * channels * (WIDTH + 64) + columns + first
    totals = (tl.zeros((128,), tl.float32),) * SHIFTS
    for channel in range(channels):
        feature, added = tl.load(left + channel * WIDTH), ()
        for shift in tl.static_range(SHIFTS):
            added += (totals[shift] + feature * tl.load(right + channel * (WIDTH + 64) + shift),)
        totals = added
    for shift in tl.static_range(SHIFTS):
        tl.store(out + (row * 64 + first + shift) * WIDTH + columns, totals[shift])


@kernel(
    pair("register_spills", "The cap of 56 registers is lifted.", before={"registers": 56}),
    pair(
        "register_tiling",
        "A thread computes 8 disparities from a loaded feature instead of 2.",
        before={"shifts": 2},
        after={"shifts": 8},
    ),
)
def stereo_cost_volume(shifts=64, registers=0, rows=768, width=256, channels=32):
    left, right = random(rows, channels, width), random(rows, channels, width + 64)
    out, launch = empty(rows, 64, width), _correlate[64 // shifts, width // 128, rows]
    return step_of(out, lambda: launch(left, right, out, channels, width, shifts, maxnreg=registers or None))
