"""Pieces of a training step in eager PyTorch."""

import torch
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


@kernel(
    pair(
        "fusion",
        "One add decays the momentum too, instead of a multiplication before it.",
        before={"fused": False},
        tolerance=2e-2,
    ),
    pair("precision", "Momentum and gradients are BF16.", before={"dtype": "float32"}, tolerance=2e-2),
    pair("less_work", "Frozen layers are left out of the update.", before={"with_frozen": True}),
    pair("", "Momentum and gradients are FP16 instead of BF16.", after={"dtype": "float16"}, tolerance=2e-2),
    cube(
        fusion={"fused": False},
        precision={"dtype": "float32"},
        less_work={"with_frozen": True},
        tolerance=2e-2,
    ),
)
def momentum_update(fused=True, dtype="bfloat16", with_frozen=False):
    trained, frozen = 24 << 20, 14 << 20
    momentum, gradients = (
        functional.pad(random(trained, dtype=getattr(torch, dtype)), (0, frozen * with_frozen))
        for _ in range(2)
    )

    def step():
        if fused:
            return torch.add(gradients, momentum, alpha=0.9, out=momentum)[:trained]
        return momentum.mul_(0.9).add_(gradients)[:trained]

    return step


@kernel(
    pair("alignment", "The 4092 input features are padded to 4096.", before={"padding": 0}, tolerance=1e-2),
    pair(
        "fusion",
        "The product adds to the accumulated gradient in its epilogue.",
        before={"fused": False},
        tolerance=1e-2,
    ),
    pair(
        "less_work",
        "The micro-batch is packed, so that no padding tokens are multiplied.",
        before={"padding_tokens": 1024},
        tolerance=1e-2,
    ),
    cube(
        alignment={"padding": 0}, fusion={"fused": False}, less_work={"padding_tokens": 1024}, tolerance=1e-2
    ),
)
def accumulate_linear_gradient(padding=4, fused=True, padding_tokens=0):
    tokens, features, width = 1280, 4092, 4096
    inputs = functional.pad(random(tokens, features, dtype=torch.bfloat16), (0, padding, 0, padding_tokens))
    gradients = functional.pad(random(tokens, width, dtype=torch.bfloat16), (0, 0, 0, padding_tokens))
    total = inputs.new_zeros(width, features + padding)
    if fused:
        return lambda: total.addmm_(gradients.T, inputs)[:, :features]
    return lambda: total.add_(gradients.T @ inputs)[:, :features]


@kernel(
    pair(
        "grid_size",
        "The tokens' losses are kept and then averaged, where the operator's own mean runs in one block.",
        before={"reduction": "mean"},
    ),
    pair("precision", "The logits stay in BF16.", after={"dtype": "bfloat16"}, tolerance=2e-2),
)
def byte_model_loss(reduction="none", dtype="float32"):
    logits = random(16 * 8192, 256, dtype=getattr(torch, dtype))
    targets = torch.randint(256, (len(logits),), device=DEVICE)

    def step():
        loss = functional.cross_entropy(logits, targets, reduction=reduction)
        return loss.mean() if reduction == "none" else loss

    return step


@kernel(
    pair(
        "grid_size",
        "var_mean splits each channel among blocks, where batch_norm_stats has one block for each.",
        before={"form": "batch_norm_stats"},
    ),
    pair("fusion", "var_mean replaces a variance and a mean.", before={"form": "apart"}),
    pair(
        "layout",
        "The activations arrive in planes, instead of being copied out of channels_last.",
        before={"channels_last": True},
    ),
)
def sync_batch_norm_moments(form="var_mean", channels_last=False):
    activations, across = random(64, 96, 56, 56).add_(1), (0, 2, 3)
    if channels_last:
        activations = activations.contiguous(memory_format=torch.channels_last)

    def step():
        planes = activations.contiguous()
        if form == "batch_norm_stats":
            means, _ = torch.batch_norm_stats(planes, 1e-5)
        elif form == "apart":
            _, means = planes.var(across, correction=0), planes.mean(across)
        else:
            _, means = torch.var_mean(planes, across, correction=0)
        return means

    return step


