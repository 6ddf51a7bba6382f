"""Physics, weather, chemistry and astronomy in CUDA."""

from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import cuda, empty, random


@kernel(
    pair("divergence", "A block packs its cloudy cells into full warps.", before={"compact": False}),
    pair("cheaper_math", "expf and three reciprocals become intrinsics.", before={"fast": False}),
    pair("less_work", "Four Newton iterations reach what six did.", before={"iterations": 6}),
    cube(divergence={"compact": False}, cheaper_math={"fast": False}, less_work={"iterations": 6}),
)
def saturation_adjustment(compact=True, fast=True, iterations=4):
    cells = 2**22
    temperatures, water, out = 275 + 10 * uniform(cells), 0.02 * uniform(cells), empty(cells)
    build = partial(cuda, "saturation_adjustment.cu", COMPACT=compact, FAST=fast, ITERATIONS=iterations)
    return step_of(out, build("adjust", cells // 512, 512, temperatures, water, out))


@kernel(
    pair(
        "load_balance",
        "The sorted bras are dealt to blocks by the warp, so that no block gets only long lists.",
        before={"dealt": False},
    ),
    pair("precision", "The integrals are floats instead of doubles.", before={"real": "double"}),
    pair(
        "less_work",
        "Each ket's product Gaussian is tabulated, instead of being formed for every bra.",
        before={"paired": False},
    ),
    cube(load_balance={"dealt": False}, precision={"real": "double"}, less_work={"paired": False}),
)
def electron_repulsion(dealt=True, real="float", paired=True):
    count, dtype = 132 * 1024, DTYPES[real]
    bras, kets, densities = uniform(count, 4) + 0.5, uniform(768, 2, 4) + 0.5, uniform(768)
    if paired:
        exponents = kets[..., 3:]
        total = exponents.sum(1)
        kets = torch.cat([(kets[..., :3] * exponents).sum(1) / total, total], 1)
    significant, out = 768 - counting(count) // 32 * 576 // (count // 32), empty(count, dtype=dtype)
    inputs = (each.to(dtype) for each in (bras, kets, densities))
    build = partial(cuda, "electron_repulsion.cu", DEALT=dealt, REAL=real, PAIRED=paired)
    return step_of(out, build("coulomb_matrix", 132, 1024, *inputs, significant, out))


@kernel(
    pair(
        "coalescing",
        "The counts have their own array, instead of alternating with variances that are not read.",
        before={"fields": 2},
    ),
    pair(
        "cache_locality",
        "All exposures of a patch run together, while its calibration is in L2.",
        before={"exposures_first": False},
    ),
    pair("precision", "The images are floats instead of doubles.", before={"real": "double"}),
    cube(coalescing={"fields": 2}, cache_locality={"exposures_first": False}, precision={"real": "double"}),
)
def detector_calibration(fields=1, exposures_first=True, real="float"):
    exposures, pixels, dtype = 3, 2048 * 1792, DTYPES[real]
    counts = random(exposures, pixels, 1, dtype=dtype).repeat(1, 1, fields)
    masters, out = random(3, pixels, dtype=dtype), empty(exposures, pixels, dtype=dtype)
    grid = (exposures, pixels // 1024) if exposures_first else (pixels // 1024, exposures)
    build = partial(
        cuda, "detector_calibration.cu", FIELDS=fields, EXPOSURES_FIRST=exposures_first, REAL=real
    )
    return step_of(out, build("calibrate", grid, 256, counts, *masters, out, pixels))


@kernel(
    pair(
        "atomics",
        "Neighbouring lanes hold particles of different cells, so that they update different nodes.",
        after={"by_cell": False},
    ),
    pair(
        "atomics",
        "Charges are added in fixed point, by native atomics instead of compare-and-swap loops.",
        after={"sum_type": "int"},
    ),
)
def charge_deposition(by_cell=True, sum_type="float"):
    tiles, cells = 8192, counting(256)
    corners = torch.stack([cells % 16, cells // 16], 1)
    positions, out = corners[:, None] + 0.999 * uniform(tiles, 256, 4, 2), empty(tiles, 17, 17)
    positions = positions if by_cell else positions.transpose(1, 2).contiguous()
    return step_of(out, cuda("charge_deposition.cu", "deposit", tiles, 256, positions, out, SUM=sum_type))


@kernel(
    pair(
        "constant_memory",
        "The table, which lanes index by their own temperatures, leaves constant memory.",
        before={"constant": True},
    ),
    pair("coalescing", "Temperatures are stored by level instead of by column.", before={"by_column": True}),
    pair("", "Blocks have 128 threads instead of 256.", after={"threads": 128}),
)
def longwave_flux(constant=False, by_column=False, threads=256):
    levels, columns = 64, 132 * 2048
    temperatures = 280 - 1.25 * counting(levels)[:, None] + 20 * uniform(levels, columns)
    temperatures = temperatures.T.contiguous() if by_column else temperatures
    humidities, absorption, out = uniform(levels, columns), 0.2 * uniform(4, 32), empty(columns)
    build = partial(
        cuda,
        "longwave_flux.cu",
        constants={"constant_absorption": absorption} if constant else None,
        CONSTANT=constant,
        BY_COLUMN=by_column,
    )
    return step_of(
        out,
        build("outgoing", columns // threads, threads, temperatures, humidities, absorption, out, columns),
    )


@kernel(
    pair("fusion", "Velocities are found where they are used, and never stored.", before={"fused": False}),
    pair("debug_build", "The build drops -G.", before={"debug": True}),
    pair("", "A block is 128 x 2 cells instead of 64 x 4.", after={"across": 128}),
)
def shallow_water(fused=True, debug=False, across=64):
    height, width, down = 2048, 4096, 256 // across
    state, velocities, out = 1 + uniform(3, height, width), empty(2, height, width), empty(3, height, width)
    build = partial(cuda, "shallow_water.cu", options=("-G",) if debug else (), FUSED=fused)
    first = [] if fused else [build("find_velocities", height * width // 256, 256, state, velocities)]
    advance = build("advance", (width // across, height // down), (across, down), state, velocities, out)
    return step_of(out, *first, advance)


@kernel(
    pair(
        "cache_locality",
        "All trials of a stretch of time run together, while its samples are in L2.",
        before={"trials_first": False},
    ),
    pair("instruction_parallelism", "Eight channels are loaded at once.", before={"at_once": 1}),
    pair(
        "shared_memory_tiling",
        "A block stages its window in shared memory, and sums all trials from it.",
        after={"staged": True},
    ),
)
def pulsar_dedispersion(trials_first=True, at_once=8, staged=False):
    samples, trials = 1056 * 256, 8
    power, out = random(64, samples + 64), empty(trials, samples)
    grid = (trials, samples // 256) if trials_first else (samples // 256, trials)
    entry, grid = ("staged", samples // 256) if staged else ("direct", grid)
    build = partial(cuda, "pulsar_dedispersion.cu", TRIALS_FIRST=trials_first, AT_ONCE=at_once)
    return step_of(out, build(entry, grid, 256, power, out, samples))


@kernel(
    pair("precision", "The links are stored in FP16.", after={"half_links": True}, tolerance=1e-2),
    pair(
        "layout",
        "The quark field stays ordered by colour, instead of being reordered in every step.",
        before={"reordering": True},
    ),
    pair("", "The sums are floats instead of doubles.", before={"sum_type": "double"}),
)
def gauge_transport(half_links=False, reordering=False, sum_type="float"):
    sites = 2**21
    links = random(9, sites, 2, dtype=torch.float16 if half_links else torch.float32)
    by_site, out = torch.view_as_complex(random(sites, 3, 2)), empty(3, sites, 2)
    quarks = by_site.T.contiguous()
    copies = [partial(quarks.copy_, by_site.T)] if reordering else []
    build = partial(cuda, "gauge_transport.cu", LINK="half_pair" if half_links else "float2", SUM=sum_type)
    return step_of(out, *copies, build("transport", sites // 256, 256, links, quarks, out, sites))


@kernel(
    pair(
        "divergence",
        "A lane starts its next photon at once, instead of waiting for the warp's longest walk.",
        before={"relaunch": False},
    ),
    pair(
        "load_balance",
        "Wavelengths are dealt to blocks by the warp, so that no block gets only long walks.",
        before={"dealt": False},
    ),
    pair("cheaper_math", "logf becomes __logf.", after={"fast": True}),
)
def photon_scattering(relaunch=True, dealt=True, fast=False):
    count = 132 * 1024
    albedos = 1 - 1 / (6 + 16 * counting(count) / count)
    seeds, out = integers(2**31 - 1, count), empty(count)
    build = partial(cuda, "photon_scattering.cu", RELAUNCH=relaunch, DEALT=dealt, FAST=fast)
    return step_of(out, build("scatter", 132, 1024, albedos, seeds, out))
