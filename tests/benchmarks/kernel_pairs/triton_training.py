"""Norms, losses, quantization, sampling and optimizers, in Triton."""

import torch
import triton
import triton.language as tl
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from torch.nn.functional import pad
from triton.language.extra import libdevice


@triton.jit
def _add(x, residual, out):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + at, tl.load(x + at) + tl.load(residual + at))


@triton.jit
def _rms_norm(x, residual, gain, out, width, BLOCK: tl.constexpr, ADD: tl.constexpr, DIVIDE: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + at, inside, 0.0).to(tl.float32)
    if ADD:
        row += tl.load(residual + at, inside, 0.0)
    power = tl.sum(row * row) / width + 1e-6
    row = row / tl.sqrt_rn(power) if DIVIDE else row * tl.rsqrt(power)
    tl.store(out + at, row * tl.load(gain + columns, inside), inside)


@kernel(
    pair("fusion", "The norm adds the residual itself.", before={"fused": False}),
    pair("", "A division by a square root becomes a product with rsqrt.", before={"divide": True}),
    pair("register_spills", "A cap of 56 registers is lifted.", before={"registers": 56}),
)
def residual_norm(fused=True, divide=False, registers=255, rows=4096, width=7168):
    x, residual, gain = random(rows, width).half(), random(rows, width).half(), random(width).half()
    out = empty(rows, width, dtype=torch.half)
    inputs = x if fused else torch.empty_like(x)
    cap = {"maxnreg": registers} if registers < 255 else {}

    def step():
        if not fused:
            _add[(rows * width // 1024,)](x, residual, inputs)
        _rms_norm[(rows,)](inputs, residual, gain, out, width, 8192, fused, divide, **cap)
        return out

    return step


@triton.jit
def _gain_gradient(x, upstream, means, scales, out, width, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((2, BLOCK), tl.float32)
    for start in range(0, ROWS, 2):
        rows = (tl.program_id(1) * ROWS + start + tl.arange(0, 2))[:, None]
        at = rows * width + columns[None, :]
        total += (tl.load(x + at) - tl.load(means + rows)) * tl.load(scales + rows) * tl.load(upstream + at)
    tl.atomic_add(out + columns, tl.sum(total, 0), sem="relaxed")


@kernel(
    pair("atomics", "A program sums 32 rows before its atomic addition, instead of 2.", before={"span": 2}),
    pair("grid_size", "Programs sum 32 rows, not 256: 1024 of them instead of 128.", before={"span": 256}),
)
def layer_norm_gain_gradient(span=32, rows=32768, width=1024):
    x, upstream, out = random(rows, width).half(), random(rows, width).half(), empty(width)
    means, scales = x.float().mean(1), 1 / x.float().std(1)

    def step():
        out.zero_()
        _gain_gradient[width // 1024, rows // span](x, upstream, means, scales, out, width, span, 1024)
        return out

    return step


@triton.jit
def _group_moments(x, out, pixels, GROUPS: tl.constexpr, BLOCK: tl.constexpr):
    """Images are channels-last, with 32 groups of 8 channels."""
    channels = tl.program_id(0) * GROUPS * 8 + tl.arange(0, GROUPS * 8)
    x += tl.program_id(1) * pixels * 256 + channels[None, :]
    ROWS: tl.constexpr = BLOCK // (GROUPS * 8)
    sums, squares = tl.zeros((ROWS, GROUPS * 8), tl.float32), tl.zeros((ROWS, GROUPS * 8), tl.float32)
    for start in range(0, pixels, ROWS):
        values = tl.load(x + (start + tl.arange(0, ROWS))[:, None] * 256).to(tl.float32)
        sums += values
        squares += values * values
    mean = tl.sum(tl.sum(sums, 0).reshape(GROUPS, 8), 1) / (pixels * 8)
    power = tl.sum(tl.sum(squares, 0).reshape(GROUPS, 8), 1) / (pixels * 8)
    out += 2 * (tl.program_id(1) * 32 + tl.program_id(0) * GROUPS + tl.arange(0, GROUPS))
    tl.store(out, mean)
    tl.store(out + 1, power - mean * mean)


@kernel(
    pair("coalescing", "A program reads 64 bytes of each pixel instead of 16.", before={"groups": 1}),
    pair("grid_size", "Programs take 4 groups, not 32: 256 of them instead of 32.", before={"groups": 32}),
)
def group_norm_moments(groups=4, images=32, pixels=6144):
    x, out = random(images, pixels, 256).half(), empty(images, 32, 2)

    def step():
        _group_moments[32 // groups, images](x, out, pixels, groups, 8192, num_warps=8)
        return out

    return step


@triton.jit
def _cross_entropy(logits, targets, out, width, BLOCK: tl.constexpr, ONLINE: tl.constexpr):
    logits += tl.program_id(0) * width
    peak, total = -1e4, 0.0
    if not ONLINE:
        for start in range(0, width, BLOCK):
            at = start + tl.arange(0, BLOCK)
            peak = tl.maximum(peak, tl.max(tl.load(logits + at, at < width, -1e4).to(tl.float32)))
    for start in range(0, width, BLOCK):
        at = start + tl.arange(0, BLOCK)
        values = tl.load(logits + at, at < width, -1e4).to(tl.float32)
        if ONLINE:
            new_peak = tl.maximum(peak, tl.max(values))
            peak, total = new_peak, total * tl.exp(peak - new_peak)
        total += tl.sum(tl.exp(values - peak))
    target = tl.load(logits + tl.load(targets + tl.program_id(0)))
    tl.store(out + tl.program_id(0), peak + tl.log(total) - target)


@kernel(
    pair("less_work", "An online softmax reads each row once instead of twice.", before={"online": False}),
    pair("precision", "Logits are FP16 instead of FP32.", before={"half": False}),
    pair(
        "alignment vectorization", "The vocabulary is padded from 50257 to 50304.", before={"padded": False}
    ),
    pair(
        "instruction_parallelism synchronization",
        "Blocks of 1024 logits become 4096.",
        before={"block": 1024},
    ),
    cube(less_work={"online": False}, precision={"half": False}, alignment={"padded": False}),
)
def cross_entropy(online=True, half=True, padded=True, block=4096, rows=1024):
    logits, out = random(rows, 50257).half(), empty(rows)
    targets = torch.randint(50257, (rows,), device=DEVICE)
    logits = pad(logits, (0, 47), value=-1e4) if padded else logits
    logits = logits if half else logits.float()

    def step():
        _cross_entropy[(rows,)](logits, targets, out, logits.shape[1], block, online)
        return out

    return step


@triton.jit
def _quantize(x, out, scales, record, GROUPS: tl.constexpr, SLOTS: tl.constexpr):
    """INT8 with a scale for each 128 values. `record` keeps the largest magnitude of all steps."""
    groups = tl.program_id(0) * GROUPS + tl.arange(0, GROUPS)
    at = groups[:, None] * 128 + tl.arange(0, 128)[None, :]
    values = tl.load(x + at).to(tl.float32)
    peaks = tl.maximum(tl.max(tl.abs(values), 1), 1e-6)
    tl.store(out + at, libdevice.float2int_rn(values * (127 / peaks)[:, None]).to(tl.int8))
    tl.store(scales + groups, peaks / 127)
    if SLOTS > 0:
        tl.atomic_max(record + groups % SLOTS * 32, peaks.to(tl.int32, bitcast=True), sem="relaxed")


@kernel(
    pair(
        "grid_size",
        "A program takes 8 groups instead of 2, so a quarter as many have to start.",
        before={"groups": 2},
    ),
    pair(
        "atomics",
        "The running maximum is spread over 256 addresses instead of 2.",
        before={"slots": 2},
        after={"slots": 256},
    ),
)
def block_quantize(groups=8, slots=0, count=393216):
    x, out, scales = random(count, 128).half(), empty(count, 128, dtype=torch.int8), empty(count)
    record = torch.zeros(256, 32, dtype=torch.int32, device=DEVICE)

    def step():
        _quantize[(count // groups,)](x, out, scales, record, groups, slots, num_warps=1)
        return out

    return step


@triton.jit
def _gumbel(logits, out, width, seed, BLOCK: tl.constexpr, FAST: tl.constexpr, ALL_WORDS: tl.constexpr):
    first = tl.program_id(0) * width
    best, chosen = tl.full((BLOCK,), -1e4, tl.float32), tl.zeros((BLOCK,), tl.int32)
    for start in range(0, width, BLOCK):
        tokens = start + tl.arange(0, BLOCK)
        if ALL_WORDS:
            a, b, c, d = tl.rand4x(seed, first + start + tl.arange(0, BLOCK // 4))
            uniform = tl.interleave(tl.interleave(a, b), tl.interleave(c, d))
        else:
            uniform = tl.rand(seed, first + tokens)
        if FAST:
            noise = libdevice.fast_logf(1e-7 + tl.abs(libdevice.fast_logf(uniform)))
        else:
            noise = tl.log(1e-7 + tl.abs(tl.log(uniform)))
        scores = tl.load(logits + first + tokens) - noise
        best, chosen = tl.maximum(best, scores), tl.where(scores > best, tokens, chosen)
    tl.store(out + tl.program_id(0), tl.max(tl.where(best == tl.max(best), chosen, 0)))


@kernel(
    pair("cheaper_math", "Both logarithms use the fast instruction.", after={"fast": True}, tolerance=0.2),
    pair("less_work", "All 4 words of a Philox call are used.", after={"all_words": True}, tolerance=None),
    pair("occupancy grid_size", "A row has 16 warps instead of 2.", before={"warps": 2}),
    pair("", "Logits are FP16 instead of FP32, beside far more arithmetic.", before={"half": False}),
)
def gumbel_sampling(fast=False, all_words=False, warps=16, half=True, rows=256, width=65536):
    logits, out = random(rows, width).half(), empty(rows, dtype=torch.int32)
    logits = logits if half else logits.float()

    def step():
        _gumbel[(rows,)](logits, out, width, 1234, warps * 128, fast, all_words, num_warps=warps)
        return out

    return step


@triton.jit
def _adam(weights, gradients, moments, new_moments, out, starts, count, EXACT: tl.constexpr):
    """A program updates the blocks between two starts."""
    for block in range(tl.load(starts + tl.program_id(0)), tl.load(starts + tl.program_id(0) + 1)):
        at = block * 1024 + tl.arange(0, 1024)
        weight, gradient = tl.load(weights + at), tl.load(gradients + at).to(tl.float32)
        mean = 0.9 * tl.load(moments + at).to(tl.float32) + 0.1 * gradient
        power = 0.99 * tl.load(moments + count + at).to(tl.float32) + 0.01 * gradient * gradient
        update = tl.div_rn(mean, tl.sqrt_rn(power) + 1e-8) if EXACT else mean / (tl.sqrt(power) + 1e-8)
        tl.store(new_moments + at, mean)
        tl.store(new_moments + count + at, power)
        tl.store(out + at, weight * 0.9999 - 1e-3 * update)


@kernel(
    pair("load_balance", "Programs take equal chunks instead of a tensor each.", before={"by_tensor": True}),
    pair("precision", "Moments are BF16 instead of FP32.", after={"narrow": True}),
    pair("", "The rounded square root and division become approximate.", before={"exact": True}),
)
def adamw(by_tensor=False, narrow=False, exact=False, layers=32):
    sizes = torch.tensor([0] + ([192] + [12] * 15) * layers, device=DEVICE)
    count = int(sizes.sum()) * 1024
    starts = (sizes.cumsum(0) if by_tensor else torch.arange(count // 1024 + 1, device=DEVICE)).int()
    weights, gradients, out = random(count), random(count).half(), empty(count)
    moments = random(2, count).abs().to(torch.bfloat16 if narrow else torch.float32)
    new_moments = torch.empty_like(moments)

    def step():
        _adam[(len(starts) - 1,)](
            weights, gradients, moments, new_moments, out, starts, count, exact, num_warps=8
        )
        return out

    return step
