"""Rendering, geometry and video kernels in CUDA."""

import math
from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair("divergence", "A warp shades one lobe, not both in alternate lanes.", before={"by_warp": False}),
    pair("less_work", "A row visits only the lights that can reach it.", before={"culled": False}),
    pair(
        "load_balance",
        "Blocks take interleaved rows instead of bands, some of which are all sky.",
        before={"interleaved": False},
    ),
    cube(divergence={"by_warp": False}, less_work={"culled": False}, load_balance={"interleaved": False}),
)
def deferred_lighting(by_warp=True, culled=True, interleaved=True):
    width, height, sky, count, reach = 512, 1056, 396, 128, 0.35
    normals = torch.nn.functional.normalize(uniform(height, width, 3) + 0.1, dim=2)
    surfaces = torch.cat([normals, 0.2 + 0.6 * uniform(height, width, 1)], 2)
    surfaces[:sky] = 0
    lights, out = uniform(count, 4), empty(height, 2, width)
    lights[:, 1] = counting(count) / count
    lights[:, 2] = 0.05 + 0.1 * lights[:, 2]
    rows, margin = counting(height) / height, reach if culled else 1
    spans = (torch.stack([rows - margin, rows + margin], 1) * count).ceil().clamp(0, count).int()
    build = partial(cuda, "deferred_lighting.cu", LOBE_PER_WARP=by_warp, INTERLEAVED=interleaved)
    return step_of(out, build("deferred_lighting", 132, 1024, surfaces, lights, spans, out, height, reach))


@kernel(
    pair(
        "coalescing",
        "Columns are transformed first, so a warp's load reads one row instead of eight.",
        before={"columns_first": False},
    ),
    pair("bank_conflicts", "The tile of the transpose is padded by a word.", before={"pad": 0}),
    pair(
        "register_spills",
        "The transform takes its line by value, so the line leaves local memory.",
        before={"by_value": False},
    ),
    cube(coalescing={"columns_first": False}, bank_conflicts={"pad": 0}, register_spills={"by_value": False}),
)
def intra_transform(columns_first=True, pad=1, by_value=True):
    width, height = 3840, 6 * 2160
    luma, out = integers(256, height, width, dtype=torch.uint8), empty(height, width, dtype=torch.float16)
    basis = (counting(8)[:, None] * (counting(4) + 0.5) * math.pi / 8).cos() / 2
    basis[0] /= math.sqrt(2)
    build = partial(
        cuda,
        "intra_transform.cu",
        constants={"basis": basis},
        COLUMNS_FIRST=columns_first,
        PAD=pad,
        PASSED="Line" if by_value else "Line&",
    )
    blocks = out.view(height // 8, 8, width // 8, 8)
    return step_of(
        blocks if columns_first else blocks.transpose(1, 3),
        build("intra_transform", (width // 256, height // 8), 256, luma, out, width),
    )


@kernel(
    pair(
        "constant_memory",
        "The bones, which differ between lanes, move from constant to global memory.",
        before={"constant": True},
    ),
    pair("precision", "Vertices and weights are stored as halves.", after={"stored": "half"}, tolerance=1e-2),
    pair("", "Weights that already sum to one are not divided by their sum.", before={"normalize": True}),
)
def blend_skinning(constant=False, stored="float", normalize=False):
    count, dtype = 4 << 20, DTYPES[stored]
    rest, weights = random(count, 4, dtype=dtype), random(count, 4).softmax(1).to(dtype)
    bones = (counting(count)[:, None] // 4096 % 24 + integers(8, count, 4)).to(torch.uint8)
    palette, posed = random(32, 3, 4), empty(count, 4, dtype=dtype)
    build = partial(
        cuda,
        "blend_skinning.cu",
        constants={"constant_palette": palette} if constant else None,
        CONSTANT=constant,
        STORED=stored,
        NORMALIZE=normalize,
    )
    return step_of(posed, build("blend_skinning", count // 256, 256, rest, weights, bones, palette, posed))


@kernel(
    pair(
        "cache_locality",
        "Neighbouring blocks take the same pixels of successive frames.",
        before={"time_first": False},
    ),
    pair(
        "alignment vectorization",
        "The frames start on 16 bytes instead of after a header, so the packed path is taken.",
        before={"header": 2},
    ),
    pair(
        "",
        "The division is approximate, in the order that waits for memory.",
        before={"time_first": False, "fast": False},
        after={"time_first": False},
    ),
)
def temporal_denoise(time_first=True, header=0, fast=True):
    pixels, frames = 3840 * 2160, 7
    video = empty((frames + 4) * pixels + header, dtype=torch.float16)[header:].uniform_(0.3, 0.7)
    out, width = empty(frames * pixels, dtype=torch.float16), math.gcd(header, 8)
    groups = pixels // width
    build = partial(cuda, "temporal_denoise.cu", TIME_FIRST=time_first, WIDTH=width, FAST=fast)
    return step_of(out, build("temporal_denoise", frames * groups // 256, 256, video, out, groups, frames))


@kernel(
    pair("atomics", "A block updates the box once, instead of each warp.", before={"reduction": "per_warp"}),
    pair(
        "synchronization",
        "Warp reductions and one barrier replace a tree with ten barriers.",
        before={"reduction": "tree"},
    ),
)
def mesh_extents(reduction="per_block"):
    count = 6 << 20
    vertices, rotation, extents = random(count, 4), random(3, 4), torch.zeros(6, device=DEVICE)
    build = partial(cuda, "mesh_extents.cu", REDUCTION=reduction)
    return step_of(extents, build("mesh_extents", count // 512, 512, vertices, rotation, extents))


@kernel(
    pair(
        "shared_memory_tiling",
        "A block fetches each batch of Gaussians once, into shared memory.",
        before={"staged": False},
    ),
    pair("load_balance", "The tiles with the longest lists start first.", before={"longest_first": False}),
    pair("less_work", "A tile stops once all its pixels are opaque.", after={"stop_early": True}),
)
def splat_blending(staged=True, longest_first=True, stop_early=False):
    tiles, crowded, count = 60 * 34, 120, 1 << 18
    lengths = torch.where(counting(tiles) < tiles - crowded, 128, 1536)
    lowest = torch.tensor([-4, -4, 0.003, -0.002, 0.003, 0.02, 0, 1], device=DEVICE)
    spread = torch.tensor([24, 24, 0.01, 0.004, 0.01, 0.16, 1, 9], device=DEVICE)
    splats, lists = lowest + spread * uniform(count, 8), integers(count, int(lengths.sum()))
    order = lengths.argsort(descending=True, stable=True).int() if longest_first else counting(tiles)
    out = empty(tiles, 256, 2)
    build = partial(cuda, "splat_blending.cu", STAGED=staged, STOP_EARLY=stop_early)
    return step_of(out, build("splat_blending", tiles, 256, splats, lists, starts_of(lengths), order, out))


@kernel(
    pair(
        "register_spills",
        "The launch bounds stop forcing the control points out of registers.",
        before={"min_blocks": 12},
    ),
    pair("precision", "A double literal in the polynomials becomes a float.", before={"one": "1.0"}),
)
def patch_areas(min_blocks=2, one="1.0f"):
    patches, samples = 132 * 3072, 8
    controls, areas = random(4, 4, 3, patches), empty(patches)
    build = partial(cuda, "patch_areas.cu", MIN_BLOCKS=min_blocks, ONE=one)
    return step_of(areas, build("patch_areas", patches // 128, 128, controls, areas, patches, samples))
