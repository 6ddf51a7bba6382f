"""Text, compression, hashing and graphs in CUDA."""

from functools import partial

import torch
from cuda_steps import counting, integers, starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty


def random_words(*shape):
    return integers(2**32, *shape, dtype=torch.int64).int()


def prime_root_words(count, degree):
    """SHA-256's constants: the first 32 bits of the fractions of the primes' roots."""
    primes = [n for n in range(2, 312) if all(n % factor for factor in range(2, n))][:count]
    return torch.tensor([int(prime ** (1 / degree) % 1 * 2**32) for prime in primes], device=DEVICE).int()


@kernel(
    pair("divergence", "Names of like length share a warp.", before={"grouped": False}),
    pair("register_spills", "A full unroll keeps the table's row in registers.", before={"unrolled": False}),
    pair("grid_size", "There are 132 blocks instead of 99.", before={"blocks": 99}),
    cube(divergence={"grouped": False}, register_spills={"unrolled": False}, grid_size={"blocks": 99}),
)
def fuzzy_lookup(grouped=True, unrolled=True, blocks=132):
    count = 132 * 6 * 1024
    names, lengths = integers(26, 32, count, dtype=torch.uint8), 4 + integers(29, count)
    query, ids, out = integers(26, 24), counting(count), empty(count, dtype=torch.int32)
    if grouped:
        order = lengths.argsort()
        names, lengths, ids = names[:, order].contiguous(), lengths[order], ids[order]
    build = partial(cuda, "fuzzy_lookup.cu", constants={"query": query}, UNROLLED=unrolled)
    return step_of(out, build("fuzzy_lookup", blocks, 1024, names, lengths, ids, out, count))


