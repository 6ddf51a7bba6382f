"""Sparse algebra, graphs and database operators in CUDA."""

from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import cuda, empty, random


@kernel(
    pair("coalescing", "Eight lanes share a row instead of one thread walking it.", before={"lanes": 1}),
    pair("precision", "Values and vectors are floats instead of doubles.", before={"real": "double"}),
    pair("precision", "Column indices have 32 bits instead of 64.", before={"index": "long"}),
    pair(
        "cache_locality coalescing",
        "The matrix is numbered to a narrow band, so rows share their part of the vector.",
        before={"band": 2**18},
        tolerance=None,
    ),
)
def csr_product(lanes=8, real="float", index="int", band=128):
    rows = 2**18
    lengths = 48 + integers(17, rows)
    owners = counting(rows).repeat_interleave(lengths)
    values, x = (random(size, dtype=DTYPES[real]) for size in (len(owners), rows))
    columns = ((owners + integers(band, len(owners))) % rows).to(DTYPES[index])
    out = empty(rows, dtype=x.dtype)
    build = partial(cuda, "sparse_product.cu", LANES=lanes, REAL=real, INDEX=index)
    return step_of(
        out, build("csr_product", rows * lanes // 256, 256, starts_of(lengths), columns, values, x, out)
    )


@kernel(
    pair(
        "load_balance", "Blocks get equal numbers of edges instead of vertices.", before={"by_edges": False}
    ),
    pair(
        "less_work", "An edge gathers a ready share instead of a rank and a degree.", before={"shares": False}
    ),
    pair("grid_size", "The graph is cut into 264 parts instead of 96.", before={"blocks": 96}),
)
def pagerank(by_edges=True, shares=True, blocks=264):
    vertices = 2**19
    starts = starts_of((12 + 400 / (counting(vertices) + 1) ** 0.3).int())
    edges = int(starts[-1])
    sources, ranks, degrees = integers(vertices, edges), uniform(vertices), 1.0 + integers(40, vertices)
    parts, out = counting(blocks + 1).long(), empty(vertices)
    cuts = (
        torch.searchsorted(starts.long(), parts * edges // blocks) if by_edges else parts * vertices // blocks
    )
    arguments = cuts.int(), starts, sources, ranks, degrees, ranks / degrees, out
    return step_of(out, cuda("sparse_pagerank.cu", "pagerank", blocks, 1024, *arguments, SHARES=shares))


@kernel(
    pair(
        "cache_locality",
        "Nodes are visited community by community.",
        before={"stored": "float", "clustered": False},
        after={"stored": "float"},
    ),
    pair(
        "precision",
        "Features are stored in half precision.",
        before={"stored": "float", "clustered": False},
        after={"clustered": False},
        tolerance=1e-2,
    ),
    pair(
        "alignment", "A label leaves the feature rows, whose pitch falls from 65 to 64.", before={"pitch": 65}
    ),
    cube(1e-2, cache_locality={"clustered": False}, precision={"stored": "float"}, alignment={"pitch": 65}),
)
def neighbour_mean(clustered=True, stored="half", pitch=64):
    nodes, sources, communities = 2**17, 2**19, 64
    community, members = integers(communities, nodes), sources // communities
    neighbours = community[:, None] * members + integers(members, nodes, 16)
    features, out = empty(sources, pitch, dtype=DTYPES[stored]), empty(nodes, 64, dtype=DTYPES[stored])
    features[:, :64] = random(sources, 64)
    order = community.argsort().int() if clustered else counting(nodes)
    build = partial(cuda, "sparse_neighbours.cu", STORED=stored, PITCH=pitch)
    return step_of(out, build("neighbour_mean", nodes // 16, 256, order, neighbours, features, out))


@kernel(
    pair(
        "coalescing",
        "The table is stored by column instead of in records of eight fields.",
        before={"row_store": True},
    ),
    pair(
        "atomics", "A block adds to the total once, instead of once for each warp.", before={"per_warp": True}
    ),
    pair("precision", "Columns have 16 bits instead of 32.", after={"field": "short"}),
    pair("", "Two comparisons replace the division that finds the year.", before={"divide": True}),
)
def revenue(row_store=False, per_warp=False, field="int", divide=False):
    rows = 2**23
    table, total = integers(2400, 4, rows).to(DTYPES[field]), empty(1)
    if row_store:
        table = table.T.repeat(1, 2).contiguous()
    build = partial(
        cuda, "sparse_revenue.cu", ROW_STORE=row_store, PER_WARP=per_warp, FIELD=field, DIVIDE=divide
    )
    return step_of(total, total.zero_, build("revenue", rows // 1024, 256, table, total, rows, 365))


@kernel(
    pair(
        "atomics",
        "Each thread has its own sums, instead of shared atomics on a skewed key.",
        before={"atomic": True},
    ),
    pair(
        "bank_conflicts", "The sums are laid out by group instead of by thread.", before={"by_thread": True}
    ),
    pair(
        "occupancy", "The launch stops reserving 48 KB for groups that overflow.", before={"reserved_kb": 48}
    ),
)
def group_by(atomic=False, by_thread=False, reserved_kb=0):
    blocks = 1536
    rows = blocks * 16384
    keys = integers(32, rows, dtype=torch.uint8) * (uniform(rows) < 0.15)
    amounts, partials = integers(1000, rows), empty(blocks, 32, dtype=torch.int32)
    build = partial(
        cuda, "sparse_group_by.cu", shared_bytes=reserved_kb * 1024, ATOMIC=atomic, BY_THREAD=by_thread
    )
    return step_of(partials, build("group_sums", blocks, 128, keys, amounts, partials))


@kernel(
    pair(
        "cache_locality",
        "The probes arrive in 32 partitions, each with a part of the table that fits L2.",
        after={"partitions": 32},
        tolerance=None,
    ),
    pair(
        "coalescing cache_locality",
        "A bucket's payloads share a sector with its keys.",
        before={"together": False},
    ),
    pair(
        "vectorization",
        "A bucket's four keys are loaded at once.",
        before={"partitions": 32, "packed": False},
        after={"partitions": 32},
    ),
)
def hash_join(partitions=1, together=True, packed=True):
    buckets, count = 2**22, 2**23
    keys = counting(buckets)[:, None] + counting(4) * buckets
    table = torch.stack([keys, integers(1000, buckets, 4)], 1 if together else 0)
    span = buckets // partitions
    probes = (
        counting(count) // (count // partitions) * span + integers(span, count) + integers(5, count) * buckets
    )
    out = empty(count, dtype=torch.int32)
    build = partial(cuda, "sparse_join.cu", TOGETHER=together, PACKED=packed)
    return step_of(out, build("probe", count // 256, 256, probes, table, out, buckets))


@kernel(
    pair(
        "constant_memory",
        "The splitters are searched in shared instead of constant memory.",
        before={"constant": True},
    ),
    pair("vectorization", "A thread loads and stores four keys at once.", before={"width": 1}),
    pair("precision", "Ranges are written as bytes instead of words.", after={"label": "char"}),
)
def range_partition(constant=False, width=4, label="int"):
    count = 2**24
    keys, splitters, out = uniform(count), counting(32) / 32, empty(count, dtype=DTYPES[label])
    build = partial(
        cuda,
        "sparse_partition.cu",
        constants={"constant_splitters": splitters} if constant else None,
        CONSTANT=constant,
        WIDTH=width,
        LABEL=label,
    )
    return step_of(out, build("partition", count // width // 256, 256, keys, splitters, out))


@kernel(
    pair(
        "load_balance", "The longest segments start first instead of last.", before={"longest_first": False}
    ),
    pair("instruction_parallelism", "A thread has four loads in flight instead of one.", before={"loads": 1}),
)
def segment_peaks(longest_first=True, loads=4):
    segments = 8192
    lengths = 1024 * (3 + integers(3, segments))
    lengths[-32:] = 2**16
    starts = starts_of(lengths)
    readings, out = random(int(starts[-1])), empty(segments)
    order = counting(segments).flip(0) if longest_first else counting(segments)
    return step_of(
        out,
        cuda("sparse_segments.cu", "segment_peaks", segments, 256, order, starts, readings, out, LOADS=loads),
    )
