"""Retrieval, graphs and scientific machine learning, in Triton."""

import torch
import triton
import triton.language as tl
from cuda_steps import counting, integers, starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import empty, random
from triton.language.extra import libdevice


@triton.jit
def _posterior(
    tests, known, norms, weights, out, count, ROWS: tl.constexpr, INPUTS: tl.constexpr, FAST: tl.constexpr
):
    """The mean of a Gaussian process with a Matern 3/2 covariance, in 16 dimensions."""
    rows, axes = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, 16)
    mine = tl.load(tests + rows[:, None] * 16 + axes[None, :])
    own_norms, total = tl.sum(mine * mine, 1)[:, None], tl.zeros((ROWS, 32), tl.float32)
    for start in range(0, count, 32):
        columns = start + tl.arange(0, 32)[None, :]
        products = tl.dot(mine, tl.load(known + axes[:, None] * count + columns), input_precision=INPUTS)
        squares = tl.maximum(own_norms + tl.load(norms + columns) - 2 * products, 1e-12)
        distance = tl.sqrt(squares) if FAST else tl.sqrt_rn(squares)
        decay = tl.exp2(-1.442695 * distance) if FAST else libdevice.exp(-distance)
        total += (decay + distance * decay) * tl.load(weights + columns)
    tl.store(out + rows, tl.sum(total, 1))


