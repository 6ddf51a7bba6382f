"""Baseband, error correction, audio, graph and routing kernels in CUDA."""

from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair("less_work", "Each axis sums its 8 levels instead of all 64 points.", before={"separable": False}),
    pair("cheaper_math", "Exponentials and logarithms are intrinsics.", before={"fast": False}),
)
def qam_demapper(separable=True, fast=True):
    count = 6 << 20
    symbols, ratios = 16 * uniform(count, 2) - 8, empty(3, count, 2, dtype=torch.float16)
    build = partial(cuda, "qam_demapper.cu", SEPARABLE=separable, FAST=fast)
    return step_of(ratios, build("qam_demapper", count // 256, 256, symbols, ratios, count, 0.3))


@kernel(
    pair("vectorization", "A thread moves four soft bits at once.", before={"width": 1}),
    pair("precision", "Soft bits are stored as halves.", before={"stored": "float"}, tolerance=5e-3),
    pair("fusion", "Soft bits are descrambled as they are combined.", before={"fused": False}),
    pair("", "Signs are flipped by an exclusive or instead of a selection.", after={"by_xor": True}),
    cube(vectorization={"width": 1}, precision={"stored": "float"}, fusion={"fused": False}, tolerance=5e-3),
)
def harq_combining(width=4, stored="half", fused=True, by_xor=False):
    count, dtype = 24 << 20, DTYPES[stored]
    received, buffer = random(count, dtype=dtype), random(count, dtype=dtype)
    sequence, blocks = integers(256, count // 8, dtype=torch.uint8), count // width // 256
    build = partial(cuda, "harq_combining.cu", WIDTH=width, STORED=stored, FUSED=fused, BY_XOR=by_xor)
    fresh = received if fused else empty(count, dtype=dtype)
    earlier = [] if fused else [build("descramble", blocks, 256, received, sequence, fresh)]
    return step_of(buffer, *earlier, build("harq_combining", blocks, 256, fresh, sequence, buffer))


@kernel(
    pair(
        "occupancy",
        "Shared memory for decisions fits the frame, not the longest that is allowed.",
        before={"capacity": 4096},
    ),
    pair(
        "synchronization",
        "Warps, which share nothing, wait for their own lanes instead of the block.",
        before={"capacity": 4096, "block_barriers": True},
        after={"capacity": 4096},
    ),
)
def viterbi_decoder(capacity=256, block_barriers=False):
    frames, length = 132 * 128, 256
    soft, decoded = integers(255, frames, length, 2, dtype=torch.int16) - 127, empty(frames, length // 32)
    build = partial(cuda, "viterbi_decoder.cu", shared_bytes=4 * capacity * 8, BLOCK_BARRIERS=block_barriers)
    launch = build("viterbi_decoder", frames // 4, 128, soft, decoded, length, capacity)
    return step_of(decoded.view(torch.uint8), launch)


@kernel(
    pair(
        "constant_memory",
        "The step sizes, which differ between lanes, move from constant to shared memory.",
        before={"constant": True},
    ),
    pair("vectorization coalescing", "Eight samples leave in one store.", before={"packed_stores": False}),
)
def adpcm_decoder(constant=False, packed_stores=True):
    calls, words = 132 * 1024, 40
    codes = torch.zeros(words, calls, dtype=torch.int32, device=DEVICE)
    for _ in range(8):
        sizes = (2.7 * random(words, calls)).abs().clamp(max=7).int()
        codes = codes << 4 | integers(2, words, calls) << 3 | sizes
    steps, first_indices = (7 * 1.1 ** counting(89)).int(), integers(32, calls)
    samples = empty(words, calls, 8, dtype=torch.int16)
    build = partial(
        cuda,
        "adpcm_decoder.cu",
        constants={"constant_steps": steps} if constant else None,
        CONSTANT=constant,
        PACKED_STORES=packed_stores,
    )
    launch = build("adpcm_decoder", calls // 128, 128, codes, first_indices, steps, samples, calls, words)
    return step_of(samples, launch)


@kernel(
    pair("bank_conflicts", "The staged codeword is padded every 32 words.", before={"staging": "plain"}),
    pair(
        "coalescing",
        "A codeword is read in order and permuted in shared memory, instead of gathered.",
        before={"staging": "direct"},
    ),
    pair("debug_build", "The build drops -G.", before={"debug": True}),
    pair("", "A swizzle replaces the padding.", after={"staging": "swizzled"}),
)
def polar_reordering(staging="padded", debug=False):
    count = 1 << 14
    soft, gains, out = random(count, 1024), 0.5 + uniform(count), empty(count, 1024)
    build = partial(cuda, "polar_reordering.cu", options=("-G",) if debug else (), STAGING=staging)
    return step_of(out, build("polar_reordering", count, 128, soft, gains, out))


@kernel(
    pair("tensor_cores", "The correlations run on tensor cores.", before={"tensor_cores": False}),
    pair(
        "async_pipelining",
        "The next tile arrives by cp.async during the multiply-adds.",
        before={"tensor_cores": False, "asynchronous": False},
        after={"tensor_cores": False},
    ),
    pair(
        "bank_conflicts",
        "The rows, of which each thread reads its own, are padded by 16 bytes.",
        before={"tensor_cores": False, "pad": 0},
        after={"tensor_cores": False},
    ),
    pair(
        "alignment vectorization",
        "The capture starts on 16 bytes instead of an odd chip, so tiles move in wide copies.",
        before={"offset": 1},
    ),
)
def code_despreading(tensor_cores=True, asynchronous=True, pad=8, offset=0):
    tiles = 132 * 24
    chips = empty(tiles * 256 * 64 + offset, dtype=torch.float16)[offset:]
    chips.copy_(random(len(chips)))
    codes, peaks = (2 * integers(2, 32, 64) - 1).half(), empty(tiles * 256)
    build = partial(
        cuda,
        "code_despreading.cu",
        shared_bytes=2 * 256 * (64 + pad) * 2,
        TENSOR_CORES=tensor_cores,
        ASYNC=asynchronous,
        PAD=pad,
        PIECE="half_bits" if offset % 8 else "uint4",
    )
    return step_of(peaks, build("code_despreading", 132, 256, chips, codes, peaks, tiles))


@kernel(
    pair("shared_memory_tiling", "A tour's places are gathered once per block.", before={"staged": False}),
    pair("cheaper_math", "Square roots are approximate.", before={"fast": False}),
    pair("less_work", "A move is tried from one of its legs, not both.", before={"half_the_pairs": False}),
    cube(
        shared_memory_tiling={"staged": False},
        cheaper_math={"fast": False},
        less_work={"half_the_pairs": False},
    ),
)
def two_opt_savings(staged=True, fast=True, half_the_pairs=True):
    count, stops = 1056, 512
    places, tours = 30 * uniform(stops, 2), uniform(count, stops).argsort(dim=1, stable=True).int()
    savings = torch.zeros(count, device=DEVICE)
    build = partial(cuda, "two_opt_savings.cu", STAGED=staged, FAST=fast, HALF_THE_PAIRS=half_the_pairs)
    return step_of(savings, build("two_opt_savings", count, stops, places, tours, savings))


@kernel(
    pair("cache_locality", "The worklist is sorted, so neighbours come together.", before={"ordered": False}),
    pair(
        "instruction_parallelism",
        "The loop over roads is unrolled, so their loads are in flight together.",
        before={"roads_at_once": 1},
    ),
)
def depot_relaxation(ordered=True, roads_at_once=8):
    width, count = 1024, 768 * 1024
    around = [down * width + across for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
    neighbours = (counting(count)[:, None] + torch.tensor(around, device=DEVICE)) % count
    roads = torch.stack([neighbours.int(), 5 + integers(60, count, 8)], 2)
    times, relaxed = 600 * uniform(count, 32), empty(count, 32)
    worklist = counting(count) if ordered else torch.randperm(count, device=DEVICE).int()
    build = partial(cuda, "depot_relaxation.cu", ROADS_AT_ONCE=roads_at_once)
    return step_of(relaxed, build("depot_relaxation", count // 8, 256, worklist, roads, times, relaxed))
