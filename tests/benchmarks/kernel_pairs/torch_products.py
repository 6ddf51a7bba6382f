"""Matrix products, convolutions and attention, as PyTorch hands them to its libraries."""

from contextlib import contextmanager

import torch
from labels import cube, kernel, pair
from launching import DEVICE, random
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


@contextmanager
def tf32_products(allowed=True):
    previous = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = allowed
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = previous


@kernel(
    pair("fusion", "The ReLU moves into the product's epilogue.", before={"fused": False}, tolerance=1e-2),
    pair(
        "less_work",
        "The padding tokens, a third of the batch, are left out.",
        before={"padded": True},
        tolerance=1e-2,
    ),
    pair(
        "", "The weights are stored by input instead of by output.", after={"by_input": True}, tolerance=1e-2
    ),
    cube(precision={"dtype": "float32"}, less_work={"padded": True}, fusion={"fused": False}, tolerance=2e-2),
)
def feed_forward(dtype="bfloat16", padded=False, fused=True, by_input=False):
    dtype, real_tokens = getattr(torch, dtype), 8192
    tokens = random(12288, 768, dtype=dtype)
    weights, bias = random(3072, 768, dtype=dtype).T, random(3072, dtype=dtype)
    tokens = tokens if padded else tokens[:real_tokens]
    weights = weights.contiguous() if by_input else weights

    def step():
        with tf32_products():
            if fused:
                return torch._addmm_activation(bias, tokens, weights)[:real_tokens]
            return torch.addmm(bias, tokens, weights).relu_()[:real_tokens]

    return step


@kernel(
    pair("tensor_cores", "TF32 is allowed for the FP32 product.", before={"tf32": False}, tolerance=1e-2),
    pair(
        "precision", "Descriptors and basis are stored in FP16.", after={"dtype": "float16"}, tolerance=1e-2
    ),
    pair(
        "alignment",
        "The descriptors get a tensor of their own, instead of following an id in rows of 129 floats.",
        before={"id_columns": 1},
        tolerance=1e-2,
    ),
    pair("problem_size", "A third fewer descriptors are rotated.", before={"count": 196608}, tolerance=None),
)
def rotate_descriptors(tf32=True, dtype="float32", id_columns=0, count=131072):
    dtype = getattr(torch, dtype)
    descriptors = functional.pad(random(count, 128, dtype=dtype), (id_columns, 0))[:, id_columns:]
    basis = random(128, 128, dtype=dtype)

    def step():
        with tf32_products(tf32):
            return functional.linear(descriptors, basis)

    return step


@kernel(
    pair(
        "alignment", "The vocabulary is padded from 30522 to 30528.", before={"words": 30522}, tolerance=1e-2
    ),
    pair("fusion", "addmm replaces a product and an addition.", before={"fused": False}, tolerance=1e-2),
)
def masked_word_logits(words=30528, fused=True):
    hidden = random(1024, 1024, dtype=torch.float16)
    embeddings = random(30528, 1024, dtype=torch.float16)[:words]
    bias = random(30528, dtype=torch.float16)[:words]

    def step():
        logits = torch.addmm(bias, hidden, embeddings.T) if fused else (hidden @ embeddings.T).add_(bias)
        return logits[:, :30522]

    return step


@kernel(
    pair(
        "less_work",
        "The tokens pass through the two thin factors in turn, instead of through their product.",
        before={"merged": True},
        tolerance=2e-2,
    ),
)
def low_rank_adapter(merged=False):
    tokens = random(8192, 2048, dtype=torch.bfloat16)
    down, up = random(2048, 256, dtype=torch.bfloat16), random(256, 2048, dtype=torch.bfloat16)
    return lambda: tokens @ (down @ up) if merged else (tokens @ down) @ up


@kernel(
    pair(
        "register_tiling shared_memory_tiling",
        "Eight queries share one matrix product, instead of a batch of matrix-vector products.",
        before={"one_by_one": True},
    ),
    pair("precision", "The catalogue is stored in FP16.", after={"dtype": "float16"}, tolerance=1e-2),
)
def score_catalogue(one_by_one=False, dtype="float32"):
    dtype = getattr(torch, dtype)
    items, queries = random(65536, 256, dtype=dtype), random(8, 256, dtype=dtype)

    def step():
        if one_by_one:
            return torch.bmm(queries[:, None], items.T.expand(8, -1, -1))[:, 0]
        return queries @ items.T

    return step


@kernel(
    pair(
        "layout",
        "Images and filters are kept channels_last.",
        before={"channels_last": False},
        tolerance=1e-2,
    ),
    pair("precision", "The convolution runs in FP16, not TF32.", before={"dtype": "float32"}, tolerance=1e-2),
)
def residual_convolution(channels_last=True, dtype="float16"):
    dtype = getattr(torch, dtype)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    images = random(32, 128, 56, 56, dtype=dtype).contiguous(memory_format=layout)
    filters = random(128, 128, 3, 3, dtype=dtype).contiguous(memory_format=layout)
    return lambda: functional.conv2d(images, filters, padding=1)


@kernel(
    pair(
        "less_work",
        "is_causal replaces an explicit mask, so that tiles above the diagonal are skipped.",
        before={"backend": "EFFICIENT_ATTENTION", "masked": True},
        after={"backend": "EFFICIENT_ATTENTION"},
        tolerance=2e-2,
    ),
    pair(
        "tensor_cores async_pipelining",
        "cuDNN's attention, with wgmma and TMA, replaces FlashAttention-2.",
        after={"backend": "CUDNN_ATTENTION"},
        tolerance=2e-2,
    ),
    pair("", "The heads are contiguous, instead of views of one packed projection.", before={"packed": True}),
)
def causal_prefill(backend="FLASH_ATTENTION", masked=False, packed=False):
    projected = random(2, 2048, 3, 12, 128, dtype=torch.bfloat16).permute(2, 0, 3, 1, 4)
    queries, keys, values = projected if packed else projected.contiguous()
    future = torch.full((2048, 2048), -torch.inf, dtype=torch.bfloat16, device=DEVICE).triu(1)
    masking = {"attn_mask": future} if masked else {"is_causal": True}

    def step():
        with sdpa_kernel(getattr(SDPBackend, backend)):
            return functional.scaled_dot_product_attention(queries, keys, values, **masking)

    return step


@kernel(
    pair("fusion", "SDPA replaces two products and a softmax.", before={"fused": False}, tolerance=1e-2),
    pair(
        "less_work",
        "Heads of 96 are no longer padded with zeros to 128.",
        before={"padding": 32},
        tolerance=1e-2,
    ),
)
def patch_attention(fused=True, padding=0):
    head = 96
    queries, keys, values = (
        functional.pad(random(32, 16, 256, head, dtype=torch.float16), (0, padding)) for _ in range(3)
    )
    queries *= head**-0.5

    def step():
        if not fused:
            return (queries @ keys.mT).softmax(-1) @ values
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            return functional.scaled_dot_product_attention(queries, keys, values, scale=1.0)[..., :head]

    return step
