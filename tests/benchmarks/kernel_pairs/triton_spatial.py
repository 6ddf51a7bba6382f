"""Convolutions, neighbours and scattered data, in Triton."""

import torch
import triton
import triton.language as tl
from labels import kernel, pair
from launching import DEVICE, empty, random


@triton.jit
def _depthwise(x, taps, out, side, width, ROWS: tl.constexpr):
    """A 5x5 filter, channels-last. A thread's ROWS outputs share the input rows."""
    channels = tl.broadcast_to(tl.arange(0, 128)[None, :], (8, 128))
    columns, inside = (tl.program_id(0) * 8 + tl.arange(0, 8))[:, None], channels < width
    top, image = tl.program_id(1) * ROWS, tl.program_id(2)
    x += ((image * (side + 4) + top) * (side + 4) + columns) * width + channels
    totals = (tl.zeros((8, 128), tl.float32),) * ROWS
    for dx in tl.static_range(5):
        for dy in tl.static_range(5):
            tap = tl.load(taps + (dy * 5 + dx) * width + channels, inside).to(tl.float32)
            added = ()
            for row in tl.static_range(ROWS):
                added += (totals[row] + tap * tl.load(x + ((row + dy) * (side + 4) + dx) * width, inside),)
            totals = added
    for row in tl.static_range(ROWS):
        tl.store(out + ((image * side + top + row) * side + columns) * width + channels, totals[row], inside)


