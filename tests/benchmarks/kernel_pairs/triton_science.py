"""Science in Triton: proteins, weather, waves, pairwise distances, small matrices and sparse data."""

import torch
import triton
import triton.language as tl
from cuda_steps import counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import empty, random
from triton.language.extra import libdevice


@triton.jit
def _triangle(left, right, out, n, TILE: tl.constexpr, DEPTH: tl.constexpr):
    """In each channel, edge ij sums the products of edges ik and jk."""
    i, j = tl.program_id(1) * TILE + tl.arange(0, TILE), tl.program_id(0) * TILE + tl.arange(0, TILE)
    channel, k = tl.program_id(2) * n * n, tl.arange(0, DEPTH)
    left += channel + i[:, None] * n + k[None, :]
    right += channel + j[None, :] * n + k[:, None]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, DEPTH):
        total = tl.dot(tl.load(left + start), tl.load(right + start), total)
    tl.store(out + channel + i[:, None] * n + j[None, :], total)


@kernel(
    pair("precision", "Edges are BF16 instead of FP32 multiplied as TF32.", {"wide": True}, tolerance=1e-2),
    pair("register_tiling shared_memory_tiling", "Tiles are 128 wide instead of 64.", before={"tile": 64}),
    pair("async_pipelining", "Three stages of tiles are in flight instead of one.", before={"stages": 1}),
    cube(
        precision={"wide": True}, register_tiling={"tile": 64}, async_pipelining={"stages": 1}, tolerance=1e-2
    ),
)
def triangle_update(wide=False, tile=128, stages=3, residues=1024, channels=24):
    shape, dtype = (channels, residues, residues), torch.float32 if wide else torch.bfloat16
    left, right = (random(*shape, dtype=torch.bfloat16).to(dtype) for _ in range(2))
    out, launch = empty(*shape, dtype=torch.bfloat16), _triangle[residues // tile, residues // tile, channels]
    depth = 128 // dtype.itemsize
    return step_of(out, lambda: launch(left, right, out, residues, tile, depth, num_stages=stages))


@triton.jit
def _screened(atoms, out, n, HALF: tl.constexpr, PRECISE: tl.constexpr, DOUBLE: tl.constexpr):
    """The Debye-Hueckel energy between two tiles of 128 atoms. `atoms` has rows of x, y, z and charge."""
    own, other, pose = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    if HALF and other > own:
        return
    atoms += pose * 4 * n
    i = own * 128 + tl.arange(0, 128)
    x, y, z = tl.load(atoms + i), tl.load(atoms + n + i), tl.load(atoms + 2 * n + i)
    potential = tl.zeros((128,), tl.float64 if DOUBLE else tl.float32)
    for j in tl.range(other * 128, other * 128 + 128, loop_unroll_factor=2):
        dx, dy, dz = x - tl.load(atoms + j), y - tl.load(atoms + n + j), z - tl.load(atoms + 2 * n + j)
        squared, charge = 0.25 + dx * dx + dy * dy + dz * dz, tl.load(atoms + 3 * n + j)
        if PRECISE:
            distance = tl.sqrt_rn(squared)
            potential += charge * tl.div_rn(libdevice.exp(-0.1 * distance), distance)
        else:
            inverse = tl.rsqrt(squared)
            potential += charge * inverse * tl.exp2(-0.1442695 * squared * inverse)
    energy = tl.sum(potential * tl.load(atoms + 3 * n + i)).to(tl.float32)
    tl.atomic_add(out + pose, energy * (1.0 if HALF and other < own else 0.5), sem="relaxed")


@kernel(
    pair("less_work", "Each pair of tiles is visited once instead of twice.", before={"half": False}),
    pair("cheaper_math", "rsqrt and exp2 replace a rounded root, division and exp.", {"precise": True}),
    pair("precision", "Potentials are summed in FP32 instead of FP64.", before={"double": True}),
    cube(less_work={"half": False}, cheaper_math={"precise": True}, precision={"double": True}),
)
def screened_electrostatics(half=True, precise=False, double=False, poses=64, count=2048):
    atoms = torch.cat([40 * uniform(poses, 3, count), uniform(poses, 1, count)], 1)
    out, launch = atoms.new_zeros(poses), _screened[count // 128, count // 128, poses]
    return step_of(out, lambda: launch(atoms, out, count, half, precise, double, num_warps=1))


@triton.jit
def _pair_bias(pairs, weight, out, pair_stride, head_stride, INPUTS: tl.constexpr, RSQRT: tl.constexpr):
    """Projects RMS-normalized pair features of 128 channels to a bias for each of 32 heads."""
    rows, heads = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 32)[None, :]
    total, squares = tl.zeros((64, 32), tl.float32), tl.zeros((64, 32), tl.float32)
    for start in range(0, 128, 32):
        k = start + tl.arange(0, 32)
        features = tl.load(pairs + rows * 128 + k[None, :])
        total = tl.dot(features, tl.load(weight + k[:, None] * 32 + heads), total, input_precision=INPUTS)
        squares += features * features
    power = tl.sum(squares, 1, keep_dims=True) / 128 + 1e-5
    scale = tl.rsqrt(power) if RSQRT else 1 / tl.sqrt(power)
    tl.store(out + rows * pair_stride + heads * head_stride, total * scale)


@kernel(
    pair("tensor_cores", "The projection is TF32, not IEEE FP32.", before={"inputs": "ieee"}, tolerance=5e-3),
    pair("layout", "Biases are written heads first instead of being permuted later.", {"permuted": True}),
    pair("", "A row's scale is an rsqrt instead of one over a root.", before={"rsqrt": False}),
)
def attention_pair_bias(inputs="tf32", permuted=False, rsqrt=True, residues=640):
    count = residues * residues
    pairs, weight = random(count, 128), random(128, 32)
    out = empty(count, 32).T if permuted else empty(32, count)

    def step():
        _pair_bias[(count // 64,)](pairs, weight, out, out.stride(1), out.stride(0), inputs, rsqrt)
        return out.contiguous()

    return step


@triton.jit
def _thomas(field, mixing, factors, out, levels, level_stride, column_stride, AHEAD: tl.constexpr):
    """An implicit step of mixing between levels, with a column for each thread."""
    top = (tl.program_id(0) * 128 + tl.arange(0, 128)) * column_stride
    above, factor, value = tl.zeros((128,), tl.float32), tl.zeros((128,), tl.float32), 0.0 * top
    for level in range(0, levels, AHEAD):
        at, loaded = top + level * level_stride, ()
        for i in tl.static_range(AHEAD):
            loaded += (tl.load(mixing + at + i * level_stride), tl.load(field + at + i * level_stride))
        for i in tl.static_range(AHEAD):
            below = loaded[2 * i]
            pivot = 1 / (1 + below + above * (1 - factor))
            factor, value, above = below * pivot, (loaded[2 * i + 1] + above * value) * pivot, below
            tl.store(factors + at + i * level_stride, factor)
            tl.store(out + at + i * level_stride, value)
    for level in range(0, levels, AHEAD):
        at, swept = top + (levels - 1 - level) * level_stride, ()
        for i in tl.static_range(AHEAD):
            swept += (tl.load(factors + at - i * level_stride), tl.load(out + at - i * level_stride))
        for i in tl.static_range(AHEAD):
            value = swept[2 * i + 1] + swept[2 * i] * value
            tl.store(out + at - i * level_stride, value)


@kernel(
    pair("coalescing", "Fields are stored by level instead of by column.", before={"by_level": False}),
    pair("instruction_parallelism", "Four levels are loaded before the first is used.", before={"ahead": 1}),
    pair("problem_size", "The model has 72 levels instead of 96.", after={"levels": 72}, tolerance=None),
)
def vertical_diffusion(by_level=True, ahead=4, levels=96, columns=384 * 192):
    shape = levels, columns
    arrays = random(*shape), uniform(*shape), empty(*shape), empty(*shape)
    field, mixing, factors, out = (each if by_level else each.T.contiguous().T for each in arrays)
    mixing[-1] = 0
    launch = _thomas[(columns // 128,)]
    return step_of(out, lambda: launch(field, mixing, factors, out, levels, *out.stride(), ahead))


@triton.jit
def _wave(
    now, past, speeds, ROW: tl.constexpr, PLANE: tl.constexpr, DEEP: tl.constexpr, DOWNWARD: tl.constexpr
):
    """A leapfrog step of eighth order in space, which overwrites the past pressure. Halos are 4 wide."""
    x = tl.program_id(1 if DOWNWARD else 0) * 64 + tl.arange(0, 64)[None, :]
    y = tl.program_id(2 if DOWNWARD else 1) * 8 + tl.arange(0, 8)[:, None]
    at = tl.program_id(0 if DOWNWARD else 2) * DEEP * PLANE + (y + 4) * ROW + x + 4
    weights, column = (8 / 5, -1 / 5, 8 / 315, -1 / 560), ()
    for z in tl.static_range(DEEP + 8):
        column += (tl.load(now + at + z * PLANE),)
    for z in tl.static_range(4, DEEP + 4):
        here, laplacian = at + z * PLANE, -205 / 24 * column[z]
        for r in tl.static_range(1, 5):
            ring = tl.load(now + here - r) + tl.load(now + here + r) + column[z - r] + column[z + r]
            ring += tl.load(now + here - r * ROW) + tl.load(now + here + r * ROW)
            laplacian += weights[r - 1] * ring
        tl.store(past + here, 2 * column[z] - tl.load(past + here) + tl.load(speeds + here) * laplacian)


@kernel(
    pair(
        "cache_locality",
        "Consecutive programs go down through the planes instead of across one.",
        before={"deep": 1, "downward": False},
        after={"deep": 1},
    ),
    pair(
        "register_tiling shared_memory_tiling",
        "A thread updates four planes from one column held in registers, not one.",
        before={"deep": 1},
    ),
)
def acoustic_wave(deep=4, downward=True, planes=16, height=1024, width=1280):
    shape = planes + 8, height + 8, width + 9
    now, past, speeds = random(*shape), random(*shape), uniform(*shape).mul_(0.1)
    across = width // 64, height // 8
    launch = _wave[(planes // deep, *across) if downward else (*across, planes // deep)]
    arguments = now, past, speeds, now.stride(1), now.stride(0), deep, downward
    return step_of(past[4:-4], lambda: launch(*arguments, num_warps=8))


@triton.jit
def _distances(a, b, norms, out, n, depth, point_stride, feature_stride, TILE: tl.constexpr):
    """The products are IEEE FP32, as close neighbours cancel most of their digits."""
    i = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    j = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    products = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, depth, 16):
        k = start + tl.arange(0, 16)
        theirs = tl.load(b + j * point_stride + k[:, None] * feature_stride)
        products = tl.dot(tl.load(a + i * depth + k[None, :]), theirs, products, input_precision="ieee")
    tl.store(out + i * n + j, tl.load(norms + i) + tl.load(norms + n + j) - 2 * products)


@kernel(
    pair(
        "bank_conflicts",
        "The second set is stored by feature, so lanes read neighbouring words of its shared tile.",
        before={"by_feature": False},
    ),
    pair("register_tiling", "A thread computes 32 distances instead of 8.", before={"tile": 32}),
    pair("register_spills", "The compiler may use more than 56 registers.", before={"registers": 56}),
)
def cell_distances(by_feature=True, tile=64, registers=None, cells=3072, depth=256):
    points, out = random(2, cells, depth), empty(cells, cells)
    a, b, norms = points[0], points[1].T.contiguous().T if by_feature else points[1], points.square().sum(2)
    arguments = a, b, norms, out, cells, depth, *b.stride(), tile
    return step_of(out, lambda: _distances[cells // tile, cells // tile](*arguments, maxnreg=registers))


@triton.jit
def _power(matrices, out, products, SQUARE: tl.constexpr, INPUTS: tl.constexpr):
    at = tl.program_id(0) * 1024 + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    matrix = tl.load(matrices + at)
    power = matrix
    for _ in range(products):
        power = tl.dot(power, power if SQUARE else matrix, input_precision=INPUTS)
    tl.store(out + at, power)


@kernel(
    pair(
        "fusion", "One launch squares three times, instead of three once.", {"fused": False}, tolerance=1e-2
    ),
    pair("tensor_cores", "Products are TF32, not IEEE FP32.", before={"inputs": "ieee"}, tolerance=2e-2),
    pair(
        "less_work",
        "Three squarings replace seven products.",
        before={"inputs": "ieee", "square": False},
        after={"inputs": "ieee"},
    ),
)
def markov_transitions(fused=True, inputs="tf32", square=True, models=24576):
    """Where each of many Markov models of 32 states is after eight lag times."""
    matrices, out = (3 * random(models, 32, 32)).softmax(2), empty(models, 32, 32)
    spare = None if fused else empty(models, 32, 32)
    hops = [(matrices, out)] if fused else [(matrices, out), (out, spare), (spare, out)]

    def step():
        for source, target in hops:
            _power[(models,)](source, target, (3 if square else 7) // len(hops), square, inputs, num_warps=2)
        return out

    return step


@triton.jit
def _add_within_row(row, total, next_row, term):
    return next_row, tl.where(row == next_row, total + term, term)


@triton.jit
def _regrid(rows, columns, weights, source, out, SCAN: tl.constexpr):
    """A product with a matrix of coordinates that are sorted by row."""
    place = tl.arange(0, 512)
    at = tl.program_id(0) * 512 + place
    row, terms = tl.load(rows + at), tl.load(weights + at) * tl.load(source + tl.load(columns + at))
    if SCAN:
        is_last = tl.load(rows + at + 1, place < 511, -1) != row
        _, totals = tl.associative_scan((row.to(tl.int32), terms), 0, _add_within_row)
        tl.atomic_add(out + row, totals, is_last, sem="relaxed")
    else:
        tl.atomic_add(out + row, terms, sem="relaxed")


@kernel(
    pair("atomics", "A segmented scan leaves one atomic for a row, not one for a term.", {"scan": False}),
    pair("precision", "Coordinates have 32 bits instead of 64.", before={"long": True}),
    pair("coalescing cache_locality", "Source cells are numbered along the grid.", {"ordered": False}),
)
def conservative_regrid(scan=True, long=False, ordered=True, terms=3 << 22, cells=1 << 21):
    rows = (uniform(terms) < 1 / 48).cumsum(0)
    columns = (counting(terms) // (terms // cells) + integers(32, terms)) % cells
    weights, source, numbers = uniform(terms), random(cells), random(cells).argsort()
    if not ordered:
        columns, source = numbers[columns], source[numbers.argsort()]
    rows, columns = (each.long() if long else each.int() for each in (rows, columns))
    out = source.new_zeros(int(rows[-1]) + 1)
    return step_of(out, lambda: _regrid[(terms // 512,)](rows, columns, weights, source, out, scan))
