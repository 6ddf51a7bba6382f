"""CUDA kernels of statistics, clustering, time series and risk."""

import torch
from cuda_steps import counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import cuda, empty, random


def launch_of(name, *arguments, **settings):
    return cuda(f"{name}.cu", name, *arguments, **settings)


@kernel(
    cube(less_work={"symmetric": False}, cheaper_math={"fast": False}, grid_size={"blocks": 88}),
    pair("less_work", "Each pair of points is measured once instead of twice.", before={"symmetric": False}),
    pair("cheaper_math", "An approximate root replaces sqrtf.", before={"fast": False}),
    pair("grid_size", "Each of 264 groups has a block, where 88 blocks shared them.", before={"blocks": 88}),
)
def energy_dispersion(symmetric=True, fast=True, blocks=264):
    groups = 264
    points, out = random(groups, 1024, 2), empty(groups)
    launch = launch_of("energy_dispersion", blocks, 1024, points, out, groups, SYMMETRIC=symmetric, FAST=fast)
    return step_of(out, launch)


@kernel(
    cube(divergence={"grouped": False}, precision={"real": "double"}, load_balance={"dealt": False}),
    pair("divergence", "Policies are grouped by kind, so a warp runs one loop.", before={"grouped": False}),
    pair(
        "divergence",
        "Policies are grouped by kind, in FP64 and with a contiguous share for each block.",
        before={"grouped": False, "real": "double", "dealt": False},
        after={"real": "double", "dealt": False},
    ),
    pair("load_balance", "Tiles, which are sorted by term, are dealt out in turn.", before={"dealt": False}),
)
def policy_reserves(grouped=True, real="float", dealt=True):
    blocks, tiles_each = 132, 8
    tiles = blocks * tiles_each
    shape = (tiles, 512, 2)
    is_annuity = counting(2).expand(shape)
    terms = (12 * (5 + counting(tiles) * 26 // tiles)).view(-1, 1, 1).expand(shape)
    columns = (is_annuity, terms, 1 + uniform(*shape), 1e-4 + 2e-4 * uniform(*shape))
    columns = [(column.mT if grouped else column).contiguous() for column in columns]
    out, rates = empty(*columns[0].shape), (1.008, 0.997, 1.002)
    launch = launch_of(
        "policy_reserves", blocks, 1024, *columns, out, tiles_each, *rates, REAL=real, DEALT=dealt
    )
    return step_of(out.mT if grouped else out, launch)


@kernel(
    cube(atomics={"copies": 1}, constant_memory={"constant": False}, occupancy={"shared_kb": 64}),
    pair("atomics", "Each lane adds to its own copy of the shared sums.", before={"copies": 1}),
    pair("constant_memory", "The centres move from global to constant memory.", before={"constant": False}),
    pair("occupancy", "A block asks for 16 KB of shared memory instead of 64.", before={"shared_kb": 64}),
)
def weighted_kmeans(copies=32, constant=True, shared_kb=16):
    blocks = 1584
    count, centres, out = blocks * 2048, random(32, 3), empty(blocks, 32, 4)
    places = centres[integers(32, count // 8)].repeat_interleave(8, 0) + 0.1 * random(count, 3)
    points = torch.cat([places, uniform(count, 1)], 1)
    launch = launch_of(
        "weighted_kmeans",
        blocks,
        128,
        points,
        centres,
        out,
        shared_bytes=1024 * shared_kb,
        constants={"fixed_centres": centres} if constant else None,
        COPIES=copies,
        CONSTANT=constant,
    )
    return step_of(out, launch)


@kernel(
    pair("shared_memory_tiling", "Draws come from a shared copy of the sample.", before={"staged": False}),
    pair(
        "cheaper_math",
        "A high multiply picks the observation instead of a 64-bit remainder.",
        before={"modulo": True},
        tolerance=None,
    ),
    pair("", "The sample is staged 16 bytes at a time instead of 4.", before={"copy_width": 1}),
)
def bootstrap_means(staged=True, modulo=False, copy_width=4):
    blocks, size, draws = 528, 1500, 750
    sample, seeds = random(size).exp(), integers(2**62, blocks * 512, dtype=torch.int64)
    out = empty(blocks * 512)
    launch = launch_of(
        "bootstrap_means",
        blocks,
        512,
        sample,
        seeds,
        out,
        size,
        draws,
        shared_bytes=4 * size * staged,
        STAGED=staged,
        MODULO=modulo,
        COPY_WIDTH=copy_width,
    )
    return step_of(out, launch)


@kernel(
    pair("tensor_cores", "mma.sync replaces FP32 multiply-adds.", before={"tensor": False}),
    pair("less_work", "Only the lower triangle is computed, and then mirrored.", before={"symmetric": False}),
    pair("async_pipelining", "cp.async keeps three tiles in flight.", before={"stages": 1}),
)
def return_covariances(tensor=True, symmetric=True, stages=4):
    side, days = 22, 2560
    assets, blocks = 64 * side, side * (side + 1) // 2 if symmetric else side * side
    returns, out = random(assets, days, dtype=torch.float16), empty(assets, assets)
    defines = {"TENSOR": tensor, "SYMMETRIC": symmetric, "STAGES": stages}
    return step_of(out, launch_of("return_covariances", blocks, 128, returns, out, assets, days, **defines))


@kernel(
    pair(
        "register_spills",
        "The loop is unrolled by years, so the seasonal terms leave local memory.",
        before={"by_year": False},
    ),
    pair("precision", "The state is FP32 instead of FP64.", before={"real": "double"}),
    pair("problem_size", "The series cover 40 years instead of 60.", before={"years": 60}, tolerance=None),
)
def holt_winters(by_year=True, real="float", years=40):
    count, months = 4224, 12 * years
    series, out = 10 + random(count, months), empty(count, 128)
    candidates = (0.1 + uniform(128, 3)) * series.new_tensor([0.4, 0.005, 0.2])
    launch = launch_of(
        "holt_winters", count, 128, series, candidates, out, months, BY_YEAR=by_year, REAL=real
    )
    return step_of(out, launch)


@kernel(
    pair(
        "cache_locality",
        "Blocks that read the same assets run together, and not a whole pass apart.",
        before={"factor_first": False},
    ),
    pair("alignment", "Rows start on 128 bytes, so the kernel takes its wide path.", before={"pitch": 2049}),
    pair("coalescing", "Lanes read neighbouring days instead of a chunk each.", before={"chunked": True}),
)
def factor_betas(factor_first=True, pitch=2080, chunked=False):
    assets, days = 12288, 2048
    returns, factors, out = empty(assets, pitch), random(4, days), empty(assets, 4)
    returns[:, :days] = random(assets, days)
    defines = {"FACTOR_FIRST": factor_first, "CHUNKED": chunked}
    return step_of(out, launch_of("factor_betas", assets // 2, 256, returns, factors, out, pitch, **defines))


@kernel(
    pair(
        "synchronization",
        "Shuffles replace a scan and a tree with barriers at each level.",
        before={"shuffle": False},
    ),
    pair("debug_build", "The build drops -G.", before={"debug": True}),
)
def worst_drawdown(shuffle=True, debug=False):
    paths = 12288
    log_prices, out = 5 + 0.01 * random(paths, 1024).cumsum(1), empty(paths)
    options = ("-G",) if debug else ()
    launch = launch_of("worst_drawdown", paths, 512, log_prices, out, options=options, SHUFFLE=shuffle)
    return step_of(out, launch)
