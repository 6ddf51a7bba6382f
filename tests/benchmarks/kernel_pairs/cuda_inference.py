"""Inference in CUDA: quantized products, convolutions, pooling, routing and recommendation."""

from functools import partial

import torch
from cuda_steps import counting, integers, starts_of, step_of
from labels import cube, kernel, pair
from launching import cuda, empty, random


@kernel(
    pair("async_pipelining", "Three tiles arrive by cp.async while one is scored.", before={"stages": 1}),
    pair("bank_conflicts", "Rows of the tiles are padded by four words.", before={"pad": 0}),
    pair("load_balance", "Blocks get equal numbers of tokens, not documents.", before={"by_tokens": False}),
    pair("tensor_cores", "mma.sync replaces dp4a.", before={"tensor": False}),
    cube(async_pipelining={"stages": 1}, bank_conflicts={"pad": 0}, load_balance={"by_tokens": False}),
)
def late_interaction(stages=4, pad=4, by_tokens=True, tensor=True):
    blocks = 264
    count = 16 * blocks
    starts = starts_of(torch.where(counting(count) < count // 8, 16, 6))
    tiles, parts = int(starts[-1]), counting(blocks + 1)
    query, documents = (integers(256, size, 64, 64, dtype=torch.uint8) for size in (1, tiles))
    cuts = torch.searchsorted(starts, parts * tiles // blocks).int() if by_tokens else 16 * parts
    out = empty(count, 64, dtype=torch.int32)
    build = partial(cuda, "late_interaction.cu", STAGES=stages, PAD=pad, TENSOR=tensor)
    return step_of(out, build("late_interaction", blocks, 128, cuts, starts, query, documents, out))


@kernel(
    pair("register_tiling", "A thread applies 16 filters to its pixel instead of 4.", before={"filters": 4}),
    pair("coalescing", "The bands are stored as planes instead of interleaved.", before={"planar": False}),
    pair("vectorization", "Four weights are loaded at once.", before={"width": 1}),
    cube(register_tiling={"filters": 4}, coalescing={"planar": False}, vectorization={"width": 1}),
)
def stem_convolution(filters=16, planar=True, width=4):
    image, weights, out = random(8, 514, 1056), random(8, 9, 16), empty(16, 512, 1024)
    if not planar:
        image = image.permute(1, 2, 0).contiguous()
    build = partial(cuda, "stem_convolution.cu", FILTERS=filters, PLANAR=planar, WIDTH=width)
    return step_of(out, build("stem_convolution", (4, 512, 16 // filters), 256, image, weights, out))


@kernel(
    pair("less_work", "Tiles below the diagonal, never read, are skipped.", before={"upper_only": False}),
    pair(
        "cheaper_math", "The union is multiplied by the threshold, not divided by.", before={"divide": True}
    ),
    pair("precision", "Overlaps are computed in floats instead of doubles.", before={"real": "double"}),
    cube(less_work={"upper_only": False}, cheaper_math={"divide": True}, precision={"real": "double"}),
)
def suppression_mask(upper_only=True, divide=False, real="float"):
    count = 8192
    boxes = torch.cat([integers(100, count, 2), 110 + integers(100, count, 2)], 1).float()
    mask, tiles = empty(count // 32, count, dtype=torch.int32), count // 128
    build = partial(cuda, "suppression_mask.cu", UPPER_ONLY=upper_only, DIVIDE=divide, REAL=real)
    upper_quarter = mask[count // 64 :, : count // 2]
    return step_of(upper_quarter, build("suppression_mask", (tiles, tiles), 128, boxes, mask, count, 0.5))


@kernel(
    pair("cheaper_math", "Nibbles are spliced into halves instead of converted.", before={"splice": False}),
    pair("register_tiling", "A warp uses its inputs for four features instead of one.", before={"rows": 1}),
    pair("problem_size", "The layer has fewer features.", after={"features": 36864}, tolerance=None),
)
def int4_decode(splice=True, rows=4, features=57344):
    x, weights = random(4, 4096, dtype=torch.float16), integers(256, features, 2048, dtype=torch.uint8)
    scales, out = random(features), empty(features, 4)
    build = partial(cuda, "int4_decode.cu", SPLICE=splice, ROWS=rows)
    return step_of(out, build("int4_decode", features // rows // 4, 128, x, weights, scales, out))


@kernel(
    pair("vectorization", "A thread pools eight channels at once instead of two.", before={"width": 2}),
    pair("layout", "The branch's channels are read in place, not copied out first.", before={"copied": True}),
    pair("", "The side that indices are divided by is known when compiling.", before={"known_side": False}),
)
def branch_max_pool(width=8, copied=False, known_side=True):
    images = 40
    branch = random(images, 112, 112, 128, dtype=torch.float16)[..., :64]
    maps = empty(*branch.shape, dtype=branch.dtype) if copied else branch
    out = empty(images, 56, 56, 64, dtype=branch.dtype)
    build = partial(cuda, "branch_max_pool.cu", WIDTH=width, KNOWN_SIDE=known_side)
    pool = build("branch_max_pool", out.numel() // width // 256, 256, maps, out, maps.stride(2), 56)
    return step_of(out, partial(maps.copy_, branch), pool) if copied else step_of(out, pool)


@kernel(
    pair(
        "shared_memory_tiling", "A sample's embeddings are staged in shared memory.", before={"staged": False}
    ),
    pair("bank_conflicts", "The staged rows are padded by four words.", before={"pad": 0}),
    pair("tensor_cores", "mma.sync replaces the scalar products.", after={"tensor": True}),
)
def feature_interaction(staged=True, pad=4, tensor=False):
    samples = 24576
    embeddings, out = random(samples, 32, 64, dtype=torch.float16), empty(samples, 496, dtype=torch.float16)
    build = partial(cuda, "feature_interaction.cu", STAGED=staged, PAD=pad, TENSOR=tensor)
    return step_of(out, build("feature_interaction", samples // 4, 128, embeddings, out))


@kernel(
    pair("atomics", "A block counts its experts' tokens in shared memory.", before={"block_counts": False}),
    pair("coalescing", "Logits are stored by expert instead of by token.", before={"by_expert": False}),
    pair("", "The gate uses __expf and __fdividef.", after={"fast": True}),
)
def top_two_router(block_counts=True, by_expert=True, fast=False):
    tokens = 3 * 2**17
    logits, out, loads = random(tokens, 64), empty(tokens, 4), empty(64, dtype=torch.int32).zero_()
    if by_expert:
        logits = logits.T.contiguous()
    build = partial(cuda, "top_two_router.cu", BLOCK_COUNTS=block_counts, BY_EXPERT=by_expert, FAST=fast)
    return step_of(out, build("top_two_router", tokens // 512, 512, logits, out, loads, tokens))


@kernel(
    pair("constant_memory", "Splits are read from global, not constant memory.", before={"constant": True}),
    pair("shared_memory_tiling", "A block's features are staged in shared memory.", before={"staged": False}),
)
def boosted_trees(constant=False, staged=True):
    samples = 2**18
    features, leaves, out = random(32, samples), random(64, 32), empty(samples)
    splits = torch.stack([integers(32, 64, 32), (0.5 * random(64, 32)).view(torch.int32)], -1)
    constants = {"constant_splits": splits} if constant else None
    build = partial(cuda, "boosted_trees.cu", constants=constants, CONSTANT=constant, STAGED=staged)
    return step_of(out, build("boosted_trees", samples // 128, 128, features, splits, leaves, out, samples))
