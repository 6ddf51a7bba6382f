"""Finite element, wave, fluid and contact kernels in CUDA."""

import math
from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair("less_work", "Only one triangle of the symmetric matrix is applied.", before={"symmetric": False}),
    pair(
        "constant_memory",
        "The stiffness matrix, which all elements share, moves to constant memory.",
        before={"constant": False},
    ),
    pair("", "Blocks have 128 threads instead of 256.", after={"threads": 128}),
)
def compliance_sensitivity(symmetric=True, constant=True, threads=256):
    side = 160
    displacements, densities = random(3, side + 1, side + 1, side + 1), uniform(side**3)
    strains, out = random(24, 24), empty(side**3)
    stiffness = (strains[:, None] * strains).sum(2)
    if symmetric:
        stiffness = stiffness.triu() + stiffness.triu(1)
    build = partial(
        cuda,
        "compliance_sensitivity.cu",
        constants={"constant_stiffness": stiffness} if constant else None,
        SIDE=side,
        SYMMETRIC=symmetric,
        CONSTANT=constant,
    )
    arguments = displacements, densities, stiffness, out
    return step_of(out, build("compliance_sensitivity", side**3 // threads, threads, *arguments))


@kernel(
    pair(
        "register_tiling",
        "A thread updates eight depths from one column of pressures in registers.",
        before={"depth": 1},
    ),
    pair(
        "cache_locality",
        "A block is 32 x 8 points instead of one row, so its neighbouring rows are in L1.",
        before={"rows": 1},
    ),
    pair("problem_size", "The model is 160 planes deep, not 256.", after={"planes": 160}, tolerance=None),
)
def acoustic_wave_step(depth=8, rows=8, planes=256):
    side, columns = 256, 256 // rows
    current, previous = random(planes + 8, side + 8, side + 32), random(planes, side, side)
    courant_squared, out = uniform(planes, side, side).mul_(0.2), empty(planes, side, side)
    grid = side // columns, side // rows, planes // depth
    build = partial(cuda, "acoustic_wave_step.cu", "acoustic_wave_step", DEPTH=depth)
    return step_of(out, build(grid, (columns, rows), current, previous, courant_squared, out))


@kernel(
    pair("cheaper_math", "Phases use the hardware's sine and cosine.", before={"fast": False}),
    pair("grid_size", "The looks make 528 small blocks instead of 66 large ones.", before={"threads": 1024}),
    pair("less_work", "Facets that face away are skipped, not weighted by zero.", before={"skip": False}),
    cube(cheaper_math={"fast": False}, grid_size={"threads": 1024}, less_work={"skip": False}),
)
def radar_cross_section(fast=True, threads=128, skip=True):
    count = 66 * 1024
    azimuths = counting(count) * (2 * math.pi / count)
    level = torch.zeros_like(azimuths)
    looks = torch.stack([0.96 * azimuths.cos(), 0.96 * azimuths.sin(), level + 0.28, level], 1)
    facets, out = random(2, 1024, 4), empty(count, 4)
    build = partial(cuda, "radar_cross_section.cu", FAST=fast, SKIP_UNLIT=skip)
    return step_of(out, build("radar_cross_section", count // threads, threads, facets, looks, out, 6.0, 0.5))


@kernel(
    pair("fusion", "The residual is restricted without being stored.", before={"fused": False}),
    pair("precision", "The preconditioner's grids are floats, not doubles.", before={"real": "double"}),
    pair("grid_size", "The grid covers the cells, instead of one block to an SM.", before={"blocks": 132}),
    cube(fusion={"fused": False}, precision={"real": "double"}, grid_size={"blocks": 132}),
)
def restricted_residual(fused=True, real="float", blocks=16384):
    side, dtype = 4096, DTYPES[real]
    solution, source = random(side, side, dtype=dtype), random(side, side, dtype=dtype)
    coarse = empty(side // 2, side // 2, dtype=dtype)
    build = partial(cuda, "restricted_residual.cu", REAL=real)
    if fused:
        return step_of(coarse, build("restricted_residual", blocks, 256, solution, source, coarse))
    fine = empty(side, side, dtype=dtype)
    return step_of(
        coarse,
        build("fine_residual", blocks, 256, solution, source, fine),
        build("restriction", blocks, 256, fine, coarse),
    )


@kernel(
    pair(
        "divergence",
        "Points are numbered by material, so those that yield do not share warps with elastic ones.",
        before={"by_material": False},
    ),
    pair(
        "occupancy",
        "Shared memory is sized for the model's materials, not for the largest library.",
        before={"capacity": 4096},
    ),
    pair("cheaper_math", "The file is compiled with fast math.", before={"fast": False}),
    cube(divergence={"by_material": False}, occupancy={"capacity": 4096}, cheaper_math={"fast": False}),
)
def return_mapping(by_material=True, capacity=2, fast=True):
    each, substeps = 1 << 20, 16
    library = torch.tensor([[3, 1, 0.8, 1.8, 0.1], [500, 0, 1, 0, 1]], device=DEVICE)
    increments, kinds = random(6, 2, each), counting(2).to(torch.uint8)[:, None].expand(2, each)
    increments[:, 1] *= 0.05
    if not by_material:
        increments, kinds = increments.transpose(1, 2).contiguous(), kinds.T
    out = empty(*increments.shape)
    build = partial(
        cuda, "return_mapping.cu", shared_bytes=20 * capacity, options=("--use_fast_math",) if fast else ()
    )
    arguments = increments, kinds.contiguous(), library, out, len(library), 2 * each, substeps
    return step_of(
        out if by_material else out.transpose(1, 2), build("return_mapping", 2 * each // 128, 128, *arguments)
    )


@kernel(
    pair(
        "tensor_cores",
        "The derivative matrix is applied by mma instead of by multiply-adds.",
        before={"tensor_cores": False},
    ),
    pair(
        "layout",
        "Fluxes are kept in the order that the product reads, and no longer repacked.",
        before={"repacked": True},
    ),
)
def galerkin_volume(tensor_cores=True, repacked=False):
    elements, half = 1 << 19, torch.float16
    by_element, derivative = random(elements, 12, 8, dtype=half), random(32, 96, dtype=half)
    fluxes = empty(12, elements, 8, dtype=half) if repacked else by_element.transpose(0, 1).contiguous()
    rates = empty(16, elements, 2, dtype=half)
    build = partial(cuda, "galerkin_volume.cu", TENSOR_CORES=tensor_cores)
    product = build("galerkin_volume", elements // 256, 256, fluxes, derivative, rates, elements)
    if not repacked:
        return step_of(rates, product)
    return step_of(rates, build("repack_fluxes", elements // 64, 256, by_element, fluxes, elements), product)


@kernel(
    pair("atomics", "A warp sums its forces before it adds them to the panel.", before={"warp_sums": False}),
    pair(
        "cache_locality",
        "Grains are numbered along the wall, so nearby panels find them in the cache.",
        before={"ordered": False},
    ),
    pair(
        "vectorization alignment",
        "The grain's struct is aligned, so it takes two loads instead of eight.",
        before={"alignment": 4},
    ),
)
def wall_contact_forces(warp_sums=True, ordered=True, alignment=16):
    count, contacts, per_panel = 3 << 20, 6 << 20, 64
    grains, planes = uniform(count, 8), 0.3 * random(contacts // per_panel, 4)
    candidates = (counting(contacts) // 2 + integers(8192, contacts)) % count
    if not ordered:
        order = torch.randperm(count, device=DEVICE)
        grains, candidates = grains[order], order.argsort().int()[candidates]
    panels, forces = counting(contacts // 32) // (per_panel // 32), torch.zeros(len(planes), 3, device=DEVICE)
    build = partial(cuda, "wall_contact_forces.cu", WARP_SUMS=warp_sums, GRAIN_ALIGNMENT=alignment)
    arguments = grains, candidates, panels, planes, forces, 0.1
    return step_of(forces, build("wall_contact_forces", contacts // 256, 256, *arguments))


@kernel(
    pair(
        "register_spills",
        "The sweeps are fully unrolled, so their coefficients leave local memory.",
        before={"unroll": 8},
    ),
    pair(
        "coalescing", "Each field has its own array, instead of a struct per cell.", before={"planar": False}
    ),
    pair("", "The viscosity comes already multiplied by the time step.", after={"prescaled": True}),
)
def implicit_viscosity(unroll=32, planar=True, prescaled=False):
    lines, levels, time_step = 768 * 512, 32, 0.7
    cells, out = uniform(4, levels, lines), empty(levels, lines)
    if prescaled:
        cells[3] *= time_step
    if not planar:
        cells = cells.permute(1, 2, 0).contiguous()
    build = partial(
        cuda, "implicit_viscosity.cu", LINES=lines, UNROLL=unroll, PLANAR=planar, PRESCALED=prescaled
    )
    return step_of(out, build("implicit_viscosity", lines // 128, 128, cells, out, time_step))
