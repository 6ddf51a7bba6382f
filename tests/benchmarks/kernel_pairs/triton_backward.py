"""Backward passes and losses of language models, in Triton."""

import torch
import triton
import triton.language as tl
from cuda_steps import starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from torch.nn.functional import normalize, pad
from triton.language.extra import libdevice


@triton.jit
def _softened(logits, temperature, normalizer, FAST: tl.constexpr):
    """The probabilities at a temperature, and their logarithms."""
    logits = logits.to(tl.float32)
    logs = (logits * (1 / temperature) if FAST else tl.div_rn(logits, temperature)) - normalizer
    return tl.exp(logs) if FAST else libdevice.exp(logs), logs


@triton.jit
def _jensen_shannon(
    logits, normalizers, weights, out, width, span, heat, FAST: tl.constexpr, SKIP: tl.constexpr
):
    """A token has a row of the student's logits and one of the teacher's."""
    for token in range(tl.program_id(0) * span, (tl.program_id(0) + 1) * span):
        weight, total = tl.load(weights + token), tl.zeros((8192,), tl.float32)
        student, teacher = tl.load(normalizers + 2 * token), tl.load(normalizers + 2 * token + 1)
        for start in range(0, tl.where(weight > 0, width, 0) if SKIP else width, 8192):
            at = logits + 2 * token * width + start + tl.arange(0, 8192)
            student_logits, teacher_logits = tl.load(at), tl.load(at + width)
            p, log_p = _softened(student_logits, heat, student, FAST)
            q, log_q = _softened(teacher_logits, heat, teacher, FAST)
            log_mean = libdevice.fast_logf((p + q) / 2) if FAST else tl.log((p + q) / 2)
            total += p * (log_p - log_mean) + q * (log_q - log_mean)
        tl.store(out + token, weight * tl.sum(total) / 2)


