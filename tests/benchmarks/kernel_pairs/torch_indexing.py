"""PyTorch's scatters, segment sums and sampling, whose addresses come from data."""

import torch
from labels import kernel, pair
from launching import DEVICE, empty, random
from torch.nn import functional


@kernel(
    pair(
        "grid_size",
        "Half the channels become a second image of the batch, which doubles the threads.",
        after={"groups": 2},
    ),
    pair(
        "coalescing",
        "Features lie in planes, not channels_last, as neighbouring threads take neighbouring pixels.",
        before={"frames": 24, "channels": 48, "channels_last": True},
        after={"frames": 24, "channels": 48},
    ),
)
def align_features(groups=1, frames=1, channels=256, channels_last=False):
    side = 96
    features = random(frames, channels, side, side).view(frames * groups, -1, side, side)
    if channels_last:
        features = features.contiguous(memory_format=torch.channels_last)
    motion = torch.tensor([[[0.97, 0.02, 0.01], [-0.02, 0.97, -0.01]]], device=DEVICE)
    grid = functional.affine_grid(motion, [1, 1, side, side], align_corners=False)
    grid = grid.expand(frames * groups, -1, -1, -1)

    def step():
        return functional.grid_sample(features, grid, align_corners=False).view(frames, channels, side, side)

    return step


@kernel(
    pair(
        "cache_locality",
        "The points are sorted into strips of the image that fit in L2.",
        before={"in_strips": False},
    ),
)
def splat_depths(in_strips=True):
    points, pixels, strip = 4_000_000, 8192 * 4096, 8192 * 64
    targets, depths = torch.randint(pixels, (points,), device=DEVICE), random(points).abs_()
    if in_strips:
        order = (targets // strip).argsort(stable=True)
        targets, depths = targets[order], depths[order]
    nearest = torch.full((pixels,), 2.0, device=DEVICE)
    return lambda: nearest.scatter_reduce_(0, targets, depths, "amin")


@kernel(
    pair(
        "atomics",
        "Sales are added into 64 copies of the totals, which are then summed.",
        before={"copies": 1},
    ),
)
def revenue_by_store(copies=64):
    sales, stores = 2**21, 1024
    store_ids = torch.randint(stores, (sales,), device=DEVICE).view(copies, -1)
    amounts, totals = random(sales).abs_().view(copies, -1), empty(copies, stores)

    def step():
        totals.zero_().scatter_add_(1, store_ids, amounts)
        return totals.sum(0) if copies > 1 else totals[0]

    return step


@kernel(
    pair(
        "atomics",
        "Each point has 16 neighbours, so a dense sum replaces index_add.",
        before={"dense": False},
    ),
    pair("precision", "The messages are FP16 instead of FP32.", after={"dtype": "float16"}, tolerance=1e-2),
)
def gather_messages(dense=True, dtype="float32"):
    dtype, points, neighbours, width = getattr(torch, dtype), 32768, 16, 64
    messages, sums = random(points * neighbours, width, dtype=dtype), empty(points, width, dtype=dtype)
    receivers = torch.arange(points * neighbours, device=DEVICE) // neighbours

    def step():
        if dense:
            return messages.view(points, neighbours, width).sum(1)
        return sums.zero_().index_add_(0, receivers, messages)

    return step


@kernel(
    pair(
        "load_balance",
        "The few long histories are summed in pieces of 32 clicks, and the pieces in a second pass.",
        before={"in_pieces": False},
    ),
)
def pool_histories(in_pieces=True):
    clicks, piece = torch.full((32768,), 8), 32
    clicks[4095::4096] = 768
    pieces = (clicks + piece - 1) // piece
    by_user, by_piece, pieces_by_user = (
        functional.pad(lengths.cumsum(0), (1, 0)).to(DEVICE)
        for lengths in (clicks, clicks.clamp(max=piece).repeat_interleave(pieces), pieces)
    )
    embeddings = random(int(clicks.sum()), 64)

    def summed(rows, offsets):
        return torch.segment_reduce(rows, "sum", offsets=offsets, unsafe=True)

    def step():
        if in_pieces:
            return summed(summed(embeddings, by_piece), pieces_by_user)
        return summed(embeddings, by_user)

    return step