@kernel(
    pair("occupancy", "A block reserves 48 KB for its table instead of 96.", before={"table_kb": 96}),
    pair("instruction_parallelism", "A thread follows two lines at once.", before={"lines": 1}),
    pair("less_work", "The table takes two characters a step.", before={"stride": 1}),
    cube(occupancy={"table_kb": 96}, instruction_parallelism={"lines": 1}, less_work={"stride": 1}),
)
def log_automaton(table_kb=48, lines=2, stride=2):
    count = 132 * 4 * 256 * 3
    text, table = integers(256, 16, count, 16, dtype=torch.uint8), integers(32, 32, 16, dtype=torch.int64)
    if stride == 2:
        table = table[table].transpose(1, 2)
    table, out = table.byte().contiguous(), empty(count, dtype=torch.int32)
    build = partial(cuda, "log_automaton.cu", shared_bytes=table_kb * 1024, LINES=lines, STRIDE=stride)
    return step_of(out, build("log_automaton", count // lines // 128, 128, text, table, out, count))


@kernel(
    pair("constant_memory", "Code lengths come from global, not constant memory.", before={"constant": True}),
    pair("synchronization", "A scan by shuffles has one barrier instead of 18.", before={"shuffles": False}),
    pair("fusion", "The scan looks up the code lengths itself.", before={"fused": False}),
    cube(constant_memory={"constant": True}, synchronization={"shuffles": False}, fusion={"fused": False}),
)
def huffman_offsets(constant=False, shuffles=True, fused=True):
    count = 2**25
    symbols = uniform(count).clamp_(min=2**-24).log2_().neg_().byte()
    lengths = (counting(256) + 1).clamp(max=15)
    sizes, out = empty(count, dtype=torch.int16), empty(count // 4, dtype=torch.int16)
    constants, blocks = {"constant_lengths": lengths} if constant else None, count // 2048
    build = partial(
        cuda, "huffman_offsets.cu", constants=constants, CONSTANT=constant, SHUFFLES=shuffles, FUSED=fused
    )
    scan = build("huffman_offsets", blocks, 512, symbols, lengths, sizes, out)
    if fused:
        return step_of(out, scan)
    return step_of(out, build("code_lengths", blocks, 512, symbols, lengths, sizes), scan)


@kernel(
    pair("bank_conflicts", "Each lane has a copy of the table in its own bank.", before={"copies": 1}),
    pair(
        "alignment vectorization",
        "A one-word header moves out of the cells, so that they load 16 bytes at a time.",
        before={"header": 1},
    ),
)
def cell_checksums(copies=32, header=0):
    count = 396 * 512 * 10
    cells, out = empty(count, header + 16, dtype=torch.int32), empty(count, dtype=torch.int32)
    cells[:, header:] = integers(256, count, 64, dtype=torch.uint8).view(torch.int32)
    remainders = counting(256).long()
    for _ in range(8):
        remainders = (remainders >> 1) ^ (remainders & 1) * 0xEDB88320
    build = partial(cuda, "cell_checksums.cu", COPIES=copies, HEADER=header)
    return step_of(out, build("cell_checksums", 396, 512, cells, remainders.int(), out, count))


@kernel(
    pair(
        "register_spills",
        "A full unroll keeps the message schedule in registers.",
        before={"unrolled": False, "known_padding": False},
        after={"known_padding": False},
    ),
    pair("less_work", "The padding block's schedule is worked out ahead.", before={"known_padding": False}),
    pair("", "The children are loaded 16 bytes at a time instead of 8.", before={"width": 2}),
)
def merkle_level(unrolled=True, known_padding=True, width=4):
    nodes = 2**20
    children, out = random_words(nodes, 16), empty(nodes, 8, dtype=torch.int32)
    padding = torch.tensor([2**31, *[0] * 14, 512], device=DEVICE).int()
    constants = {"initial": prime_root_words(8, 2), "rounds": prime_root_words(64, 3)}
    build = partial(cuda, "merkle_level.cu", UNROLLED=unrolled, KNOWN_PADDING=known_padding, WIDTH=width)
    return step_of(out, build("merkle_level", nodes // 128, 128, children, padding, out, constants=constants))


@kernel(
    pair("load_balance", "Links are dealt out in turn, which spreads out the hubs.", before={"dealt": False}),
    pair("less_work", "The shorter list is walked and the longer searched.", after={"walk_shorter": True}),
    pair("grid_size", "There are 1056 blocks instead of 396.", before={"blocks": 396}),
)
def common_neighbours(dealt=True, walk_shorter=False, blocks=1056):
    vertices, count = 2**16, 2**18
    degrees = (24 + 2000 / (counting(vertices) + 16) ** 0.4).long()
    starts, owners = starts_of(degrees), torch.repeat_interleave(degrees)
    ranks, gaps = counting(len(owners)) - starts[owners], (vertices // degrees)[owners]
    neighbours = (ranks * gaps + integers(vertices, len(owners)) % gaps).int()
    sources = ((counting(count) / count) ** 2 * (vertices - 1)).int()
    links, out = torch.stack([sources, integers(vertices, count)], 1), empty(count, dtype=torch.int32)
    build = partial(cuda, "common_neighbours.cu", DEALT=dealt, WALK_SHORTER=walk_shorter)
    return step_of(out, build("common_neighbours", blocks, 256, links, starts, neighbours, out, count))


@kernel(
    pair("cache_locality", "One partition is filled at a time, and fits L2.", before={"by_partition": False}),
    pair("debug_build", "The kernel is compiled without -G.", before={"debug": True}),
    pair("", "A mask replaces the remainder of a division.", before={"mask": False}),
)
def bloom_insert(by_partition=True, debug=False, mask=True):
    count, partitions, bits = 2**20, 12, 2**26
    keys, words = random_words(count), empty(partitions, bits // 32, dtype=torch.int32).zero_()
    grid = (count // 256, partitions) if by_partition else (partitions, count // 256)
    options = ("-G",) if debug else ()
    build = partial(cuda, "bloom_insert.cu", options=options, BY_PARTITION=by_partition, MASK=mask)
    return step_of(words, build("bloom_insert", grid, 256, keys, words, bits))
