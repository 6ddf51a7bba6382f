"""Reductions, scans, sorts and other parallel primitives in CUDA."""

from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair("grid_size", "There is a block for every SM, not for half of them.", before={"blocks": 66}),
    pair("vectorization", "The loads are float4 instead of float2.", before={"width": 2}),
    pair("instruction_parallelism", "The loop is unrolled by two, loads first.", before={"unroll": 1}),
    cube(grid_size={"blocks": 66}, vectorization={"width": 2}, instruction_parallelism={"unroll": 1}),
)
def strided_dot(blocks=132, width=4, unroll=2):
    count = 132 << 17  # every version's stride divides it
    left, right, total = uniform(count), uniform(count), torch.zeros(1, device=DEVICE)
    build = partial(cuda, "strided_dot.cu", WIDTH=width, UNROLL=unroll)
    return step_of(total, build("strided_dot", blocks, 256, left, right, total, count // width))


@kernel(
    pair("divergence", "Lists of one length share a warp.", before={"grouped": False}),
    pair(
        "occupancy", "Shared memory is sized for the longest list, not twice that.", before={"capacity": 128}
    ),
    pair("less_work", "Shell sort replaces insertion sort.", before={"shell": False}),
    cube(divergence={"grouped": False}, occupancy={"capacity": 128}, less_work={"shell": False}),
)
def short_list_sorts(grouped=True, capacity=64, shell=True):
    batches, longest = 396, 64
    keys = integers(1 << 20, longest, batches, 32, 32)
    lengths = (2 * counting(32) + 2).expand(batches, 32, 32)
    if grouped:
        keys, lengths = keys.mT.contiguous(), lengths.mT
    out, lists = empty(*keys.shape, dtype=torch.int32), lengths.numel()
    build = partial(cuda, "short_list_sorts.cu", shared_bytes=capacity * 128 * 4, SHELL=shell)
    launch = build("short_list_sorts", lists // 128, 128, keys, lengths.contiguous(), out, lists)
    return step_of(out.mT if grouped else out, launch)


@kernel(
    pair("atomics", "Each block counts in shared memory, then merges.", before={"privatized": False}),
    pair("coalescing", "Threads take interleaved keys instead of a run each.", before={"interleaved": False}),
    pair("occupancy", "512 threads share a block's 64 KB of counts, not 128.", before={"threads": 128}),
)
def wide_histogram(privatized=True, interleaved=True, threads=512):
    blocks, per_block, bins = 396, 1 << 16, 1 << 14
    keys, counts = integers(bins, blocks * per_block), torch.zeros(bins, device=DEVICE, dtype=torch.int32)
    build = partial(
        cuda,
        "wide_histogram.cu",
        shared_bytes=4 * bins if privatized else 0,
        PRIVATIZED=privatized,
        INTERLEAVED=interleaved,
    )
    launch = build("wide_histogram", blocks, threads, keys, counts, per_block // 4 // threads, bins)
    return step_of(counts, launch)


@kernel(
    pair("coalescing", "Tiles turn in shared memory, so that rows are written.", before={"staged": False}),
    pair("instruction_parallelism", "A thread moves four elements, not one.", before={"block_rows": 32}),
    pair("", "The tile is swizzled instead of padded.", after={"swizzle": True}),
    pair("problem_size", "The matrix has five eighths of the rows.", after={"rows": 2560}, tolerance=None),
)
def tile_transpose(staged=True, block_rows=8, swizzle=False, rows=4096):
    columns = 6144
    matrix, out = random(rows, columns), empty(columns, rows)
    build = partial(cuda, "tile_transpose.cu", STAGED=staged, BLOCK_ROWS=block_rows, SWIZZLE=swizzle)
    grid = (columns // 32, rows // 32)
    return step_of(out, build("tile_transpose", grid, (32, block_rows), matrix, out, rows, columns))


@kernel(
    pair("synchronization", "Ballots and one barrier replace a scan with 17.", before={"ballot": False}),
    pair(
        "fusion",
        "The compaction tests the values itself, instead of reading flags.",
        before={"flagged": True},
    ),
)
def compact_rows(ballot=True, flagged=False):
    rows, length, threshold = 4224, 4096, 0.25
    values, out = random(rows, length), torch.zeros(rows, length, device=DEVICE)
    flags = empty(rows if flagged else 1, length, dtype=torch.int32)
    build = partial(cuda, "compact_rows.cu", BALLOT=ballot, FLAGGED=flagged)
    flag = build("flag_values", rows * length // 1024, 256, values, flags, threshold)
    compact = build("compact_rows", rows, 256, values, flags, out, length, threshold)
    return step_of(out, flag, compact) if flagged else step_of(out, compact)


@kernel(
    pair("bank_conflicts", "The tree is padded by a word in every 32.", before={"pad": False}),
    pair(
        "divergence", "A level's nodes go to the first threads, not to every nth.", before={"packed": False}
    ),
    pair("debug_build", "The kernel is compiled without -G.", before={"debug": True}),
)
def blelloch_scan(pad=True, packed=True, debug=False):
    segments = 10240
    values, sums = integers(100, segments, 1024), empty(segments, 1024, dtype=torch.int32)
    build = partial(cuda, "blelloch_scan.cu", options=("-G",) if debug else (), PAD=pad, PACKED=packed)
    return step_of(sums, build("blelloch_scan", segments, 512, values, sums))


@kernel(
    pair("shared_memory_tiling", "A block copies the splitters to shared memory.", before={"staged": False}),
    pair("bank_conflicts", "The splitters are padded by a word in every 32.", before={"pad": False}),
    pair("precision", "Keys and splitters have 32 bits instead of 64.", before={"key": "long"}),
)
def splitter_search(staged=True, pad=True, key="int"):
    count, dtype = 12 << 20, DTYPES[key]
    keys, splitters = integers(1 << 30, count).to(dtype), integers(1 << 30, 2048).sort().values.to(dtype)
    buckets = empty(count, dtype=torch.int16)
    build = partial(cuda, "splitter_search.cu", STAGED=staged, PAD=pad, KEY=key)
    return step_of(buckets, build("splitter_search", 528, 512, keys, splitters, buckets, count))


@kernel(
    pair(
        "cache_locality",
        "The keys arrive partitioned by the sixteenth of the table that they probe.",
        before={"partitioned": False},
    ),
    pair("atomics", "A block adds to the count once, instead of each warp.", before={"per_block": False}),
)
def count_cache_hits(partitioned=True, per_block=True):
    count, bits, multiplier = 8 << 20, 25, 0x61C88647
    keys, table = integers(1 << 30, count), empty(1 << bits, dtype=torch.int32)
    slots = (keys * multiplier >> 32 - bits) & ((1 << bits) - 1)
    table.scatter_reduce_(0, slots[::2].long(), keys[::2], "amax")
    if partitioned:
        keys = torch.cat([keys[slots >> bits - 4 == part] for part in range(16)])
    hits = torch.zeros(1, device=DEVICE, dtype=torch.int32)
    build = partial(cuda, "count_cache_hits.cu", PER_BLOCK=per_block)
    launch = build("count_cache_hits", count // 512, 512, keys, table, hits, multiplier, 32 - bits)
    return step_of(hits, launch)
