"""Matrix products and their epilogues, in Triton."""

import torch
import triton
import triton.language as tl
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from torch.nn.functional import pad


@triton.jit
def _product(x, weight, rows, columns, depth, BK: tl.constexpr):
    """A tile of x times the transposed weight."""
    k = tl.arange(0, BK)
    x += rows[:, None] * depth + k[None, :]
    weight += columns[None, :] * depth + k[:, None]
    total = tl.zeros((rows.shape[0], columns.shape[0]), tl.float32)
    for start in range(0, depth, BK):
        inside = k < depth - start
        total = tl.dot(tl.load(x, inside[None, :], 0.0), tl.load(weight, inside[:, None], 0.0), total)
        x += BK
        weight += BK
    return total


@triton.jit
def _gelu(x):
    return x * tl.sigmoid(1.5957691 * (x + 0.044715 * x * x * x))


@triton.jit
def _linear(x, weight, bias, out, n, depth, BM: tl.constexpr, BN: tl.constexpr, FUSED: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    total = _product(x, weight, rows, columns, depth, 64)
    if FUSED:
        total = _gelu(total + tl.load(bias + columns)[None, :])
    tl.store(out + rows[:, None] * n + columns[None, :], total)


@triton.jit
def _bias_gelu(out, bias, N: tl.constexpr):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + at, _gelu(tl.load(out + at) + tl.load(bias + at % N)))


