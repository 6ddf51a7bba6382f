"""CUDA kernels of hand-written training loops: first products, reductions and backward passes."""

import torch
from cuda_steps import DTYPES, step_of, uniform
from labels import cube, kernel, pair
from launching import cuda, empty, random


@kernel(
    cube(register_tiling={"tile": 2}, bank_conflicts={"pad": 0}, coalescing={"along_rows": False}),
    pair("register_tiling", "A thread computes 4 x 4 elements instead of 2 x 2.", before={"tile": 2}),
    pair("bank_conflicts", "The transposed tile of inputs is padded by two words.", before={"pad": 0}),
    pair("coalescing", "Lanes fetch weights along rows, not down columns.", before={"along_rows": False}),
)
def dense_relu_forward(tile=4, pad=2, along_rows=True):
    batch, inputs, outputs = 4224, 256, 1024
    x, weights, bias = random(batch, inputs), random(inputs, outputs), random(outputs)
    out, grid, threads = empty(batch, outputs), (outputs // 64, batch // 64), (64 // tile) ** 2
    launch = cuda(
        "dense_relu_forward.cu",
        "dense_relu_forward",
        grid,
        threads,
        x,
        weights,
        bias,
        out,
        inputs,
        outputs,
        TILE=tile,
        PAD=pad,
        ALONG_ROWS=along_rows,
    )
    return step_of(out, launch)


@kernel(
    cube(vectorization={"width": 1}, instruction_parallelism={"loads": 1}, occupancy={"threads": 32}),
    pair("vectorization", "A load fetches two halves instead of one.", before={"width": 1}),
    pair("instruction_parallelism", "Two loads are issued before either is used.", before={"loads": 1}),
    pair("occupancy", "A block has four warps instead of one.", before={"threads": 32}),
)
def sample_clip_factors(width=2, loads=2, threads=128):
    samples, parameters = 16896, 3072
    gradients, out = random(samples, parameters, dtype=torch.float16), empty(samples)
    launch = cuda(
        "sample_clip_factors.cu",
        "sample_clip_factors",
        32 * samples // threads,
        threads,
        gradients,
        out,
        parameters,
        1.0,
        WIDTH=width,
        LOADS=loads,
    )
    return step_of(out, launch)


@kernel(
    cube(
        fusion={"fused": False}, precision={"stored": "float"}, grid_size={"full_grid": False}, tolerance=1e-2
    ),
    pair("fusion", "One kernel passes through dropout and SiLU.", before={"fused": False}, tolerance=1e-2),
    pair("precision", "Tensors are FP16 instead of FP32.", before={"stored": "float"}, tolerance=1e-2),
    pair(
        "",
        "__expf and a fast division replace precise ones, while FP32 tensors stream from memory.",
        before={"stored": "float", "exact": True},
        after={"stored": "float"},
    ),
)
def silu_dropout_backward(fused=True, stored="half", full_grid=True, exact=False):
    count, dtype = 2**24, DTYPES[stored]
    dy, x, kept = random(count, dtype=dtype), random(count, dtype=dtype), uniform(count) < 0.9
    dx, blocks = empty(count, dtype=dtype), dy.nbytes // (16 * 256) if full_grid else 160

    def through(source, target, dropout, silu):
        return cuda(
            "silu_dropout_backward.cu",
            "silu_dropout_backward",
            blocks,
            256,
            source,
            kept,
            x,
            target,
            count,
            1 / 0.9,
            STORED=stored,
            EXACT=exact,
            DROPOUT=dropout,
            SILU=silu,
        )

    if fused:
        return step_of(dx, through(dy, dx, dropout=True, silu=True))
    between = empty(count, dtype=dtype)
    return step_of(
        dx, through(dy, between, dropout=True, silu=False), through(between, dx, dropout=False, silu=True)
    )


@kernel(
    pair(
        "register_tiling",
        "A window in registers slides down, so a row takes 5 loads, not 25.",
        before={"sliding": False},
    ),
    pair("atomics", "A warp sums its lanes before one adds to the shared totals.", before={"by_warp": False}),
    pair(
        "register_spills",
        "A cap of 40 registers, too few for the window and the sums, is raised.",
        before={"registers": 40},
    ),
)
def depthwise_filter_gradient(sliding=True, by_warp=True, registers=80):
    planes = 1584
    padded, dy, out = random(planes, 124, 132), random(planes, 120, 128), empty(planes, 5, 5)
    launch = cuda(
        "depthwise_filter_gradient.cu",
        "depthwise_filter_gradient",
        planes,
        128,
        padded,
        dy,
        out,
        options=(f"--maxrregcount={registers}",),
        SLIDING=sliding,
        BY_WARP=by_warp,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "tensor_cores",
        "mma.sync in TF32 replaces FP32 multiply-adds.",
        before={"tensor": False},
        tolerance=1e-2,
    ),
    pair(
        "async_pipelining", "cp.async fetches tiles while earlier ones are multiplied.", before={"stages": 1}
    ),
    pair("bank_conflicts", "Padding spreads the lanes of a fragment over the banks.", before={"pad": 0}),
)
def dense_input_gradient(tensor=True, stages=4, pad=4):
    batch, inputs, outputs = 512, 2048, 2048
    dy, weights, dx = random(batch, outputs), random(outputs, inputs), empty(batch, inputs)
    launch = cuda(
        "dense_input_gradient.cu",
        "dense_input_gradient",
        (inputs // 64, batch // 64),
        128,
        dy,
        weights,
        dx,
        inputs,
        outputs,
        TENSOR=tensor,
        STAGES=stages,
        PAD=pad,
    )
    return step_of(dx, launch)


@kernel(
    pair(
        "cache_locality",
        "The second pass starts where the first ended, with what is still cached.",
        after={"backwards": True},
    ),
    pair("coalescing", "Threads take neighbouring values instead of a chunk each.", before={"chunked": True}),
    pair("", "A thread sums in FP32 instead of FP64, while memory limits.", before={"summed": "double"}),
)
def batch_norm_two_passes(backwards=False, chunked=False, summed="float"):
    channels, values = 128, 65536
    x, dy, dx = random(channels, values), random(channels, values), empty(channels, values)
    launch = cuda(
        "batch_norm_two_passes.cu",
        "batch_norm_two_passes",
        channels,
        1024,
        x,
        dy,
        x.mean(1),
        x.std(1),
        dx,
        BACKWARDS=backwards,
        CHUNKED=chunked,
        SUM=summed,
    )
    return step_of(dx, launch)


@kernel(
    pair("shared_memory_tiling", "A block stages 32 x 32 tiles of both operands.", before={"staged": False}),
    pair(
        "less_work",
        "Queries before a tile of keys, whose weights are zero, are skipped.",
        after={"skip_masked": True},
    ),
    pair("async_pipelining", "cp.async fills a second buffer during the product.", after={"stages": 2}),
)
def attention_value_gradient(staged=True, skip_masked=False, stages=1):
    heads, tokens = 66, 512
    weights, dout = uniform(heads, tokens, tokens).tril(), random(heads, tokens, 64)
    dv = empty(heads, tokens, 64)
    launch = cuda(
        "attention_value_gradient.cu",
        "attention_value_gradient",
        (2, heads, tokens // 32),
        (32, 32),
        weights,
        dout,
        dv,
        STAGED=staged,
        SKIP_MASKED=skip_masked,
        STAGES=stages,
    )
    return step_of(dv, launch)
