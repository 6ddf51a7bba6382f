"""Stencils, lattices and particles in CUDA."""

from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import cuda, empty, random


@kernel(
    pair(
        "cache_locality",
        "Blocks walk through the depth first, while its planes are still in L2.",
        before={"depth_first": False},
    ),
    pair(
        "register_tiling",
        "A thread makes four planes, and keeps their column in registers.",
        after={"run": 4},
    ),
    pair(
        "occupancy",
        "The launch stops reserving 56 KB for a tile that it no longer uses.",
        before={"reserved_kb": 56},
    ),
)
def laplacian(depth_first=True, run=1, reserved_kb=0):
    field, out = random(16, 1536, 2048), empty(12, 1536, 2048)
    grid = (12 // run, 64, 192) if depth_first else (64, 192, 12 // run)
    build = partial(
        cuda, "simulation_laplacian.cu", shared_bytes=reserved_kb * 1024, DEPTH_FIRST=depth_first, RUN=run
    )
    return step_of(out, build("laplacian", grid, (32, 8), field, out))


@kernel(
    pair(
        "coalescing",
        "Each direction has its own array, instead of nine values to a cell.",
        before={"by_cell": True},
    ),
    pair("precision", "The populations are floats instead of doubles.", before={"real": "double"}),
    pair(
        "fusion",
        "The collision pulls from its neighbours, and the streaming kernel goes.",
        before={"fused": False},
    ),
    pair("", "One reciprocal replaces nine divisions by the relaxation time.", before={"divide": True}),
    cube(fusion={"fused": False}, precision={"real": "double"}, occupancy={"reserved_kb": 120}),
)
def lattice_boltzmann(by_cell=False, real="float", fused=True, divide=False, reserved_kb=0):
    cells = 2048 * 1024
    lattice = (uniform(9, cells) + 1).to(DTYPES[real])
    lattice = lattice.T.contiguous() if by_cell else lattice
    out = empty(*lattice.shape, dtype=lattice.dtype)
    build = partial(
        cuda,
        "simulation_boltzmann.cu",
        shared_bytes=reserved_kb * 1024,
        BY_CELL=by_cell,
        REAL=real,
        FUSED=fused,
        DIVIDE=divide,
    )
    streaming = [] if fused else [build("stream", cells // 256, 256, lattice, out)]
    collide = build("collide", cells // 256, 256, lattice if fused else out, out, 0.8)
    return step_of(out.T if by_cell else out, *streaming, collide)


@kernel(
    pair(
        "cache_locality",
        "Tracers are binned by slab, so the cells that they sample stay in L2.",
        before={"binned": False},
        tolerance=None,
    ),
    pair("fusion", "Velocities are used where they are sampled, and never stored.", before={"fused": False}),
)
def tracers(binned=True, fused=True):
    count = 6 * 2**20
    field, positions, out = random(128, 256, 256, 4), uniform(count, 4) * 256, empty(count, 4)
    positions[:, 2] /= 2
    if binned:
        positions[:, 2] = counting(count) / count * 128
    build = partial(cuda, "simulation_tracers.cu", FUSED=fused)
    sampling = [] if fused else [build("sample", count // 256, 256, positions, field, out)]
    return step_of(
        out, *sampling, build("advance", count // 256, 256, positions, field if fused else out, out, 0.5)
    )


@kernel(
    pair("coalescing", "The list is stored by neighbour instead of by atom.", before={"by_atom": True}),
    pair("vectorization", "An atom is loaded as one float4.", before={"packed": False}),
    pair(
        "constant_memory",
        "The table of species pairs moves from constant to global memory.",
        before={"constant": True},
    ),
    pair(
        "layout",
        "The list is kept transposed instead of being transposed in every step.",
        before={"transposing": True},
    ),
)
def lennard_jones(by_atom=False, packed=True, constant=False, transposing=False):
    count = 2**19
    atoms, coefficients, out = random(count, 4), uniform(16, 2), empty(count, 4)
    atoms[:, 3] = integers(4, count)
    lists = (counting(count)[:, None] + integers(256, count, 48) - 128) % count
    neighbours = lists if by_atom else lists.T.contiguous()
    build = partial(
        cuda,
        "simulation_forces.cu",
        constants={"constant_coefficients": coefficients} if constant else None,
        BY_ATOM=by_atom,
        PACKED=packed,
        CONSTANT=constant,
    )
    copies = [partial(neighbours.copy_, lists.T)] if transposing else []
    return step_of(
        out, *copies, build("forces", count // 256, 256, atoms, neighbours, coefficients, out, count)
    )


@kernel(
    pair(
        "coalescing",
        "Each colour has its own array, so no access skips every other point.",
        before={"split": False},
    ),
    pair("grid_size", "The grid is one full wave of 1056 blocks instead of 1100.", before={"blocks": 1100}),
    pair("problem_size", "The grid has half the rows.", after={"rows": 4096}, tolerance=None),
)
def red_black(split=True, blocks=1056, rows=8192):
    width = 4096

    def colour(grid, black):
        return grid.as_strided((rows // 2, 2, width // 2), (2 * width, width + 1 - 2 * black, 2), black)

    def stored(grid):
        return torch.stack([colour(grid, 0), colour(grid, 1)]) if split else grid

    potential, charge = stored(random(rows, width)), stored(random(rows, width))
    launch = cuda("simulation_red_black.cu", "relax_red", blocks, 256, potential, charge, rows, SPLIT=split)
    return step_of(potential[0] if split else colour(potential, 0), launch)


@kernel(
    pair(
        "load_balance",
        "Cells are dealt out in turn, so that no block gets only the flame.",
        before={"cyclic": False},
    ),
    pair(
        "divergence",
        "Cells are ordered by temperature, so a warp's lanes take equal substeps.",
        before={"ordered": False},
        tolerance=None,
    ),
    pair(
        "grid_size load_balance",
        "There is one block for each of 132 SMs instead of 160 blocks.",
        before={"blocks": 160},
    ),
)
def combustion(cyclic=True, ordered=True, blocks=132):
    cells = 2**22
    temperatures, out = 1 + (counting(cells) / cells if ordered else uniform(cells)), empty(cells)
    return step_of(
        out, cuda("simulation_combustion.cu", "burn", blocks, 1024, temperatures, out, cells, CYCLIC=cyclic)
    )