@kernel(
    pair("shared_memory_tiling register_tiling", "Tiles of 64x64 become 128x128.", before={"tile": 64}),
    pair("alignment", "The inner size is padded from 1000 to 1024.", before={"padded": False}),
    pair("fusion", "The bias and GELU move into the product's epilogue.", before={"fused": False}),
    pair("async_pipelining", "num_stages goes from 1 to 3.", before={"stages": 1}),
)
def linear_gelu(tile=128, padded=True, fused=True, stages=3, m=4096, n=4096):
    x, weight, bias = random(m, 1000).half(), (random(n, 1000) / 32).half(), random(n)
    if padded:
        x, weight = pad(x, (0, 24)), pad(weight, (0, 24))
    out = empty(m, n, dtype=torch.half)
    options = {"num_warps": tile // 16, "num_stages": stages}

    def step():
        _linear[m // tile, n // tile](x, weight, bias, out, n, x.shape[1], tile, tile, fused, **options)
        if not fused:
            _bias_gelu[(m * n // 1024,)](out, bias, n)
        return out

    return step


@triton.jit
def _logits(x, weight, out, n, depth, GROUP: tl.constexpr, BK: tl.constexpr):
    row, column = tl.swizzle2d(tl.program_id(1), tl.program_id(0), tl.num_programs(1), n // 128, GROUP)
    rows, columns = row * 128 + tl.arange(0, 128), column * 128 + tl.arange(0, 128)
    tl.store(out + rows[:, None] * n + columns[None, :], _product(x, weight, rows, columns, depth, BK))


@kernel(
    pair("cache_locality", "Programs run in groups of 8 row tiles, not row by row.", before={"group": 1}),
    pair("precision", "Operands are FP8 instead of FP16.", before={"fp8": False}, tolerance=1e-2),
    pair("async_pipelining", "num_stages goes from 1 to 3.", before={"stages": 1}),
    cube(
        cache_locality={"group": 1}, precision={"fp8": False}, async_pipelining={"stages": 1}, tolerance=1e-2
    ),
)
def vocabulary_logits(group=8, fp8=True, stages=3, m=1024, n=32768, depth=2048):
    x, weight = (random(rows, depth, dtype=torch.float8_e4m3fn) for rows in (m, n))
    if not fp8:
        x, weight = x.half(), weight.half()
    out = empty(m, n, dtype=torch.half)

    def step():
        _logits[n // 128, m // 128](x, weight, out, n, depth, group, 128 // x.itemsize, num_stages=stages)
        return out

    return step


@triton.jit
def _project(a, b, out, n, depth, TILE: tl.constexpr, INPUTS: tl.constexpr, TRANSPOSED: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, depth, 32):
        k = start + tl.arange(0, 32)
        at = columns[None, :] * depth + k[:, None] if TRANSPOSED else k[:, None] * n + columns[None, :]
        left = tl.load(a + rows[:, None] * depth + k[None, :])
        total = tl.dot(left, tl.load(b + at), total, input_precision=INPUTS)
    tl.store(out + rows[:, None] * n + columns[None, :], total)


@kernel(
    pair("register_tiling", "A thread computes 32 outputs instead of 8.", before={"tile": 32}),
    pair("tensor_cores", "input_precision is tf32, not ieee.", after={"inputs": "tf32"}, tolerance=5e-3),
    pair(
        "precision less_work",
        "input_precision is tf32, not tf32x3: one product instead of three.",
        before={"inputs": "tf32x3", "transposed": True},
        after={"inputs": "tf32", "transposed": True},
        tolerance=5e-3,
    ),
    pair(
        "vectorization bank_conflicts",
        "The basis is stored along the inner dimension, so its tiles are copied whole instead of by word.",
        before={"inputs": "tf32"},
        after={"inputs": "tf32", "transposed": True},
    ),
)
def principal_components(tile=64, inputs="ieee", transposed=False, m=4096, n=1024, depth=1024):
    samples, basis, out = random(m, depth), random(depth, n), empty(m, n)
    if transposed:
        basis = basis.T.contiguous()

    def step():
        _project[m // tile, n // tile](samples, basis, out, n, depth, tile, inputs, transposed)
        return out

    return step


@triton.jit
def _decode(x, weight, out, n, depth, span, SPLITS: tl.constexpr):
    tokens, columns = tl.arange(0, 16), tl.program_id(0) * 64 + tl.arange(0, 64)
    total = tl.zeros((16, 64), tl.float32)
    for start in range(0, span, 64):
        k = tl.program_id(1) * span + start + tl.arange(0, 64)
        weights = tl.load(weight + columns[None, :] * depth + k[:, None])
        total = tl.dot(tl.load(x + tokens[:, None] * depth + k[None, :]), weights, total)
    out += tokens[:, None] * n + columns[None, :]
    if SPLITS == 1:
        tl.store(out, total)
    else:
        tl.atomic_add(out, total, sem="relaxed")


@kernel(
    pair("grid_size", "Split-K by 4 turns 64 programs into 256.", after={"splits": 4}),
    pair("async_pipelining", "num_stages goes from 3 to 7.", after={"stages": 7}),
    pair("problem_size", "The inner size is 8192, not 14336.", after={"depth": 8192}, tolerance=None),
)
def down_projection(splits=1, stages=3, n=4096, depth=14336):
    x, weight, out = random(16, depth).half(), random(n, depth).half(), empty(16, n)

    def step():
        if splits > 1:
            out.zero_()
        _decode[n // 64, splits](x, weight, out, n, depth, depth // splits, splits, num_stages=stages)
        return out

    return step


@triton.jit
def _swiglu(x, gate, up, out, n, depth, BM: tl.constexpr, BN: tl.constexpr, EXACT: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    gates, ups = tl.zeros((BM, BN), tl.float32), tl.zeros((BM, BN), tl.float32)
    for start in range(0, depth, 64):
        k = start + tl.arange(0, 64)
        inputs = tl.load(x + rows[:, None] * depth + k[None, :])
        at = columns[None, :] * depth + k[:, None]
        gates, ups = tl.dot(inputs, tl.load(gate + at), gates), tl.dot(inputs, tl.load(up + at), ups)
    silu = tl.div_rn(gates, 1 + tl.exp(-gates)) if EXACT else gates * tl.sigmoid(gates)
    tl.store(out + rows[:, None] * n + columns[None, :], silu * ups)


@kernel(
    pair("grid_size", "Tiles half as wide turn 32 programs into 64.", before={"width": 128}),
    pair(
        "register_spills",
        "num_warps goes from 4 to 8, so that both accumulators fit in registers.",
        before={"width": 128, "warps": 4},
        after={"width": 128},
    ),
    pair("", "The epilogue's rounded division becomes an approximate one.", before={"exact": True}),
)
def swiglu(width=64, warps=8, exact=False, m=256, n=2048, depth=8192):
    x, gate, up = (random(m, depth) / 64).half(), random(n, depth).half(), random(n, depth).half()
    out = empty(m, n, dtype=torch.half)

    def step():
        _swiglu[m // 128, n // width](
            x, gate, up, out, n, depth, 128, width, exact, num_warps=warps, num_stages=4
        )
        return out

    return step


@triton.jit
def _gather(x, routes, out, DEPTH: tl.constexpr):
    token, k = tl.load(routes + tl.program_id(0)), tl.arange(0, DEPTH)
    if token >= 0:
        tl.store(out + tl.program_id(0) * DEPTH + k, tl.load(x + token * DEPTH + k))


@triton.jit
def _experts(
    x, weight, routes, counts, out, n, depth, BM: tl.constexpr, SKIP: tl.constexpr, GATHER: tl.constexpr
):
    expert, first = tl.program_id(2), tl.program_id(1) * BM
    if SKIP and first >= tl.load(counts + expert):
        return
    slots = expert * tl.num_programs(1) * BM + first + tl.arange(0, BM)
    tokens, columns = tl.load(routes + slots), tl.program_id(0) * 128 + tl.arange(0, 128)
    rows = tl.maximum(tokens, 0) if GATHER else slots
    total = _product(x, weight + expert * n * depth, rows, columns, depth, 64)
    tl.store(out + tokens[:, None] * n + columns[None, :], total, tokens[:, None] >= 0)


@kernel(
    pair("less_work", "Tiles that hold only an expert's padding return at once.", before={"skip": False}),
    pair(
        "fusion layout", "The product gathers its tokens instead of reading a copy.", before={"gather": False}
    ),
    pair(
        "tensor_cores shared_memory_tiling",
        "Tiles of 32 tokens become 64, enough for wgmma.",
        before={"tile": 32},
        after={"tile": 64},
    ),
)
def routed_experts(skip=True, gather=True, tile=128, experts=16, capacity=2048, n=1024, depth=2048):
    counts = capacity // 8 * torch.tensor([8, 2, 4, 3, 5, 2, 6, 2] * 2, device=DEVICE)[:experts] - 9
    tokens = int(counts.sum())
    x, weight = random(tokens, depth).half(), random(experts, n, depth).half()
    routes = empty(experts, capacity, dtype=torch.int32)
    routes[torch.arange(capacity, device=DEVICE) < counts[:, None]] = random(tokens).argsort().int()
    inputs = x if gather else x.new_zeros(experts * capacity, depth)
    out, grid = empty(tokens, n, dtype=torch.half), (n // 128, capacity // tile, experts)

    def step():
        if not gather:
            _gather[(experts * capacity,)](x, routes, inputs, depth)
        _experts[grid](inputs, weight, routes, counts, out, n, depth, tile, skip, gather)
        return out

    return step