@kernel(
    pair("tensor_cores", "input_precision is tf32, not ieee.", before={"inputs": "ieee"}),
    pair("cheaper_math", "The root and the exponential are approximate.", before={"fast": False}),
    pair("grid_size", "Tiles half as tall turn 64 programs into 128.", before={"rows": 256}),
    cube(tensor_cores={"inputs": "ieee"}, cheaper_math={"fast": False}, grid_size={"rows": 256}),
)
def gaussian_process_mean(inputs="tf32", fast=True, rows=128, points=16384, count=4096):
    tests, known = (random(points, 16) / 3).half().float(), (random(16, count) / 3).half().float()
    arguments = tests, known, known.square().sum(0), random(count), (out := empty(points)), count
    launch = _posterior[(points // rows,)]
    return step_of(out, lambda: launch(*arguments, rows, inputs, fast, num_warps=rows // 16))


@triton.jit
def _score_terms(
    terms,
    impacts,
    starts,
    owners,
    query,
    out,
    share,
    DEALT: tl.constexpr,
    LANES: tl.constexpr,
    STEP: tl.constexpr,
):
    """A thread scores a document. A slice holds 512 documents of like length, term by term."""
    for turn in range(share):
        part = turn * tl.num_programs(0) + tl.program_id(0) if DEALT else tl.program_id(0) * share + turn
        first = tl.load(starts + part)
        for lane in range(0, 512, LANES):
            documents, score = lane + tl.arange(0, LANES), tl.zeros((LANES,), tl.float32)
            row, owner = first, part
            while owner == part:
                owner, loaded = tl.load(owners + row + STEP), ()
                for ahead in tl.static_range(STEP):
                    at = (row + ahead) * 512 + documents
                    loaded += ((tl.load(terms + at), tl.load(impacts + at)),)
                for ahead in tl.static_range(STEP):
                    score += tl.load(query + loaded[ahead][0]) * loaded[ahead][1]
                row += STEP
            tl.store(out + part * 512 + documents, score)


@kernel(
    pair(
        "load_balance", "Slices, sorted by length, are dealt in turn, not in runs.", before={"dealt": False}
    ),
    pair("occupancy", "The persistent programs have 16 warps instead of 8.", before={"warps": 8}),
    pair("instruction_parallelism", "Two terms are loaded before either is used.", before={"terms": 1}),
    cube(load_balance={"dealt": False}, occupancy={"warps": 8}, instruction_parallelism={"terms": 1}),
)
def learned_sparse_scores(dealt=True, warps=16, terms=2, programs=132, share=8, vocabulary=30522):
    slices = programs * share
    starts = starts_of(4 + 2 * (counting(slices) * 16 // slices))
    rows = int(starts[-1])
    owners = torch.bucketize(counting(rows + 1), starts[1:], right=True).int()
    words, impacts = (uniform(rows, 512) ** 4 * (vocabulary - 1)).int(), uniform(rows, 512)
    arguments = words, impacts, starts, owners, random(vocabulary).relu(), (out := empty(slices, 512)), share
    launch = _score_terms[(programs,)]
    return step_of(out, lambda: launch(*arguments, dealt, 32 * warps, terms, num_warps=warps))


@triton.jit
def _max_sim(queries, passages, out, length, count, QUERIES: tl.constexpr, BY_PASSAGE: tl.constexpr):
    """Sums, over each query's 32 tokens, the best match among a passage's tokens."""
    passage, group = tl.program_id(1 if BY_PASSAGE else 0), tl.program_id(0 if BY_PASSAGE else 1)
    tokens, axes = group * QUERIES * 32 + tl.arange(0, QUERIES * 32), tl.arange(0, 128)
    asked = tl.load(queries + tokens[:, None] * 128 + axes[None, :])
    best = tl.full((QUERIES * 32,), -1e30, tl.float32)
    for start in range(0, length, 64):
        words = passage * length + start + tl.arange(0, 64)
        matches = tl.dot(asked, tl.load(passages + words[None, :] * 128 + axes[:, None]))
        best = tl.maximum(best, tl.max(matches, 1))
    scores = tl.sum(tl.reshape(best, (QUERIES, 32)), 1)
    tl.store(out + (group * QUERIES + tl.arange(0, QUERIES)) * count + passage, scores)


@kernel(
    pair("cache_locality", "All queries meet a passage before the next.", before={"by_passage": False}),
    pair("shared_memory_tiling", "A passage's tile serves 4 queries instead of 2.", before={"together": 2}),
    pair("occupancy", "num_stages goes from 6 to 2, so 3 programs fit an SM, not 1.", before={"stages": 6}),
)
def late_interaction(by_passage=True, together=4, stages=2, count=1024, length=512, asked=16):
    queries, passages = random(asked, 32, 128).half(), random(count // 2, length, 128).half().repeat(2, 1, 1)
    out, groups = empty(asked, count), asked // together
    launch = _max_sim[(groups, count) if by_passage else (count, groups)]
    arguments = queries, passages, out, length, count, together, by_passage
    return step_of(out, lambda: launch(*arguments, num_stages=stages))


@triton.jit
def _scan_codes(codes, table, out, VECTOR_GAP: tl.constexpr, WORD_GAP: tl.constexpr):
    """Adds a tabulated distance for each of a vector's 32 one-byte codes."""
    PACKED: tl.constexpr = codes.dtype.element_ty.primitive_bitwidth // 8
    vectors, total = tl.program_id(0) * 256 + tl.arange(0, 256), tl.zeros((256,), tl.float32)
    for word in tl.static_range(32 // PACKED):
        packed = tl.load(codes + vectors * VECTOR_GAP + word * WORD_GAP).to(tl.int32)
        for byte in tl.static_range(PACKED):
            total += tl.load(table + (word * PACKED + byte) * 256 + ((packed >> 8 * byte) & 255))
    tl.store(out + vectors, total)


@kernel(
    pair("coalescing", "Codes are stored by subspace instead of by vector.", before={"by_subspace": False}),
    pair(
        "vectorization",
        "A vector's codes are loaded 4 at a time instead of singly.",
        before={"by_subspace": False},
        after={"by_subspace": False, "packed": True},
    ),
    pair("precision", "The table of distances is FP16 instead of FP32.", after={"half": True}),
)
def product_quantizer_scan(by_subspace=True, packed=False, half=False, count=4194304):
    codes, table = integers(256, count, 32, dtype=torch.uint8), uniform(32, 256).half()
    codes, table = codes.view(torch.int32) if packed else codes, table if half else table.float()
    codes, out = codes.T.contiguous().T if by_subspace else codes, empty(count)
    return step_of(out, lambda: _scan_codes[(count // 256,)](codes, table, out, *codes.stride(), num_warps=8))


@triton.jit
def _read_out(features, gates, graphs, out, MERGE: tl.constexpr, ORDER: tl.constexpr):
    """Adds gated nodes, which are sorted by graph, to their graph's embedding."""
    first, channels = tl.program_id(0) * 16, tl.arange(0, 64)
    nodes = first + tl.arange(0, 16)[:, None]
    gated = tl.load(features + nodes * 64 + channels[None, :]) * tl.sigmoid(tl.load(gates + nodes))
    if MERGE and tl.load(graphs + first) == tl.load(graphs + first + 15):
        tl.atomic_add(out + tl.load(graphs + first) * 64 + channels, tl.sum(gated, 0), sem=ORDER)
    else:
        tl.atomic_add(out + tl.load(graphs + nodes) * 64 + channels[None, :], gated, sem=ORDER)


@kernel(
    pair("atomics", "A tile within one graph is summed before it is added.", after={"merge": True}),
    pair("synchronization", "Atomics are relaxed, so no fence surrounds them.", before={"order": "acq_rel"}),
)
def graph_readout(merge=False, order="relaxed", nodes=393216, count=2048):
    features, gates, graphs = random(nodes, 64), random(nodes), integers(count, nodes).sort().values
    out, launch = empty(count, 64), _read_out[(nodes // 16,)]
    return step_of(out, out.zero_, lambda: launch(features, gates, graphs, out, merge, order, num_warps=2))


@triton.jit
def _attend_edges(features, logits, starts, sources, out, HUBS_FIRST: tl.constexpr, EDGES: tl.constexpr):
    node = tl.num_programs(0) - 1 - tl.program_id(0) if HUBS_FIRST else tl.program_id(0)
    first, last, channels = tl.load(starts + node), tl.load(starts + node + 1), tl.arange(0, 128)
    own = tl.load(logits + 2 * node)
    mixed, total = tl.zeros((EDGES, 128), tl.float32), tl.zeros((EDGES, 1), tl.float32)
    for start in range(first, last, EDGES):
        edges = start + tl.arange(0, EDGES)[:, None]
        neighbours = tl.load(sources + edges, edges < last, 0).to(tl.int32)
        messages = tl.load(features + neighbours * 128 + channels[None, :])
        score = own + tl.load(logits + 2 * neighbours + 1)
        weight = tl.where(edges < last, tl.exp(tl.maximum(score, 0.2 * score)), 0.0)
        mixed += weight * messages
        total += weight
    tl.store(out + node * 128 + channels, tl.sum(mixed, 0) / tl.sum(total))


@kernel(
    pair("load_balance", "The nodes of highest degree start first, not last.", before={"hubs_first": False}),
    pair("instruction_parallelism", "A warp has 8 neighbours in flight instead of 2.", before={"edges": 2}),
    pair("", "Edges are stored in 32 bits instead of 64.", before={"wide": True}),
)
def graph_attention(hubs_first=True, edges=8, wide=False, nodes=65536, hubs=48):
    degrees = 8 * (2 + integers(3, nodes))
    degrees[-hubs:] = 640
    starts, features, logits = starts_of(degrees), random(nodes, 128).half(), random(nodes, 2)
    sources, out = integers(nodes, int(starts[-1])), empty(nodes, 128, dtype=torch.half)
    arguments = features, logits, starts, sources.long() if wide else sources, out
    return step_of(out, lambda: _attend_edges[(nodes,)](*arguments, hubs_first, edges, num_warps=1))


@triton.jit
def _mix_modes(x, weight, out, channels, INPUTS: tl.constexpr, CONJUGATED: tl.constexpr):
    """For one Fourier mode, a complex product of 64 samples' channels with that mode's weights."""
    lines, mode = tl.arange(0, 64), tl.program_id(0)
    real, imaginary = tl.zeros((64, 64), tl.float32), tl.zeros((64, 64), tl.float32)
    for start in range(0, channels, 16):
        k = start + tl.arange(0, 16)
        left = x + (mode * 128 + lines[:, None]) * channels + k[None, :]
        right = weight + (mode * 2 * channels + k[:, None]) * 64 + lines[None, :]
        a, b = tl.load(left), tl.load(left + 64 * channels)
        c, d = tl.load(right), tl.load(right + 64 * channels)
        real = tl.dot(a, c, real, input_precision=INPUTS)
        imaginary = tl.dot(b, c, imaginary, input_precision=INPUTS)
        real = tl.dot(b if CONJUGATED else -b, d, real, input_precision=INPUTS)
        imaginary = tl.dot(-a if CONJUGATED else a, d, imaginary, input_precision=INPUTS)
    out += (mode * 128 + lines[:, None]) * 64 + lines[None, :]
    tl.store(out, real)
    tl.store(out + 4096, imaginary)


@kernel(
    pair("tensor_cores", "input_precision is tf32, not ieee.", after={"inputs": "tf32"}, tolerance=5e-3),
    pair("register_spills", "The cap of 128 registers is lifted.", before={"registers": 128}),
    pair("", "Weights are stored conjugated, which moves a negation.", after={"conjugated": True}),
)
def spectral_convolution(inputs="ieee", registers=0, conjugated=False, modes=2048, channels=64):
    x, weight = random(modes, 2, 64, channels), random(modes, 2, channels, 64)
    if conjugated:
        weight[:, 1].neg_()
    out, launch = empty(modes, 2, 64, 64), _mix_modes[(modes,)]
    arguments = x, weight, out, channels, inputs, conjugated
    return step_of(out, lambda: launch(*arguments, num_stages=2, maxnreg=registers or None))
