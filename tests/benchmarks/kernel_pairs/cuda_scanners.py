"""Medical imaging and radar kernels in CUDA."""

from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import cuda, empty, random


@kernel(
    pair("cheaper_math", "sincosf becomes __sincosf.", before={"fast": False}, tolerance=1e-2),
    pair("precision", "Ranges are computed in single precision.", before={"real": "double"}, tolerance=1e-2),
    pair("grid_size", "132 persistent blocks run instead of 88.", before={"blocks": 88}),
    cube(1e-2, cheaper_math={"fast": False}, precision={"real": "double"}, grid_size={"blocks": 88}),
)
def sar_backprojection(fast=True, real="float", blocks=132):
    pixels, pulses = 512 * 528, 192
    echoes, image = random(pulses, 1024, 2), empty(pixels, 2)
    bearings = counting(pulses) / pulses - 0.5
    places = torch.stack([80 * bearings.sin(), -80 * bearings.cos(), 60 + uniform(pulses)], 1)
    track = torch.cat([places, places.norm(dim=1, keepdim=True)], 1).to(DTYPES[real])
    build = partial(cuda, "sar_backprojection.cu", FAST=fast, REAL=real)
    return step_of(image, build("sar_backprojection", blocks, 1024, echoes, track, image, pixels, pulses))


