"""CUDA kernels of finance, small linear algebra and geometry."""

import math

import torch
from cuda_steps import step_of
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair("precision", "The search runs in FP32 instead of FP64.", before={"real": "double"}),
    pair("cheaper_math", "A polynomial with __expf replaces normcdff.", after={"polynomial": True}),
    pair(
        "divergence",
        "Puts become calls by parity, so mixed warps run one search instead of two.",
        before={"parity": False},
    ),
)
def implied_volatility(real="float", polynomial=False, parity=True):
    count = 2**20
    strikes, years, time_values, lots = torch.rand(4, count, device=DEVICE)
    strikes, years, is_call = 0.8 + 0.4 * strikes, 0.25 + years, lots < 0.5
    quotes = torch.where(is_call, 1 - strikes, strikes - 1).relu() + 0.02 + 0.1 * time_values
    out = empty(count)
    launch = cuda(
        "implied_volatility.cu",
        "implied_volatility",
        count // 256,
        256,
        strikes,
        years,
        quotes,
        is_call,
        out,
        REAL=real,
        POLYNOMIAL=polynomial,
        PARITY=parity,
    )
    return step_of(out, launch)


@kernel(
    pair("problem_size", "A path has 16 dates instead of 24.", before={"dates": 24}, tolerance=None),
    cube(register_spills={"rolled": True}, cheaper_math={"fast": False}, less_work={"triangular": False}),
)
def basket_paths(rolled=False, fast=True, triangular=True, dates=16):
    paths = 132 * 1536
    seeds = torch.randint(2**31 - 1, (paths,), dtype=torch.int32, device=DEVICE)
    cholesky = 0.05 * torch.linalg.cholesky(0.3 + 0.7 * torch.eye(24)).contiguous().to(DEVICE)
    out = empty(paths)
    launch = cuda(
        "basket_paths.cu",
        "basket_paths",
        paths // 128,
        128,
        seeds,
        out,
        dates,
        -1e-3,
        constants={"cholesky": cholesky},
        ROLLED=rolled,
        FAST=fast,
        TRIANGULAR=triangular,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "synchronization",
        "Two buffers in turn need one barrier a level instead of two.",
        before={"two_buffers": False},
    ),
    pair(
        "cheaper_math less_work",
        "A node's spot comes from one multiplication instead of expf.",
        before={"running_spot": False},
        tolerance=1e-2,
    ),
    pair("precision", "The tree is held in FP32 instead of FP64.", before={"real": "double"}, tolerance=1e-2),
)
def american_put(two_buffers=True, running_spot=True, real="float"):
    options, jump, growth = 132, 0.01, math.exp(5e-5)
    up = (growth - math.exp(-jump)) / (2 * math.sinh(jump))
    strikes, out = torch.linspace(0.8, 1.3, options, device=DEVICE), empty(options)
    launch = cuda(
        "american_put.cu",
        "american_put",
        options,
        1024,
        strikes,
        out,
        jump,
        up / growth,
        (1 - up) / growth,
        TWO_BUFFERS=two_buffers,
        RUNNING_SPOT=running_spot,
        REAL=real,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "instruction_parallelism", "A thread has eight loads in flight instead of one.", before={"batch": 1}
    ),
    pair(
        "occupancy",
        "Blocks have 256 threads instead of 32.",
        before={"batch": 1, "threads": 32},
        after={"batch": 1},
    ),
    pair(
        "", "The sum is kept in FP32 instead of FP64, while memory sets the pace.", before={"total": "double"}
    ),
    pair("debug_build", "The build drops -G.", before={"debug": True}),
)
def scenario_losses(batch=8, threads=256, total="float", debug=False):
    scenarios, factors = 132 * 2048, 160
    moves, greeks, out = random(factors, scenarios), random(factors, 2), empty(scenarios)
    launch = cuda(
        "scenario_losses.cu",
        "scenario_losses",
        scenarios // threads,
        threads,
        moves,
        greeks,
        out,
        scenarios,
        factors,
        options=("-G",) if debug else (),
        BATCH=batch,
        SUM=total,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "register_spills",
        "Unrolled loops keep the matrix in registers instead of local memory.",
        before={"rolled": True},
    ),
    pair(
        "coalescing",
        "Systems are interleaved instead of stored one after another.",
        before={"interleaved": False},
    ),
    pair("", "Divisions become __fdividef, while memory sets the pace.", after={"fast": True}),
)
def small_cholesky(rolled=False, interleaved=True, fast=False):
    count = 2**19
    systems, out = torch.rand(44, count, device=DEVICE), empty(8, count)
    systems[[row * (row + 3) // 2 for row in range(8)]] += 8
    if not interleaved:
        systems = systems.T.contiguous()
    launch = cuda(
        "small_cholesky.cu",
        "small_cholesky",
        count // 128,
        128,
        systems,
        out,
        count,
        ROLLED=rolled,
        INTERLEAVED=interleaved,
        FAST=fast,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "instruction_parallelism",
        "Unrolling lets a warp work on two bodies at once instead of one.",
        before={"unroll": 1},
        after={"unroll": 2},
    ),
    pair(
        "instruction_parallelism",
        "The loop over bodies is unrolled by eight instead of two.",
        before={"unroll": 2},
    ),
    pair(
        "shared_memory_tiling",
        "A block stages the bodies, which each thread read from global memory.",
        before={"staged": False},
    ),
    pair(
        "cheaper_math",
        "rsqrtf replaces a root and a division.",
        before={"rsqrt": False, "unroll": 1},
        after={"unroll": 1},
    ),
    pair("grid_size", "132 blocks of 128 threads replace 33 of 512.", before={"threads": 512}),
)
def tracer_gravity(unroll=8, staged=True, rsqrt=True, threads=128):
    count, sources = 132 * 128, 4096
    tracers, bodies, out = random(count, 4), random(sources, 4).abs(), empty(count, 4)
    launch = cuda(
        "tracer_gravity.cu",
        "tracer_gravity",
        count // threads,
        threads,
        tracers,
        bodies,
        out,
        sources,
        UNROLL=unroll,
        STAGED=staged,
        RSQRT=rsqrt,
        THREADS=threads,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "divergence",
        "Rays are queued in order, so those of a warp take about as many steps.",
        before={"ordered": False},
    ),
    pair(
        "less_work",
        "A ray stops once it has hit or left the scene.",
        before={"stop_early": False},
        tolerance=2e-2,
    ),
    pair(
        "precision",
        "Constants are floats, where doubles drew the arithmetic into FP64.",
        before={"literal": "double"},
        tolerance=2e-2,
    ),
    pair("cheaper_math", "The build adds --use_fast_math.", after={"fast": True}, tolerance=2e-2),
)
def sphere_tracing(ordered=True, stop_early=True, literal="float", fast=False):
    side = 1280
    queue = (torch.arange if ordered else torch.randperm)(side * side, dtype=torch.int32, device=DEVICE)
    out = empty(side, side)
    launch = cuda(
        "sphere_tracing.cu",
        "sphere_tracing",
        side * side // 128,
        128,
        queue,
        out,
        side,
        options=("--use_fast_math",) if fast else (),
        STOP_EARLY=stop_early,
        LITERAL=literal,
    )
    return step_of(out, launch)