@kernel(
    pair(
        "atomics",
        "The batch is summed before the scatter, so that a third as many updates meet in each bucket.",
        before={"summed_first": False},
    ),
    pair("atomics", "The queries take turns among four copies of the table.", after={"copies": 4}),
)
def position_bias_gradient(summed_first=True, copies=1):
    batch, heads, length, buckets = 3, 8, 384, 32
    score_gradients = random(batch, heads, length, length)
    positions = torch.arange(length, device=DEVICE)
    distances = positions - positions[:, None]
    bucket = (2 * torch.log2(distances.abs() + 1)).long().clamp(max=15) + 16 * (distances > 0)
    head = torch.arange(heads, device=DEVICE).view(-1, 1, 1)
    slots = ((positions[:, None] % copies * heads + head) * buckets + bucket).flatten()
    slots = slots if summed_first else slots.repeat(batch)
    tables = score_gradients.new_zeros(copies, heads * buckets)

    def step():
        updates = score_gradients.sum(0) if summed_first else score_gradients
        tables.view(-1).scatter_add_(0, slots, updates.view(-1))
        return tables.sum(0) if copies > 1 else tables[0]

    return step


@kernel(
    pair(
        "tensor_cores",
        "cuDNN's attention uses Hopper's warpgroup products, where FlashAttention 2 uses mma.sync.",
        after={"backend": "CUDNN_ATTENTION"},
        tolerance=2e-2,
    ),
    pair(
        "layout",
        "Attention reads the shared heads in place, instead of copies for each query head.",
        before={"repeated": True},
        tolerance=1e-2,
    ),
    pair("problem_size", "The micro-batch is halved.", before={"batch": 8}, tolerance=None),
)
def grouped_query_forward(backend="FLASH_ATTENTION", repeated=False, batch=4):
    queries = random(batch, 32, 1024, 128, dtype=torch.bfloat16)
    shared = [random(batch, 8, 1024, 128, dtype=torch.bfloat16) for _ in range(2)]

    def step():
        keys, values = (each.repeat_interleave(4, dim=1) for each in shared) if repeated else shared
        with sdpa_kernel(getattr(SDPBackend, backend)):
            return functional.scaled_dot_product_attention(
                queries, keys, values, is_causal=True, enable_gqa=not repeated
            )

    return step


@kernel(
    pair(
        "layout",
        "Maps and filters are channels_last, so that cuDNN transposes nothing.",
        before={"channels_last": False},
        tolerance=1e-2,
    ),
    pair(
        "less_work",
        "The convolution has a stride, instead of every other row and column being dropped after it.",
        before={"strided": False},
        tolerance=1e-2,
    ),
    pair("alignment", "The 126 channels are padded to 128.", before={"padding": 0}, tolerance=1e-2),
    pair(
        "tensor_cores",
        "TF32 is allowed for the FP32 convolution.",
        before={"dtype": "float32", "tf32": False},
        after={"dtype": "float32"},
        tolerance=1e-2,
    ),
)
def downsampling_convolution(channels_last=True, strided=True, padding=2, dtype="float16", tf32=True):
    order = torch.channels_last if channels_last else torch.contiguous_format
    maps, filters = (
        functional.pad(each, (0, 0, 0, 0, 0, padding)).to(getattr(torch, dtype), memory_format=order)
        for each in (random(64, 126, 56, 56), random(256, 126, 3, 3))
    )

    def step():
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=tf32):
            out = functional.conv2d(maps, filters, stride=2 if strided else 1, padding=1)
        return out if strided else out[..., ::2, ::2]

    return step


@kernel(
    pair(
        "coalescing",
        "Token mixing leaves its output token by token like the stream, instead of transposed.",
        before={"transposed": True},
    ),
    pair(
        "vectorization",
        "The class token is kept apart, so that the patches are a dense tensor instead of a slice.",
        before={"class_tokens": 1},
    ),
    pair("", "The sum goes to a buffer that is kept between steps.", after={"kept": True}),
)
def mixer_residual(transposed=False, class_tokens=0, kept=False):
    stream, mixed = (random(160, 256, 768, dtype=torch.bfloat16) for _ in range(2))
    patches = functional.pad(stream, (0, 0, class_tokens, 0))[:, class_tokens:]
    mixed = mixed.mT.contiguous().mT if transposed else mixed
    out = empty(*stream.shape, dtype=torch.bfloat16) if kept else None
    return lambda: torch.add(patches, mixed, out=out)