@kernel(
    pair("fusion", "The detector computes the power of its own cells.", before={"fused": False}),
    pair(
        "synchronization",
        "The running sum uses shuffles and 3 barriers instead of 19 barriers.",
        before={"shuffles": False},
    ),
    pair("cheaper_math", "powf, log10f and a division become intrinsics.", before={"fast": False}),
    cube(fusion={"fused": False}, synchronization={"shuffles": False}, cheaper_math={"fast": False}),
)
def weibull_cfar(fused=True, shuffles=True, fast=True):
    lines, cells = 24576, 512
    echoes = integers(2048, lines, cells, 2, dtype=torch.int16) - 1024
    powers, margins = empty(lines, cells), empty(lines, cells, dtype=torch.float16)
    build = partial(cuda, "weibull_cfar.cu", FUSED=fused, SHUFFLES=shuffles, FAST=fast)
    detection = [] if fused else [build("detect_power", lines * cells // 1024, 256, echoes, powers)]
    return step_of(margins, *detection, build("weibull_cfar", lines, cells, echoes, powers, margins, 0.7))


@kernel(
    pair("async_pipelining", "cp.async fetches the next tile during this one.", before={"stages": 1}),
    pair("register_tiling", "Each load of a snapshot feeds four beams, not one.", before={"together": 1}),
    pair("bank_conflicts", "Snapshots are 176 bytes apart in the tile instead of 160.", before={"pad": 0}),
    cube(async_pipelining={"stages": 1}, register_tiling={"together": 1}, bank_conflicts={"pad": 0}),
)
def array_beams(stages=2, together=4, pad=1):
    blocks, tiles = 132, 24
    snapshots, steering = random(blocks * tiles * 256, 20, 2), random(16, 20, 2)
    powers = empty(blocks * tiles, 16, 256)
    build = partial(
        cuda,
        "array_beams.cu",
        shared_bytes=stages * 256 * (10 + pad) * 16,
        STAGES=stages,
        TOGETHER=together,
        PAD=pad,
    )
    return step_of(powers, build("array_beams", blocks, 256, snapshots, steering, powers, tiles))


@kernel(
    pair("occupancy", "Blocks of one warp become blocks of four.", before={"threads": 32}),
    pair("instruction_parallelism", "Two coils are loaded before either is used.", before={"ahead": 1}),
    pair("vectorization", "A thread loads two voxels at once.", before={"width": 1}),
    cube(occupancy={"threads": 32}, instruction_parallelism={"ahead": 1}, vectorization={"width": 1}),
)
def coil_combination(threads=128, ahead=2, width=2):
    coils, voxels = 48, 128 * 128 * 66
    images = empty(coils, voxels, 2, dtype=torch.float16).uniform_(-1, 1)
    gains, out, groups = uniform(coils), empty(voxels), voxels // width
    build = partial(cuda, "coil_combination.cu", AHEAD=ahead, WIDTH=width)
    return step_of(
        out, build("coil_combination", groups // threads, threads, images, gains, out, groups, coils)
    )


@kernel(
    pair("atomics", "Each lane adds to its own copy of the histogram.", after={"copies": 32}),
    pair(
        "atomics",
        "Volumes are summed in fixed point, whose atomic needs no loop of retries.",
        after={"summed": "int"},
    ),
    pair(
        "occupancy grid_size",
        "A slice gets 1024 threads instead of 256.",
        before={"summed": "int", "threads": 256},
        after={"summed": "int"},
    ),
)
def dose_volumes(copies=1, summed="float", threads=1024):
    slices, voxels = 264, 256 * 256
    doses, shares, volumes = 64 + 10 * random(slices, voxels), uniform(slices, voxels), empty(slices, 128)
    build = partial(cuda, "dose_volumes.cu", COPIES=copies, SUM=summed, FIXED_POINT=summed == "int")
    return step_of(volumes, build("dose_volumes", slices, threads, doses, shares, volumes, voxels // 2))


@kernel(
    pair(
        "coalescing",
        "A warp takes 32 adjacent slices of one ray, instead of 4 slices of 8 rays.",
        before={"across": 4},
    ),
    pair("", "A ray's direction comes from intrinsics.", after={"fast": True}),
    pair("problem_size", "The scan has 16 views instead of 32.", after={"views": 16}, tolerance=None),
)
def joseph_projection(across=32, fast=False, views=32):
    side, slices, rays = 256, 64, 256 // across
    volume, sinogram = uniform(side, side, slices), empty(views, side, slices)
    angles = 1.2 * (counting(views) / views - 0.5)
    grid = slices // across, side // rays, views
    build = partial(cuda, "joseph_projection.cu", FAST=fast)
    return step_of(sinogram, build("joseph_projection", grid, (across, rays), volume, angles, sinogram))


@kernel(
    pair("tensor_cores", "mma.sync replaces scalar products.", before={"tensor": False}),
    pair("occupancy", "The launch stops reserving 72 KB of shared memory.", before={"reserved_kb": 72}),
    pair(
        "async_pipelining",
        "cp.async keeps two tiles in flight, where an SM holds two blocks.",
        before={"reserved_kb": 72},
        after={"reserved_kb": 72, "stages": 3},
    ),
)
def fingerprint_subspace(tensor=True, reserved_kb=0, stages=1):
    voxels, frames = 512 * 512, 256
    signals = empty(voxels, frames, dtype=torch.float16).uniform_(-1, 1)
    basis, out = random(32, frames, dtype=torch.float16), empty(voxels, 32)
    build = partial(
        cuda, "fingerprint_subspace.cu", shared_bytes=reserved_kb * 1024, TENSOR=tensor, STAGES=stages
    )
    return step_of(out, build("fingerprint_subspace", voxels // 128, 128, signals, basis, out, frames // 2))


@kernel(
    pair(
        "layout",
        "Pulses are read as they arrive, and the copy that groups them by pixel goes.",
        before={"by_pixel": True},
    ),
    pair("debug_build", "The kernel is compiled without -G.", before={"debug": True}),
    pair("", "hypotf and a division become intrinsics.", after={"fast": True}),
)
def colour_doppler(by_pixel=False, debug=False, fast=False):
    pixels, pulses = 1 << 20, 16
    echoes, flow = torch.view_as_complex(random(pulses, pixels, 2)), empty(pixels, 2)
    source = echoes.new_empty(pixels, pulses) if by_pixel else echoes
    grouping = [partial(source.copy_, echoes.T)] if by_pixel else []
    build = partial(cuda, "colour_doppler.cu", options=("-G",) if debug else (), BY_PIXEL=by_pixel, FAST=fast)
    return step_of(flow, *grouping, build("colour_doppler", pixels // 256, 256, source, flow, pixels))
