"""Molecular, microscopy, genomics, neuroscience and epidemic kernels in CUDA."""

import math
from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair(
        "async_pipelining",
        "Three tiles are on their way by cp.async while one is multiplied.",
        before={"pipelined": False},
    ),
    pair("bank_conflicts", "The rows of a tile are swizzled.", before={"swizzled": False}),
    pair("register_tiling", "A warp sums 64 x 32 products instead of 32 x 16.", before={"warp_rows": 32}),
    cube(
        async_pipelining={"pipelined": False},
        bank_conflicts={"swizzled": False},
        register_tiling={"warp_rows": 32},
    ),
)
def genotype_kinship(pipelined=True, swizzled=True, warp_rows=64):
    cases, controls, markers = 11 * 128, 12 * 128, 16000
    genotypes = integers(3, cases + controls, markers, dtype=torch.int8) - 1
    out, warps = empty(cases, controls, dtype=torch.int32), 2 * (128 // warp_rows) ** 2
    build = partial(
        cuda,
        "genotype_kinship.cu",
        shared_bytes=(4 if pipelined else 1) * 2 * 128 * 64,
        PIPELINED=pipelined,
        SWIZZLED=swizzled,
        WARP_ROWS=warp_rows,
    )
    grid = controls // 128, cases // 128
    return step_of(out, build("genotype_kinship", grid, 32 * warps, genotypes, out, markers))


@kernel(
    pair(
        "shared_memory_tiling",
        "A block gathers from a copy of its column's rates in shared memory.",
        before={"staged": False},
    ),
    pair("precision", "A synapse names its source in 16 bits, not 32.", before={"index": "int"}),
    pair(
        "coalescing",
        "The lists of neighbouring neurons are interleaved, instead of one after another.",
        before={"interleaved": False},
    ),
)
def synaptic_drive(staged=True, index="short", interleaved=True):
    column, neurons, dtype = 8192, 66 * 8192, DTYPES[index]
    rates, out = uniform(neurons), empty(neurons)
    sources = integers(column, neurons, 128, dtype=torch.int16).view(neurons, -1, 16 // dtype.itemsize)
    if interleaved:
        sources = sources.transpose(0, 1).contiguous()
    build = partial(cuda, "synaptic_drive.cu", STAGED=staged, INDEX=index, INTERLEAVED=interleaved)
    arguments = rates, sources.to(dtype), out, neurons
    return step_of(out, build("synaptic_drive", neurons // 1024, 1024, *arguments))


@kernel(
    pair(
        "alignment vectorization",
        "Planes lose the status byte that follows each, so they start aligned and are read in packs.",
        before={"trailer": 1},
    ),
    pair("instruction_parallelism", "Eight planes are loaded before the first is used.", before={"batch": 1}),
    pair("fusion", "The background is taken off during the projection.", before={"fused": False}),
    pair("", "The stack is walked from its last plane to its first.", after={"downward": True}),
)
def brightest_projection(trailer=0, batch=8, fused=True, downward=False):
    pixels, planes, width = 1024 * 1024, 160, math.gcd(trailer, 8)
    stack = torch.nn.functional.pad(integers(256, planes, pixels, dtype=torch.uint8), (0, trailer))
    backgrounds, out = integers(100, planes), empty(pixels, dtype=torch.int8).view(torch.uint8)
    build = partial(
        cuda, "brightest_projection.cu", WIDTH=width, BATCH=batch, SUBTRACT=fused, DOWNWARD=downward
    )
    projected, pitch = stack if fused else torch.empty_like(stack), (pixels + trailer) // width
    arguments = projected, backgrounds, out, planes, pitch
    project = build("brightest_projection", pixels // width // 128, 128, *arguments)
    if fused:
        return step_of(out, project)
    subtract = build("subtract_background", (pixels // 16 // 256, planes), 256, stack, backgrounds, projected)
    return step_of(out, subtract, project)


@kernel(
    pair("precision", "The time step is a float literal, not a double.", before={"time_step": "0.01"}),
    pair("debug_build", "The file is no longer compiled with -G.", before={"debug": True}),
)
def membrane_potentials(time_step="0.01f", debug=False):
    neurons, steps = 132 * 2048, 48
    resting = torch.tensor([-70, 0.03, 0.55, 0.3], device=DEVICE)
    states = resting + uniform(neurons, 4) * torch.tensor([12, 0.05, 0.1, 0.05], device=DEVICE)
    currents, out = 15 * uniform(neurons), empty(neurons, 4)
    options = ("--use_fast_math", "-G") if debug else ("--use_fast_math",)
    build = partial(cuda, "membrane_potentials.cu", options=options, TIME_STEP=time_step)
    return step_of(out, build("membrane_potentials", neurons // 256, 256, states, currents, out, steps))


@kernel(
    pair(
        "synchronization",
        "The national sum takes shuffles and one barrier a day instead of a tree with nine.",
        before={"tree": True},
    ),
    pair("synchronization", "No fence publishes the curve after each day.", before={"fenced": True}),
    pair(
        "constant_memory",
        "The contact rates, whose tier differs between lanes, move from constant to global memory.",
        before={"constant": True},
    ),
)
def district_epidemics(tree=False, fenced=False, constant=False):
    scenarios, days = 132 * 16, 120
    seeds, tiers = 1e-3 * uniform(scenarios, 256), integers(8, 256)
    contacts, curves = 0.2 + 0.4 * uniform(days, 8), empty(scenarios, days)
    build = partial(
        cuda,
        "district_epidemics.cu",
        constants={"constant_contacts": contacts} if constant else None,
        DAYS=days,
        TREE=tree,
        FENCED=fenced,
        CONSTANT=constant,
    )
    return step_of(curves, build("district_epidemics", scenarios, 256, seeds, tiers, contacts, curves))


@kernel(
    pair("bank_conflicts", "Each staged read is padded by a word.", before={"pitch": 32}),
    pair(
        "coalescing",
        "A block loads its reads together, instead of each thread walking its own in global memory.",
        before={"staged": False},
    ),
    pair(
        "occupancy",
        "Shared memory is sized for this run's reads, not for the longest that a sequencer makes.",
        before={"longest": 600},
    ),
)
def quality_trimming(pitch=33, staged=True, longest=128):
    reads = 1 << 20
    qualities, out = integers(42, reads, 128, dtype=torch.uint8), empty(reads, 2, dtype=torch.int32)
    shared_bytes = 128 * (longest + 4) if staged else 0
    build = partial(cuda, "quality_trimming.cu", shared_bytes=shared_bytes, STAGED=staged)
    return step_of(out, build("quality_trimming", reads // 128, 128, qualities, out, pitch, 20))


@kernel(
    pair("load_balance", "The few large venues are cut into runs of 64 visits.", before={"longest": 2048}),
    pair("divergence", "Eight lanes sum a household, not a whole warp.", before={"lanes": 32}),
)
def venue_exposure(longest=64, lanes=8):
    venues, people = 1 << 20, 1 << 20
    sizes = 3 + integers(6, venues)
    sizes[32767::32768] = 2048
    visitors, shedding = integers(people, int(sizes.sum())), uniform(people)
    venue_of_run = counting(venues).repeat_interleave((sizes + longest - 1) // longest)
    starts, runs = starts_of(sizes.clamp(max=longest)[venue_of_run]), len(venue_of_run)
    exposures = torch.zeros(venues, device=DEVICE)
    build = partial(cuda, "venue_exposure.cu", "venue_exposure", LANES=lanes)
    arguments = starts, venue_of_run, visitors, shedding, exposures, runs
    return step_of(exposures, build(math.ceil(runs * lanes / 256), 256, *arguments))


@kernel(
    pair("register_spills", "The cap of 32 registers is lifted.", before={"registers": 32}),
    pair("cheaper_math", "rsqrtf replaces a square root and a division.", before={"rsqrt": False}),
)
def docking_energies(registers=128, rsqrt=True):
    poses, pocket_atoms = 132 * 3072, 64
    coordinates, pocket, out = 2 * random(16, 3, poses), 3 * random(pocket_atoms, 4), empty(poses)
    build = partial(
        cuda,
        "docking_energies.cu",
        constants={"ligand_charges": 0.1 * random(16)},
        options=(f"--maxrregcount={registers}", "--ftz=true"),
        RSQRT=rsqrt,
    )
    arguments = coordinates, pocket, out, poses, pocket_atoms
    return step_of(out, build("docking_energies", poses // 128, 128, *arguments))
