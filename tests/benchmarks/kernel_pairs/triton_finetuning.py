"""Fine-tuning a language model, in Triton: adapters, optimizers, gradients, preference and policy losses."""

from itertools import pairwise

import torch
import triton
import triton.language as tl
from cuda_steps import counting, integers, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, empty, random


@triton.jit
def _merge_adapter(weight, up, down, out, width, rank, TILE: tl.constexpr, FMA: tl.constexpr):
    """Without a weight, it writes only the adapter's product."""
    rows = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    columns, total = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :], tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, rank, 16):
        k = start + tl.arange(0, 16)
        left, right = tl.load(up + rows * rank + k[None, :]), tl.load(down + k[:, None] * width + columns)
        if FMA:
            total = tl.dot(left.to(tl.float32), right.to(tl.float32), total, input_precision="ieee")
        else:
            total = tl.dot(left, right, total)
    merged = (total * (2 / rank)).to(tl.float16)
    if weight is not None:
        merged += tl.load(weight + rows * width + columns)
    tl.store(out + rows * width + columns, merged)


@kernel(
    pair("tensor_cores", "The factors are multiplied as they are, not as IEEE FP32.", before={"fma": True}),
    pair("fusion", "The product adds the base weight itself.", before={"fused": False}),
    pair("register_tiling shared_memory_tiling", "Tiles are 64 x 64, not 32 x 32.", before={"tile": 32}),
)
def merge_adapter(fma=False, fused=True, tile=64, height=11008, width=4096, rank=64):
    weight, up, down = random(height, width).half(), random(height, rank).half(), random(rank, width).half()
    out, launch = empty(height, width, dtype=torch.half), _merge_adapter[width // tile, height // tile]

    def step():
        launch(weight if fused else None, up, down, out, width, rank, tile, fma)
        return out if fused else out.add_(weight)

    return step


@triton.jit
def _down_gradient(x, order, upstream, jobs, out, width, INDEXED: tl.constexpr):
    """A job is an adapter and a range of its tokens, which `order` finds in the batch."""
    job, ranks = jobs + tl.program_id(1) * 3, tl.arange(0, 16)[None, :]
    columns, total = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None], tl.zeros((128, 16), tl.float32)
    for start in range(tl.load(job + 1), tl.load(job + 2), 64):
        places = start + tl.arange(0, 64)
        tokens = tl.load(order + places) if INDEXED else places
        inputs = tl.load(x + tokens[None, :] * width + columns)
        total = tl.dot(inputs, tl.load(upstream + places[:, None] * 16 + ranks), total)
    tl.atomic_add(out + (tl.load(job) * width + columns) * 16 + ranks, total, sem="relaxed")


