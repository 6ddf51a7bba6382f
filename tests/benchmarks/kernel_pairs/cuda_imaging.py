"""Image and video kernels in CUDA."""

import math
from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import cuda, empty, random


@kernel(
    pair(
        "vectorization",
        "A pixel moves as one word, not as four bytes.",
        before={"bytewise": True, "pixels": 1},
        after={"pixels": 1},
    ),
    pair(
        "grid_size",
        "A quarter of a million blocks of 64 threads become blocks of 256.",
        before={"pixels": 1, "threads": 64},
        after={"pixels": 1},
    ),
    pair(
        "occupancy",
        "The launch stops reserving 72 KB of shared memory.",
        before={"pixels": 1, "reserved_kb": 72},
        after={"pixels": 1},
    ),
    pair("", "Shifts replace the division by 255.", after={"shifts": True}),
)
def composite(bytewise=False, pixels=4, threads=256, reserved_kb=0, shifts=False):
    count = 4096 * 4096
    top, bottom = (integers(256, 4 * count, dtype=torch.uint8) for _ in range(2))
    out = torch.zeros_like(top)
    entry, blocks = "composite_bytes" if bytewise else "composite", count // pixels // threads
    build = partial(
        cuda, "imaging_composite.cu", shared_bytes=reserved_kb * 1024, PIXELS=pixels, SHIFTS=shifts
    )
    return step_of(out, build(entry, blocks, threads, top, bottom, out))


@kernel(
    pair(
        "shared_memory_tiling", "A block stages its tile and halo in shared memory.", before={"tiled": False}
    ),
    pair(
        "register_tiling",
        "A thread makes four pixels of a column, which share their loads.",
        after={"rows": 4},
    ),
    pair("constant_memory", "The weights move from global to constant memory.", before={"constant": False}),
)
def filter_7x7(tiled=True, rows=1, constant=True):
    width, height = 4096, 2048
    image, weights, out = random(height, width), random(49), empty(height, width)
    build = partial(
        cuda,
        "imaging_filter.cu",
        constants={"constant_weights": weights} if constant else None,
        TILED=tiled,
        ROWS=rows,
        CONSTANT=constant,
    )
    return step_of(
        out, build("filter", (width // 32, height // 8 // rows), (32, 8), image, weights, out, width, height)
    )


@kernel(
    pair(
        "constant_memory",
        "The curve, which each pixel indexes, moves from constant to global memory.",
        before={"constant": True},
    ),
    pair("precision", "The image is stored in half precision.", before={"stored": "float"}, tolerance=1e-2),
    pair(
        "alignment vectorization",
        "The crop starts on an aligned pixel, so the packed path is taken.",
        before={"stored": "float", "offset": 1},
        after={"stored": "float"},
    ),
    pair("fusion", "Exposure is applied in the curve's kernel.", before={"fused": False}, tolerance=1e-2),
    cube(1e-2, vectorization={"width": 1}, precision={"stored": "float"}, fusion={"fused": False}),
)
def tone_curve(constant=False, stored="half", offset=0, fused=True, width=4):
    count = 6144 * 4096
    image, out = (empty(count + offset, dtype=DTYPES[stored])[offset:] for _ in range(2))
    image.copy_(uniform(count))
    knots = counting(17) / 16
    slopes = knots.sqrt().diff() * 16
    curve = torch.stack([knots.sqrt()[:-1] - slopes * knots[:-1], slopes], 1)
    width = 1 if offset % width else width
    build = partial(
        cuda,
        "imaging_tone.cu",
        constants={"constant_curve": curve} if constant else None,
        STORED=stored,
        WIDTH=width,
        FUSED=fused,
        CONSTANT=constant,
    )
    blocks = count // width // 256
    exposure = [] if fused else [build("expose", blocks, 256, image, out)]
    return step_of(out, *exposure, build("tone", blocks, 256, image if fused else out, curve, out))


@kernel(
    pair(
        "atomics",
        "Each block counts in shared memory, and adds its histogram once.",
        before={"private": False},
    ),
    pair("vectorization", "A thread loads four voxels at once.", before={"width": 1}),
    pair("grid_size", "264 blocks run instead of 48.", before={"blocks": 48}),
)
def joint_histogram(private=True, width=4, blocks=264):
    voxels = 256 * 256 * 192
    fixed, moving = (integers(4096, voxels, dtype=torch.int16) for _ in range(2))
    counts = empty(64, 64, dtype=torch.int32)
    build = partial(cuda, "imaging_histogram.cu", PRIVATE=private, WIDTH=width)
    return step_of(
        counts, counts.zero_, build("joint_histogram", blocks, 1024, fixed, moving, counts, voxels)
    )


@kernel(
    pair(
        "coalescing",
        "Pixels pass through a shared tile, so that stores run along rows.",
        before={"tiled": False},
    ),
    pair("bank_conflicts", "The tile's rows are padded by one word.", before={"pad": 0}),
    pair(
        "layout fusion",
        "The transpose writes mirrored rows, and the mirroring copy goes.",
        before={"mirror": False},
    ),
    pair("alignment", "Rows start on 128 bytes instead of at an odd pitch.", before={"pitch": 4099}),
)
def quarter_turn(tiled=True, pad=1, mirror=True, pitch=4096):
    size = 4096
    image, turned = empty(size, pitch), empty(size, pitch)
    image[:, :size] = random(size, size)
    build = partial(cuda, "imaging_turn.cu", TILED=tiled, PAD=pad, MIRROR=mirror)
    turn = build("turn", (size // 32, size // 32), (32, 8), image, turned, size, pitch)
    if mirror:
        return step_of(turned[:, :size], turn)
    out = empty(size, size)
    return step_of(out, turn, build("mirror", (size // 1024, size), 256, turned, out, size, size // 4))


@kernel(
    pair(
        "coalescing",
        "A warp covers 8 x 4 pixels instead of 32 x 1, and so crosses fewer source rows.",
        after={"across": 8, "down": 32},
    ),
    pair(
        "grid_size occupancy",
        "Blocks of one warp become blocks of eight.",
        before={"across": 8, "down": 4},
        after={"across": 8, "down": 32},
    ),
    pair("", "The host computes the sine and cosine.", before={"host_angle": False}),
)
def deskew(across=32, down=8, host_angle=True):
    size, angle = 3072, 1.375
    image, out = uniform(size, size), empty(size, size)
    arguments = image, out, size, angle, math.sin(angle), math.cos(angle)
    grid = size // across, size // down
    return step_of(
        out, cuda("imaging_deskew.cu", "deskew", grid, (across, down), *arguments, HOST_ANGLE=host_angle)
    )


@kernel(
    pair(
        "shared_memory_tiling",
        "The macroblock and its search window are staged in shared memory.",
        before={"tiled": False},
    ),
    pair(
        "bank_conflicts",
        "The window's pitch is 48 words, so a warp's two rows use different banks.",
        before={"pitch": 32},
    ),
    pair(
        "occupancy",
        "Shared memory is sized for this search range instead of the largest.",
        before={"reserved_kb": 128},
    ),
)
def motion_search(tiled=True, pitch=48, reserved_kb=0):
    width, height = 1920, 1088
    frame, reference, costs = random(height, width), random(height + 16, width + 16), empty(height * width)
    build = partial(cuda, "imaging_motion.cu", shared_bytes=reserved_kb * 1024, TILED=tiled, PITCH=pitch)
    return step_of(
        costs, build("motion_costs", (width // 16, height // 16), (16, 16), frame, reference, costs, width)
    )