@kernel(
    pair("register_tiling", "A thread computes 4 rows, which share inputs and taps.", after={"rows": 4}),
    pair("alignment vectorization", "Channels are padded from 126 to 128.", before={"width": 126}),
    pair("problem_size", "The batch has 12 images instead of 16.", after={"images": 12}, tolerance=None),
)
def depthwise_conv(rows=1, width=128, images=16, side=96):
    x = random(images, side + 4, side + 4, 128).half()[..., :width].contiguous()
    taps = random(5, 5, 128).half()[..., :width].contiguous()
    out = empty(images, side, side, width, dtype=torch.half)

    def step():
        _depthwise[side // 8, side // rows, images](x, taps, out, side, width, rows)
        return out[..., :126]

    return step


@triton.jit
def _upsample(x, out, side, SIDE: tl.constexpr, INDEX: tl.constexpr, REAL: tl.constexpr):
    """Bilinear, to twice the size, with corners aligned."""
    source = SIDE if SIDE else side
    at = tl.program_id(0).to(INDEX) * 1024 + tl.arange(0, 1024)
    line = at // (2 * source)
    ratio = tl.cast(source - 1, REAL) / tl.cast(2 * source - 1, REAL)
    u, v = (at % (2 * source)).to(REAL) * ratio, (line % (2 * source)).to(REAL) * ratio
    left, top = tl.minimum(u.to(tl.int32), source - 2), tl.minimum(v.to(tl.int32), source - 2)
    x += (line // (2 * source) * source + top) * source + left
    u, v = u - left.to(REAL), v - top.to(REAL)
    upper = tl.load(x) * (1 - u) + tl.load(x + 1) * u
    lower = tl.load(x + source) * (1 - u) + tl.load(x + source + 1) * u
    tl.store(out + at, (upper * (1 - v) + lower * v).to(tl.float32))


@kernel(
    pair("cheaper_math", "The size is a constexpr, so divisions become products.", after={"constant": True}),
    pair("cheaper_math precision", "Indices are 32 bits instead of 64.", before={"long_index": True}),
    pair("precision", "Coordinates and weights are FP32 instead of FP64.", before={"double": True}),
)
def bilinear_upsample(constant=False, long_index=False, double=False, planes=512, side=100):
    x, out = random(planes, side, side), empty(planes, 2 * side, 2 * side, dtype=torch.half)
    index, real = tl.int64 if long_index else tl.int32, tl.float64 if double else tl.float32

    def step():
        _upsample[(out.numel() // 1024,)](x, out, side, side if constant else 0, index, real, num_warps=8)
        return out

    return step


@triton.jit
def _bags(table, offsets, out, bags, BY_TABLE: tl.constexpr, HINTED: tl.constexpr):
    tables = tl.num_programs(0) // bags
    bag = tl.program_id(0) if BY_TABLE else tl.program_id(0) % tables * bags + tl.program_id(0) // tables
    channels, total = tl.arange(0, 128), tl.zeros((8, 128), tl.float32)
    for first in range(0, 32, 8):
        starts = tl.load(offsets + bag * 32 + first + tl.arange(0, 8))
        if HINTED:
            starts = tl.multiple_of(starts, 128)
        total += tl.load(table + starts[:, None] + channels[None, :])
    tl.store(out + bag * 128 + channels, tl.sum(total, 0))


@kernel(
    pair("cache_locality", "Programs run table by table, not sample by sample.", before={"by_table": False}),
    pair(
        "vectorization alignment",
        "tl.multiple_of says that rows are aligned, so loads are 16 bytes instead of 2.",
        before={"half": True, "hinted": False},
        after={"half": True},
    ),
    pair("precision", "The tables are FP16 instead of FP32.", after={"half": True}),
    pair("", "Offsets are 32 bits instead of 64.", before={"wide": True}),
)
def embedding_bags(by_table=True, hinted=True, half=False, wide=False, tables=16, rows=16384, bags=4096):
    table, out = random(tables * rows, 128).half(), empty(tables, bags, 128)
    ids = torch.randint(rows, (tables, bags * 32), device=DEVICE)
    ids += rows * torch.arange(tables, device=DEVICE)[:, None]
    table, offsets = table if half else table.float(), 128 * (ids if wide else ids.int())

    def step():
        _bags[(tables * bags,)](table, offsets, out, bags, by_table, hinted, num_warps=1)
        return out

    return step


@triton.jit
def _nearest(points, centres, norms, out, count, NORMS: tl.constexpr):
    """The squared distance from each point to the nearest centre, in 64 dimensions."""
    rows, axes = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 64)
    mine = tl.load(points + rows[:, None] * 64 + axes[None, :])
    best = tl.full((128, 64), 1e30, tl.float32)
    for start in range(0, count, 64):
        columns = start + tl.arange(0, 64)
        theirs = tl.load(centres + columns[None, :] * 64 + axes[:, None])
        if NORMS:
            squares = tl.load(norms + columns)
        else:
            squares = tl.sum(theirs.to(tl.float32) * theirs.to(tl.float32), 0)
        best = tl.minimum(best, squares[None, :] - 2 * tl.dot(mine, theirs))
    tl.store(out + rows, tl.min(best, 1) + tl.sum(mine.to(tl.float32) * mine.to(tl.float32), 1))


@kernel(
    pair(
        "less_work",
        "The centres' norms are read instead of computed by every program.",
        before={"stored": False},
    ),
    pair("precision", "Points and centres are FP16 instead of TF32.", before={"half": False}),
    pair(
        "occupancy",
        "num_stages goes from 16 to 3, so more than one program fits an SM.",
        before={"stages": 16},
    ),
)
def nearest_centre(stored=True, half=True, stages=3, points=131072, count=2048):
    x, centres, out = random(points, 64).half(), random(count, 64).half(), empty(points)
    norms = centres.float().square().sum(1)
    if not half:
        x, centres = x.float(), centres.float()

    def step():
        _nearest[(points // 128,)](x, centres, norms, out, count, stored, num_stages=stages)
        return out

    return step


@triton.jit
def _splat(cloud, heights, count, side, FIELDS: tl.constexpr, ORDER: tl.constexpr, CHECK: tl.constexpr):
    """Raises a lasting map of heights, in millimetres, to a new sweep's points."""
    at = tl.program_id(0) * 512 + tl.arange(0, 512)
    cloud += at * FIELDS
    gap = count if FIELDS == 1 else 1
    x, y, z = tl.load(cloud), tl.load(cloud + gap), tl.load(cloud + 2 * gap)
    cells = heights + (y * side).to(tl.int32) * side + (x * side).to(tl.int32)
    height = (z * 1000).to(tl.int32)
    tl.atomic_max(cells, height, height > tl.load(cells) if CHECK else None, sem=ORDER)


@kernel(
    pair("synchronization", "Atomics are relaxed, so no fence surrounds them.", before={"order": "acq_rel"}),
    pair("atomics", "Only a point above its cell's height makes an atomic.", after={"check": True}),
    pair(
        "coalescing",
        "Coordinates have an array each instead of lying in records of 8 fields.",
        before={"check": True, "records": True},
        after={"check": True},
    ),
)
def elevation_map(order="relaxed", check=False, records=False, count=6291456, side=128):
    cloud = random(count, 8).sigmoid() * 0.999
    cloud = cloud if records else cloud.T.contiguous()
    heights = torch.zeros(side, side, dtype=torch.int32, device=DEVICE)

    def step():
        _splat[(count // 512,)](cloud, heights, count, side, 8 if records else 1, order, check)
        return heights

    return step
