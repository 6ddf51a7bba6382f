"""Dense and banded linear algebra in CUDA."""

from functools import partial

import torch
from cuda_steps import step_of, uniform
from labels import cube, kernel, pair
from launching import cuda, empty, random


@kernel(
    pair("register_tiling", "A thread makes 4 x 4 elements instead of 2 x 2.", before={"owned": 2}),
    pair("bank_conflicts", "The tiles, which are stored transposed, are padded.", before={"pad": 0}),
    cube(register_tiling={"owned": 2}, bank_conflicts={"pad": 0}, less_work={"triangle": False}),
)
def symmetric_rank_update(owned=4, pad=2, triangle=True):
    size, rank = 3072, 192
    panel, out = random(size, rank), empty(size, size)
    build = partial(cuda, "symmetric_rank_update.cu", OWNED=owned, PAD=pad, TRIANGLE=triangle)
    launch = build("rank_update", (size // 64, size // 64), (64 // owned) ** 2, panel, out, size, rank)
    return step_of(out[size // 2 :, : size // 2], launch)


@kernel(
    pair("instruction_parallelism", "A lane has two loads of the row in flight.", before={"at_once": 1}),
    pair("occupancy", "A block has four warps instead of one.", before={"threads": 32}),
    pair("vectorization", "Entries are loaded in pairs.", before={"width": 1}),
    cube(instruction_parallelism={"at_once": 1}, occupancy={"threads": 32}, vectorization={"width": 1}),
)
def refinement_residual(at_once=2, threads=128, width=2):
    rows, columns = 132 * 64, 6144
    matrix, x = random(rows, columns, dtype=torch.float16), random(columns, dtype=torch.float16)
    b, out = random(rows), empty(rows)
    build = partial(cuda, "refinement_residual.cu", AT_ONCE=at_once, WIDTH=width)
    return step_of(out, build("residual", rows * 32 // threads, threads, matrix, x, b, out, columns))


@kernel(
    pair("synchronization", "The norm takes shuffles and one barrier, not nine.", before={"shuffles": False}),
    pair(
        "register_spills",
        "The loop over the diagonals is unrolled, so that a row leaves local memory.",
        before={"in_registers": False},
    ),
    pair("grid_size", "The grid has four blocks for each SM instead of two.", before={"blocks": 264}),
    cube(
        synchronization={"shuffles": False},
        register_spills={"in_registers": False},
        grid_size={"blocks": 264},
    ),
)
def power_iteration(shuffles=True, in_registers=True, blocks=528):
    matrices = 2112
    bands, out = uniform(matrices, 13, 256), empty(matrices, 256)
    build = partial(cuda, "power_iteration.cu", SHUFFLES=shuffles, IN_REGISTERS=in_registers)
    return step_of(out, build("iterate", blocks, 256, bands, out, matrices))


@kernel(
    pair("shared_memory_tiling", "Both matrices pass through shared tiles.", before={"tiled": False}),
    pair("problem_size", "The matrices have 512 rows instead of 704.", after={"size": 512}, tolerance=None),
)
def matrix_commutator(tiled=True, size=704):
    a, b, out = random(size, size), random(size, size), empty(size, size)
    build = partial(cuda, "matrix_commutator.cu", TILED=tiled, SIZE=size)
    return step_of(out, build("commute", (size // 32, size // 32), (32, 32), a, b, out))


@kernel(
    pair("tensor_cores", "The products use mma.sync.", before={"tensor": False}),
    pair("async_pipelining", "cp.async keeps three tiles in flight.", before={"stages": 1}),
    pair(
        "bank_conflicts",
        "The rows of the tiles are padded by 16 bytes.",
        before={"stages": 1, "pad": 0},
        after={"stages": 1},
    ),
)
def subspace_overlap(tensor=True, stages=4, pad=4):
    bases, length = 132, 4096
    left, right = (random(bases, 64, length, dtype=torch.float16) for _ in range(2))
    out = empty(bases, 64, 64)
    build = partial(cuda, "subspace_overlap.cu", TENSOR=tensor, STAGES=stages, PAD=pad)
    return step_of(out, build("overlap", bases, 128, left, right, out, length // 2))


@kernel(
    pair("register_spills", "The build drops its limit of 48 registers.", before={"registers": 48}),
    pair("occupancy", "The launch stops reserving 100 KB that it does not use.", before={"reserved_kb": 100}),
    pair("alignment coalescing", "The planes start at multiples of 128 bytes.", before={"spare": 3}),
)
def gauss_jordan_inverse(registers=255, reserved_kb=0, spare=32):
    count = 3 * 2**17
    blocks, out = empty(64, count + spare), empty(64, count + spare)
    blocks[:, :count] = uniform(64, count)
    blocks[::9] += 8
    build = partial(
        cuda,
        "gauss_jordan_inverse.cu",
        shared_bytes=reserved_kb * 1024,
        options=(f"--maxrregcount={registers}",),
        PITCH=count + spare,
    )
    return step_of(out[:, :count], build("invert", count // 64, 64, blocks, out))
