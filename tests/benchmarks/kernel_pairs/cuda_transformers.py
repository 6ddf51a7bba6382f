"""Kernels that train and serve transformers, in CUDA."""

import math
from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random

HALF = torch.float16


@kernel(
    pair("vectorization", "A thread moves eight halves at a time instead of one.", before={"width": 1}),
    pair("fusion", "The norm adds the residual itself.", before={"fused": False}),
    pair("", "A row's scale comes from rsqrtf instead of 1 / sqrtf.", before={"rsqrt": False}),
)
def added_rms_norm(width=8, fused=True, rsqrt=True):
    rows, hidden = 6144, 4096
    layer, residual = (random(rows, hidden, dtype=HALF) for _ in range(2))
    gains, total, out = random(hidden, dtype=HALF), torch.empty_like(layer), empty(rows, hidden, dtype=HALF)
    build = partial(cuda, "added_rms_norm.cu", WIDTH=width, FUSED=fused, RSQRT=rsqrt)
    add = build("add_residual", rows * hidden // width // 256, 256, layer, residual, total)
    norm = build("rms_norm", rows, 256, layer, residual, total, gains, out, hidden)
    return step_of(out, norm) if fused else step_of(out, add, norm)


@kernel(
    pair(
        "cheaper_math",
        "Approximate tanh and exp, and reciprocals, replace the precise functions and divisions.",
        before={"fast": False},
        tolerance=1e-2,
    ),
    pair(
        "register_spills",
        "The row's length is known when compiling, so the row leaves local memory.",
        before={"fixed_length": False},
    ),
)
def capped_softmax(fast=True, fixed_length=True):
    rows, columns = 48 << 10, 1024
    logits, out = random(rows, columns, dtype=HALF), empty(rows, columns, dtype=HALF)
    build = partial(cuda, "capped_softmax.cu", FAST=fast, FIXED_LENGTH=fixed_length)
    return step_of(out, build("capped_softmax", rows // 4, 128, logits, out, columns, 30.0))


@kernel(
    pair("register_tiling", "A thread computes 4 x 4 scores at a time, not 2 x 2.", before={"patch": 2}),
    pair(
        "bank_conflicts", "The tiles, which are stored transposed, are swizzled.", before={"swizzle": False}
    ),
    pair("less_work", "Tiles above the diagonal are not multiplied.", before={"skip_masked": False}),
    pair("tensor_cores", "The products use mma instead of FMAs.", after={"use_mma": True}),
    cube(register_tiling={"patch": 2}, bank_conflicts={"swizzle": False}, less_work={"skip_masked": False}),
)
def masked_scores(patch=4, swizzle=True, skip_masked=True, use_mma=False):
    heads, length = 32, 1024
    queries, keys = (random(heads, length, 64, dtype=HALF) for _ in range(2))
    scores, grid = empty(heads, length, length, dtype=HALF), (length // 64, length // 64, heads)
    build = partial(
        cuda, "masked_scores.cu", PATCH=patch, SWIZZLE=swizzle, SKIP_MASKED=skip_masked, USE_MMA=use_mma
    )
    return step_of(scores, build("masked_scores", grid, 256, queries, keys, scores, length))


@kernel(
    pair("async_pipelining", "cp.async fetches two slices ahead.", before={"pipelined": False}),
    pair("bank_conflicts", "The tiles that ldmatrix reads are swizzled.", before={"swizzle": False}),
    pair("vectorization", "Tiles are copied by 16 bytes instead of by four.", before={"copied": "unsigned"}),
    cube(
        async_pipelining={"pipelined": False},
        bank_conflicts={"swizzle": False},
        vectorization={"copied": "unsigned"},
    ),
)
def up_projection(pipelined=True, swizzle=True, copied="uint4"):
    count, hidden, features = 33 * 128, 1536, 4096
    tokens, weights = random(count, hidden, dtype=HALF), random(features, hidden, dtype=HALF)
    out, grid = empty(count, features, dtype=HALF), (features // 128, count // 128)
    build = partial(
        cuda, "up_projection.cu", HIDDEN=hidden, PIPELINED=pipelined, SWIZZLE=swizzle, COPIED=copied
    )
    return step_of(out, build("up_projection", grid, 128, tokens, weights, out, features))


@kernel(
    pair("load_balance", "The few long sequences are split among blocks.", before={"partition": 2048}),
    pair(
        "precision", "The cache holds halves instead of floats.", before={"cached": "float"}, tolerance=1e-2
    ),
    pair("instruction_parallelism", "A warp loads four tokens before it uses one.", before={"batch": 1}),
)
def partitioned_decode(partition=512, cached="half", batch=4):
    heads, depth = 8, 128
    lengths = torch.tensor(([512] * 15 + [2048]) * 4, device=DEVICE)
    bounds = starts_of(lengths).tolist()
    spans = [
        (sequence, first, min(first + partition, bounds[sequence + 1]))
        for sequence in range(len(lengths))
        for first in range(bounds[sequence], bounds[sequence + 1], partition)
    ]
    partitions = torch.tensor(spans, device=DEVICE, dtype=torch.int32)
    starts = starts_of((lengths + partition - 1) // partition)
    queries, out = random(len(lengths), heads, depth) / math.sqrt(depth), empty(len(lengths), heads, depth)
    keys, values = (random(bounds[-1], heads, depth, dtype=DTYPES[cached]) for _ in range(2))
    partials = empty(len(spans), 4, heads, depth), empty(len(spans), 4, heads)
    build = partial(cuda, "partitioned_decode.cu", CACHED=cached, BATCH=batch)
    return step_of(
        out,
        build("attend_partition", (heads, len(spans)), 128, queries, keys, values, partitions, *partials),
        build("merge_partitions", (heads, len(lengths)), depth, *partials, starts, out),
    )


@kernel(
    pair("constant_memory", "The levels move from constant to shared memory.", before={"constant": True}),
    pair(
        "coalescing",
        "Neighbouring lanes take neighbouring words, instead of runs of four.",
        before={"striped": False},
    ),
)
def nf4_dequantize(constant=False, striped=True):
    count = 8192 * 8192
    codes, scales = integers(256, count // 2, dtype=torch.uint8), uniform(count // 64)
    levels, out = torch.linspace(-0.94, 0.94, 16).erfinv().to(DEVICE), empty(count, dtype=HALF)
    build = partial(
        cuda,
        "nf4_dequantize.cu",
        constants={"constant_levels": levels} if constant else None,
        CONSTANT=constant,
        STRIPED=striped,
    )
    return step_of(out, build("nf4_dequantize", count // 8192, 256, codes, scales, levels, out))


@kernel(
    pair(
        "alignment vectorization",
        "The gradient's place in its bucket is padded to 16 bytes, so the packed path is taken.",
        before={"offset": 1},
    ),
    pair("precision", "The momenta are halves instead of floats.", before={"moment": "float"}),
    pair("", "The decay scales the weight instead of joining the update.", before={"decay_first": False}),
)
def lion_step(offset=8, moment="half", decay_first=True):
    count, width = 24 << 20, math.gcd(offset, 4)
    weights, momenta = random(count, dtype=HALF), random(count, dtype=DTYPES[moment])
    gradients = empty(offset + count, dtype=HALF)[offset:].copy_(random(count))
    build = partial(cuda, "lion_step.cu", WIDTH=width, MOMENT=moment, DECAY_FIRST=decay_first)
    launch = build("lion_step", count // width // 256, 256, weights, momenta, gradients, 1e-3, 0.1)
    return step_of(weights, launch)


@kernel(
    pair(
        "layout fusion",
        "The rotation writes by head, so no permuting copy follows.",
        before={"by_head": False},
    ),
    pair(
        "cheaper_math less_work",
        "Cosines and sines come from a table instead of from powf and sincosf.",
        before={"tabulated": False},
        tolerance=1e-2,
    ),
)
def rotate_heads(by_head=True, tabulated=True):
    tokens, heads, depth, base = 8192, 32, 128, 10000.0
    queries, out = random(tokens, heads, depth, dtype=HALF), empty(heads, tokens, depth, dtype=HALF)
    angles = counting(tokens)[:, None] / base ** (counting(depth // 2) / (depth // 2))
    turns, blocks = torch.stack([angles.cos(), angles.sin()], 2), queries.numel() // 8 // 256
    rotated = out if by_head else torch.empty_like(queries)
    build = partial(cuda, "rotate_heads.cu", BY_HEAD=by_head, TABULATED=tabulated)
    rotate = build("rotate_heads", blocks, 256, queries, turns, rotated, tokens, base)
    permute = build("permute_heads", blocks, 256, rotated, out, tokens)
    return step_of(out, rotate) if by_head else step_of(out, rotate, permute)