@kernel(
    pair("load_balance", "A busy adapter's tokens are split into jobs of 512.", before={"split": False}),
    pair("layout fusion", "Tokens are read by index, not copied in order first.", before={"indexed": False}),
)
def multi_adapter_gradient(split=True, indexed=True, adapters=33, busiest=16384, width=2048):
    bounds = [0, *range(busiest, busiest + 512 * adapters, 512)]
    jobs = [
        (adapter, start, start + 512 if split else end)
        for adapter, (first, end) in enumerate(pairwise(bounds))
        for start in (range(first, end, 512) if split else [first])
    ]
    table, tokens = torch.tensor(jobs, dtype=torch.int32, device=DEVICE), bounds[-1]
    x, upstream, order = random(tokens, width).half(), random(tokens, 16).half(), random(tokens).argsort()
    order, out = order.int(), torch.zeros(adapters, width, 16, device=DEVICE)

    def step():
        rows = x if indexed else x.index_select(0, order)
        _down_gradient[width // 128, len(jobs)](rows, order, upstream, table, out, width, indexed)
        return out

    return step


@triton.jit
def _lion(weights, gradients, momenta, clip, rate, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    weight, momentum = tl.load(weights + at), tl.load(momenta + at).to(tl.float32)
    gradient = tl.load(gradients + at).to(tl.float32) * clip
    direction = tl.where(0.9 * momentum + 0.1 * gradient > 0, 1.0, -1.0)
    tl.store(weights + at, weight - rate * (direction + 0.1 * weight))
    tl.store(momenta + at, 0.99 * momentum + 0.01 * gradient)


@kernel(
    pair("precision", "Momentum is kept in BF16 instead of FP32.", before={"narrow": False}),
    pair("fusion", "The update clips the gradients, not a pass before it.", before={"fused": False}),
    pair("", "A program updates 1024 weights instead of 2048.", before={"block": 2048}),
)
def lion_update(narrow=True, fused=True, block=1024, count=2**25):
    weights, gradients = random(count), random(count).bfloat16()
    momenta = random(count).bfloat16().to(torch.bfloat16 if narrow else torch.float32)
    clipped = gradients if fused else torch.empty_like(gradients)

    def step():
        if not fused:
            torch.mul(gradients, 0.5, out=clipped)
        _lion[(count // block,)](weights, clipped, momenta, 0.5 if fused else 1.0, 1e-3, block)
        return weights

    return step


@triton.jit
def _sum_squares(gradients, starts, out, tensors, size, HINT: tl.constexpr, LOADS: tl.constexpr):
    """A table lists where the trainable tensors start. All programs stride through each."""
    total = tl.zeros((1024,), tl.float32)
    for tensor in range(tensors):
        first = tl.load(starts + tensor)
        if HINT:
            first = tl.multiple_of(first, 16)
        for tile in range(tl.program_id(0), size // (1024 * LOADS), tl.num_programs(0)):
            for i in tl.static_range(LOADS):
                at = first + (tile * LOADS + i) * 1024 + tl.arange(0, 1024)
                values = tl.load(gradients + at).to(tl.float32)
                total += values * values
    tl.atomic_add(out, tl.sum(total), sem="relaxed")


@kernel(
    pair("vectorization alignment", "tl.multiple_of on a start widens the loads.", before={"hint": False}),
    pair("instruction_parallelism", "Unrolling puts four loads in flight, not one.", before={"loads": 1}),
    pair("grid_size", "396 programs share the work instead of 160.", before={"programs": 160}),
    cube(vectorization={"hint": False}, instruction_parallelism={"loads": 1}, grid_size={"programs": 160}),
)
def global_gradient_norm(hint=True, loads=4, programs=396, tensors=3, size=4096 * 4096):
    gradients, out = random(tensors * size).bfloat16(), torch.zeros(1, device=DEVICE)
    arguments = gradients, counting(tensors) * size, out, tensors, size, hint, loads
    return step_of(out, lambda: _sum_squares[(programs,)](*arguments))


@triton.jit
def _preference(logits, targets, pulls, out, vocabulary, THREADS: tl.constexpr, SKIP: tl.constexpr):
    """The DPO loss's gradient for one token. Its pull is its pair's signed weight, or 0 in a prompt."""
    row, pull = tl.program_id(0) * vocabulary, tl.load(pulls + tl.program_id(0))
    words = tl.arange(0, THREADS)[:, None] * 8 + tl.arange(0, 8)[None, :]
    if SKIP and pull == 0:
        for start in range(0, vocabulary, THREADS * 8):
            tl.store(out + row + start + words, 0.0)
        return
    peak, mass = tl.full((THREADS,), -1e4, tl.float32), tl.zeros((THREADS,), tl.float32)
    for start in range(0, vocabulary, THREADS * 8):
        values = tl.load(logits + row + start + words).to(tl.float32) * 1.442695
        new_peak = tl.maximum(peak, tl.max(values, 1))
        mass = mass * tl.exp2(peak - new_peak) + tl.sum(tl.exp2(values - new_peak[:, None]), 1)
        peak = new_peak
    highest, target = tl.max(peak), tl.load(targets + tl.program_id(0))
    shift = highest + tl.log2(tl.sum(mass * tl.exp2(peak - highest)))
    for start in range(0, vocabulary, THREADS * 8):
        chance = tl.exp2(tl.load(logits + row + start + words).to(tl.float32) * 1.442695 - shift)
        tl.store(out + row + start + words, pull * tl.where(start + words == target, chance - 1, chance))


@kernel(
    pair(
        "cache_locality",
        "With 32 warps to a row, not 4, so few rows are open that the second pass finds them in L2.",
        before={"warps": 4},
        tolerance=5e-3,
    ),
    pair("less_work", "Prompt tokens get zeros without a softmax.", before={"skip": False}),
)
def preference_gradient(warps=32, skip=True, answers=10, length=256, prompt=80, vocabulary=32768):
    logits, targets = random(answers * length, vocabulary).bfloat16(), integers(vocabulary, answers * length)
    pulls = random(answers, 1) * (counting(length) >= prompt)
    out, launch = torch.full_like(logits, torch.nan), _preference[(answers * length,)]
    arguments = logits, targets, pulls, out, vocabulary, 32 * warps, skip
    return step_of(out, lambda: launch(*arguments, num_warps=warps))


@triton.jit
def _advantages(rewards, values, out, length, rollout_stride, time_stride, STAGES: tl.constexpr):
    rollouts = (tl.program_id(0) * 128 + tl.arange(0, 128)) * rollout_stride
    advantage, next_value = tl.zeros((128,), tl.float32), tl.zeros((128,), tl.float32)
    for back in tl.range(length, num_stages=STAGES):
        at = rollouts + (length - 1 - back) * time_stride
        value = tl.load(values + at)
        advantage = tl.load(rewards + at) + 0.99 * (next_value + 0.95 * advantage) - value
        next_value = value
        tl.store(out + at, advantage)


@kernel(
    pair("coalescing", "Rollouts are stored with time as the outer axis.", before={"time_major": False}),
    pair(
        "async_pipelining instruction_parallelism",
        "The loop has 6 stages, so earlier tokens load while it computes.",
        before={"stages": 1},
    ),
)
def generalized_advantages(time_major=True, stages=6, rollouts=32768, length=320):
    tensors = random(rollouts, length), random(rollouts, length), empty(rollouts, length)
    rewards, values, out = (each.T.contiguous().T if time_major else each for each in tensors)
    launch = _advantages[(rollouts // 128,)]
    return step_of(out, lambda: launch(rewards, values, out, length, *out.stride(), stages))


@triton.jit
def _policy_loss(
    new, old, reference, advantages, lengths, out, limit, stride, BLOCK: tl.constexpr, STOP: tl.constexpr
):
    """A completion's mean GRPO loss, or a share of it if the grid's second axis splits completions."""
    completion, total = tl.program_id(0), tl.zeros((BLOCK,), tl.float32)
    advantage, length = tl.load(advantages + completion), tl.load(lengths + completion)
    for block in range(tl.program_id(1), tl.cdiv(length if STOP else limit, BLOCK), tl.num_programs(1)):
        tokens = block * BLOCK + tl.arange(0, BLOCK)
        at = (completion * limit + tokens) * stride
        current = tl.load(new + at)
        ratio, drift = tl.exp(current - tl.load(old + at)), tl.load(reference + at) - current
        objective = tl.minimum(ratio * advantage, tl.clamp(ratio, 0.8, 1.2) * advantage)
        total += tl.where(tokens < length, 0.04 * (tl.exp(drift) - drift - 1) - objective, 0.0)
    tl.store(out + completion * tl.num_programs(1) + tl.program_id(1), tl.sum(total) / length)


@kernel(
    pair("occupancy", "Two warps to a program, not one, fill an SM's 64 places.", before={"warps": 1}),
    pair("less_work", "The loop ends with the completion, not with its padding.", before={"stop": False}),
    pair("coalescing", "Each field has an array instead of a place in a record.", before={"records": True}),
    cube(occupancy={"warps": 1}, less_work={"stop": False}, coalescing={"records": True}),
)
def grpo_loss(warps=2, stop=True, records=False, completions=16384, limit=1024):
    advantages, lengths = random(completions), limit // 4 + integers(limit * 3 // 4, completions)
    experience = empty(completions, limit, 6).permute(2, 0, 1) if records else empty(6, completions, limit)
    for field in experience[:3]:
        field.copy_(uniform(completions, limit).neg_())
    out = empty(completions)
    arguments = *experience[:3], advantages, lengths, out, limit, experience.stride(2), 32 * warps, stop
    return step_of(out, lambda: _policy_loss[completions, 1](*arguments, num_warps=warps))


@triton.jit
def _accumulate(totals, gradients, seed, ALL_WORDS: tl.constexpr):
    """Adds in FP32 and rounds to BF16 at random, so that small gradients are not lost."""
    at = tl.program_id(0) * 2048 + tl.arange(0, 2048)
    if ALL_WORDS:
        a, b, c, d = tl.randint4x(seed, tl.program_id(0) * 512 + tl.arange(0, 512))
        noise = tl.interleave(tl.interleave(a, b), tl.interleave(c, d))
    else:
        noise = tl.randint(seed, at)
    exact = tl.load(totals + at).to(tl.float32) + tl.load(gradients + at).to(tl.float32)
    bits = exact.to(tl.uint32, bitcast=True) + (noise.to(tl.uint32, bitcast=True) >> 16)
    tl.store(totals + at, (bits >> 16).to(tl.uint16).to(tl.bfloat16, bitcast=True))


@kernel(
    pair(
        "less_work cheaper_math",
        "All four words of a Philox draw are used, not only the first.",
        before={"all_words": False},
        tolerance=2e-2,
    ),
    pair("alignment", "The bucket pads its tensors to start on 16 bytes.", before={"offset": 1}),
)
def stochastic_accumulate(all_words=True, offset=8, count=2**25):
    totals, gradients = (empty(offset + count, dtype=torch.bfloat16)[offset:] for _ in range(2))
    totals.copy_(random(count))
    gradients.copy_(random(count))
    return step_of(totals, lambda: _accumulate[(count // 2048,)](totals, gradients, 1234, all_words))