@kernel(
    pair("cheaper_math", "Divisions, exp and log use the fast instructions.", before={"fast": False}),
    pair("less_work", "Prompt tokens, whose weight is zero, are skipped.", before={"skip": False}),
    pair("grid_size", "A program takes a token, not a sequence: 1536 instead of 64.", before={"span": 24}),
    cube(cheaper_math={"fast": False}, less_work={"skip": False}, grid_size={"span": 24}),
)
def distillation_loss(fast=True, skip=True, span=1, tokens=1536, width=32768):
    samples = random(48, 2, width).half()
    logits = samples.repeat(tokens // 48, 1, 1)
    normalizers = (samples.float() / 1.5).logsumexp(2).repeat(tokens // 48, 1)
    weights, out = (torch.arange(tokens, device=DEVICE) % 24 >= 9).float(), empty(tokens)
    arguments = logits, normalizers, weights, out, width, span, 1.5, fast, skip
    return step_of(out, lambda: _jensen_shannon[(tokens // span,)](*arguments, num_warps=32, maxnreg=64))


@triton.jit
def _contrast(queries, passages, out, count, depth):
    """Each query's loss against all passages. Embeddings have length 1, so no score exceeds 1."""
    rows, k = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 128)
    at, inside = rows[:, None] * depth + k[None, :], k[None, :] < depth
    query, total = tl.load(queries + at, inside, 0.0), tl.zeros((64,), tl.float32)
    for start in range(0, count, 64):
        others = tl.load(passages + (start + tl.arange(0, 64))[:, None] * depth + k[None, :], inside, 0.0)
        total += tl.sum(tl.exp2((tl.dot(query, others.T) - 1) * (20 * 1.442695)), 1)
    positive = tl.load(passages + rows[:, None] % count * depth + k[None, :], inside, 0.0)
    tl.store(out + rows, tl.log(total) + 20 * (1 - tl.sum(query.to(tl.float32) * positive, 1)))


@kernel(
    pair("tensor_cores", "Four warps instead of two, which turns mma.sync into wgmma.", before={"warps": 2}),
    pair("alignment", "Embeddings are padded from 120 to 128.", before={"padded": False}),
    pair("occupancy", "Two stages instead of eight let four programs share an SM.", before={"stages": 8}),
)
def contrastive_loss(warps=4, padded=True, stages=2, rows=33792, count=4096):
    queries, passages = (normalize(random(size, 120)).half() for size in (rows, count))
    if padded:
        queries, passages = pad(queries, (0, 8)), pad(passages, (0, 8))
    out, options = empty(rows), {"num_warps": warps, "num_stages": stages}
    launch = _contrast[(rows // 64,)]
    return step_of(out, lambda: launch(queries, passages, out, count, queries.shape[1], **options))


@triton.jit
def _expert_gradient(x, upstream, starts, order, out, width, tokens, BK: tl.constexpr):
    """Both operands are stored feature by feature, with each expert's tokens in a run."""
    expert = tl.load(order + tl.program_id(2))
    rows, columns = tl.program_id(1) * 128 + tl.arange(0, 128), tl.program_id(0) * 128 + tl.arange(0, 128)
    total = tl.zeros((128, 128), tl.float32)
    for block in range(tl.load(starts + expert) // BK, tl.load(starts + expert + 1) // BK):
        k = block * BK + tl.arange(0, BK)
        left = tl.load(upstream + rows[:, None] * tokens + k[None, :])
        total = tl.dot(left, tl.load(x + columns[None, :] * tokens + k[:, None]), total)
    tl.store(out + (expert * width + rows[:, None]) * width + columns[None, :], total)


@kernel(
    pair("async_pipelining", "num_stages goes from 1 to 3.", before={"stages": 1}),
    pair("load_balance", "The busiest expert starts first instead of last.", before={"busiest_first": False}),
    pair("precision", "Operands are FP8 instead of FP16.", before={"fp8": False}, tolerance=3e-2),
    cube(
        async_pipelining={"stages": 1},
        load_balance={"busiest_first": False},
        precision={"fp8": False},
        tolerance=3e-2,
    ),
)
def expert_weight_gradient(stages=3, busiest_first=True, fp8=True, experts=16, width=1024):
    counts = torch.tensor([1792] * (experts - 1) + [10240], device=DEVICE)
    tokens, starts = int(counts.sum()), starts_of(counts)
    order = counts.argsort(descending=busiest_first, stable=True).int()
    x, upstream = (random(width, tokens, dtype=torch.float8_e4m3fn) for _ in range(2))
    if not fp8:
        x, upstream = x.half(), upstream.half()
    out = empty(experts, width, width, dtype=torch.half)
    launch, depth = _expert_gradient[width // 128, width // 128, experts], 128 // x.itemsize
    return step_of(
        out, lambda: launch(x, upstream, starts, order, out, width, tokens, depth, num_stages=stages)
    )


@triton.jit
def _query_gradient(q, k, v, upstream, normalizers, deltas, out, length, LONGEST_FIRST: tl.constexpr):
    """Causal attention with heads of 128. Queries are prescaled for exp2."""
    block = tl.num_programs(1) - 1 - tl.program_id(1) if LONGEST_FIRST else tl.program_id(1)
    first, features = tl.program_id(0) * length, tl.arange(0, 128)[None, :]
    rows = (first + block * 128 + tl.arange(0, 128))[:, None]
    query, gradient = tl.load(q + rows * 128 + features), tl.load(upstream + rows * 128 + features)
    normalizer, delta = tl.load(normalizers + rows), tl.load(deltas + rows)
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, (block + 1) * 128, 64):
        columns = first + start + tl.arange(0, 64)
        at = columns[:, None] * 128 + features
        keys, values = tl.load(k + at), tl.load(v + at)
        weights = tl.where(columns[None, :] <= rows, tl.exp2(tl.dot(query, keys.T) - normalizer), 0.0)
        total = tl.dot((weights * (tl.dot(gradient, values.T) - delta)).to(tl.float16), keys, total)
    tl.store(out + rows * 128 + features, total)


@kernel(
    pair("register_spills", "A cap of 96 registers is lifted.", before={"registers": 96}),
    pair("async_pipelining", "num_stages goes from 1 to 3.", before={"stages": 1}),
    pair("load_balance", "The longest rows of the triangle start first.", before={"longest_first": False}),
)
def attention_query_gradient(registers=255, stages=3, longest_first=True, heads=12, length=3072):
    q, k, v, upstream = (random(heads, length, 128).half() for _ in range(4))
    normalizers = torch.arange(1, length + 1, device=DEVICE).log2().repeat(heads) + 0.5
    deltas, out = random(heads, length), empty(heads, length, 128, dtype=torch.half)
    arguments = q / 8, k, v, upstream, normalizers, deltas, out, length, longest_first
    options = {"num_warps": 8, "num_stages": stages} | ({"maxnreg": registers} if registers < 255 else {})
    return step_of(out, lambda: _query_gradient[heads, length // 128](*arguments, **options))


@triton.jit
def _scatter_rows(upstream, words, positions, out, span, MERGE: tl.constexpr, ORDER: tl.constexpr):
    """Positions are sorted by their word, and `words` ends with one that no position has."""
    columns, last = tl.arange(0, 1024), (tl.program_id(0) + 1) * span - 1
    total = tl.zeros((1024,), tl.float32)
    for i in range(last + 1 - span, last + 1):
        word = tl.load(words + i)
        total += tl.load(upstream + tl.load(positions + i) * 1024 + columns)
        if not MERGE or (i == last) | (tl.load(words + i + 1) != word):
            tl.atomic_add(out + word * 1024 + columns, total, sem=ORDER)
            total = tl.zeros((1024,), tl.float32)


@kernel(
    pair("atomics", "A run of one word is summed before its atomic addition.", after={"merge": True}),
    pair("synchronization", "Atomics are relaxed, which removes their fences.", before={"order": "acq_rel"}),
)
def embedding_gradient(merge=False, order="relaxed", tokens=32768, vocabulary=4096, span=16):
    upstream, out = random(tokens, 1024).half(), empty(vocabulary, 1024)
    words, positions = ((vocabulary ** uniform(tokens)).int() - 1).sort(stable=True)
    arguments = upstream, pad(words, (0, 1), value=-1), positions.int(), out, span, merge, order
    return step_of(out, out.zero_, lambda: _scatter_rows[(tokens // span,)](*arguments, num_warps=8))


@triton.jit
def _tap_gradient(x, upstream, out, width, BLOCK: tl.constexpr, TAPS_FIRST: tl.constexpr, WIDE: tl.constexpr):
    """One tap of a causal depthwise convolution, summed over a sequence of 512 tokens."""
    tap, tile = tl.program_id(0 if TAPS_FIRST else 1), tl.program_id(1 if TAPS_FIRST else 0)
    tile = tile.to(tl.int64 if WIDE else tl.int32)
    sequence, channels = tile * BLOCK // width, tile % (width // BLOCK) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((2048 // BLOCK, BLOCK), tl.float32)
    for start in range(0, 512, 2048 // BLOCK):
        times = start + tl.arange(0, 2048 // BLOCK)[:, None]
        at = (sequence * 512 + times) * width + channels[None, :]
        total += tl.load(upstream + at).to(tl.float32) * tl.load(x + at - tap * width, times >= tap, 0.0)
    tl.store(out + (sequence * 4 + tap) * width + channels, tl.sum(total, 0))


@kernel(
    pair("cache_locality", "The four taps of a tile run side by side.", before={"taps_first": False}),
    pair("coalescing", "A program reads 128 bytes of each token instead of 16.", before={"block": 8}),
    pair("", "Offsets are 32 bits wide instead of 64.", before={"wide": True}),
)
def short_conv_gradient(taps_first=True, block=64, wide=False, sequences=32, width=2048):
    x, upstream = (random(sequences, 512, width).half() for _ in range(2))
    out, tiles = empty(sequences, 4, width), sequences * width // block
    launch = _tap_gradient[(4, tiles) if taps_first else (tiles, 4)]
    return step_of(out, lambda: launch(x, upstream, out, width, block, taps_first, wide))


@triton.jit
def _dropout_gradient(upstream, kept, out):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + at, tl.where(tl.load(kept + at), tl.load(upstream + at) * 2, 0.0))


@triton.jit
def _geglu_gradient(x, upstream, kept, out, DROPOUT: tl.constexpr, PAIRED: tl.constexpr, FAST: tl.constexpr):
    """The gate's projection and the other are interleaved, as are their gradients."""
    at, both = tl.program_id(0) * 1024 + tl.arange(0, 1024), tl.program_id(0) * 2048 + tl.arange(0, 2048)
    gradient = tl.load(upstream + at).to(tl.float32)
    if DROPOUT:
        gradient = tl.where(tl.load(kept + at), gradient * 2, 0.0)
    if PAIRED:
        gate, up = tl.load(x + both).to(tl.float32).reshape(1024, 2).split()
    else:
        gate, up = tl.load(x + 2 * at).to(tl.float32), tl.load(x + 2 * at + 1).to(tl.float32)
    inner = 0.7978846 * gate * (1 + 0.044715 * gate * gate)
    share = tl.sigmoid(2 * inner) if FAST else (1 + libdevice.tanh(inner)) / 2
    slope = share + gate * share * (1 - share) * 1.5957691 * (1 + 0.134145 * gate * gate)
    of_gate, of_up = gradient * up * slope, gradient * gate * share
    if PAIRED:
        tl.store(out + both, tl.interleave(of_gate, of_up))
    else:
        tl.store(out + 2 * at, of_gate)
        tl.store(out + 2 * at + 1, of_up)


@kernel(
    pair("fusion", "The gate's gradient applies the dropout mask itself.", before={"fused": False}),
    pair(
        "vectorization coalescing",
        "Interleaved values move as vectors, not as halves with a stride of two.",
        before={"paired": False},
    ),
    pair("", "A precise tanh becomes a sigmoid.", before={"fast": False}),
)
def geglu_gradient(fused=True, paired=True, fast=True, count=2048 * 11264):
    x, upstream, kept = random(count, 2).half(), random(count).half(), uniform(count) < 0.5
    out, masked = empty(count, 2, dtype=torch.half), upstream if fused else torch.empty_like(upstream)

    def step():
        if not fused:
            _dropout_gradient[(count // 1024,)](upstream, kept, masked)
        _geglu_gradient[(count // 1024,)](x, masked, kept, out, fused, paired, fast, num_warps=8)
        return out

    return step
