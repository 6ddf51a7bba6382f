"""Layers of language, vision and speech models in eager PyTorch."""

import torch
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_products import tf32_products
from torch_streaming import in_flat_buffer


@kernel(
    pair(
        "alignment",
        "The weights start on a 16-byte boundary of the flat parameter buffer.",
        before={"offset": 2},
        tolerance=1e-2,
    ),
    pair(
        "layout",
        "Attention leaves its output token by token, so that merging the heads copies nothing.",
        before={"by_head": True},
        tolerance=1e-2,
    ),
    pair(
        "less_work",
        "Pruned output channels are cut from the weights, instead of computed and dropped.",
        before={"channels": 1536},
        tolerance=1e-2,
    ),
    cube(alignment={"offset": 2}, layout={"by_head": True}, less_work={"channels": 1536}, tolerance=1e-2),
)
def project_heads(offset=0, by_head=False, channels=1024):
    attended = random(16, 1024, 16, 64, dtype=torch.bfloat16)
    weights = in_flat_buffer(random(1536, 1024, dtype=torch.bfloat16)[:channels], offset)
    if by_head:
        attended = attended.transpose(1, 2).contiguous().transpose(1, 2)
    return lambda: functional.linear(attended.reshape(-1, 1024), weights)[:, :1024]


@kernel(
    pair(
        "grid_size",
        "In channels_last the operator starts a thread for each value, instead of one for each pixel.",
        before={"channels_last": False},
        tolerance=1e-2,
    ),
    pair(
        "less_work",
        "The pointwise projection comes before the upsampling, instead of after it.",
        before={"projection": "after"},
        after={"projection": "before"},
        tolerance=1e-2,
    ),
)
def upsample_pyramid(channels_last=True, projection="none"):
    features, weights = random(2, 192, 80, 80, dtype=torch.float16), random(128, 192, dtype=torch.float16)
    if channels_last:
        features = features.contiguous(memory_format=torch.channels_last)

    def upsampled(maps):
        return functional.interpolate(maps, scale_factor=2, mode="bilinear")

    def projected(maps):
        return functional.linear(maps.permute(0, 2, 3, 1), weights).permute(0, 3, 1, 2)

    return {
        "none": lambda: upsampled(features),
        "before": lambda: upsampled(projected(features)),
        "after": lambda: projected(upsampled(features)),
    }[projection]


@kernel(
    pair("tensor_cores", "TF32 is allowed for the filterbank.", before={"tf32": False}, tolerance=1e-2),
    pair("alignment", "The 201 frequencies are padded to 208.", before={"padding": 0}, tolerance=1e-2),
    pair("precision", "Spectra and filters are BF16.", after={"dtype": "bfloat16"}, tolerance=1e-2),
)
def mel_filterbank(tf32=True, padding=7, dtype="float32"):
    power, filters = (
        functional.pad(random(rows, 201).square_(), (0, padding)).to(getattr(torch, dtype))
        for rows in (48 * 3000, 128)
    )

    def step():
        with tf32_products(tf32):
            return functional.linear(power, filters)

    return step


@kernel(
    pair(
        "atomics",
        "The padding tokens' gradients go to 1024 spare rows, instead of all to one.",
        before={"spare_rows": 1},
    ),
    pair("", "The token ids are 32 bits wide instead of 64.", after={"id_type": "int32"}),
)
def phoneme_embedding_gradient(spare_rows=1024, id_type="int64"):
    tokens, vocabulary, width = 256 * 512, 8192, 128
    ids, gradients = torch.randint(vocabulary, (tokens,), device=DEVICE), random(tokens, width)
    positions = torch.arange(tokens, device=DEVICE)
    is_padding = positions % 512 >= 224
    ids = torch.where(is_padding, vocabulary + positions % spare_rows, ids).to(getattr(torch, id_type))
    table = empty(vocabulary + 1024, width)
    return lambda: table.zero_().index_add_(0, ids, gradients)[:vocabulary]


@kernel(
    pair(
        "cache_locality",
        "The beams of an utterance lie together, so that its states are read again while L2 holds them.",
        before={"by_beam": True},
    ),
    pair(
        "vectorization",
        "index_select moves rows 16 bytes at a time, where copying an expanded view moves single values.",
        before={"gathered": False},
    ),
)
def expand_beams(by_beam=False, gathered=True):
    utterances, beams, frames, width = 64, 3, 512, 1024
    states = random(utterances, 1, frames, width, dtype=torch.float16)
    rows = torch.arange(utterances * frames, device=DEVICE).view(utterances, 1, frames).expand(-1, beams, -1)
    rows = rows.transpose(0, 1) if by_beam else rows
    sources = rows.flatten()

    def step():
        if not gathered:
            return states.expand(-1, beams, -1, -1).contiguous()
        expanded = states.view(-1, width).index_select(0, sources).view(*rows.shape, width)
        return expanded.transpose(0, 1) if by_beam else expanded

    return step


@kernel(
    pair(
        "grid_size",
        "FlashAttention splits the cache among blocks, where the other backend has one block for each head.",
        before={"backend": "EFFICIENT_ATTENTION"},
        tolerance=2e-2,
    ),
    pair(
        "layout",
        "The cache is allocated in full, instead of concatenated with each new token.",
        before={"growing": True},
        tolerance=1e-2,
    ),
)
def attend_to_cache(backend="FLASH_ATTENTION", growing=False):
    query = random(4, 16, 1, 128, dtype=torch.float16)
    cache = [random(4, 16, 3072, 128, dtype=torch.float16) for _ in range(2)]
    if growing:
        cache = [[part.contiguous() for part in each.split(3071, dim=2)] for each in cache]

    def step():
        keys, values = (torch.cat(parts, dim=2) for parts in cache) if growing else cache
        with sdpa_kernel(getattr(SDPBackend, backend)):
            return functional.scaled_dot_product_attention(query, keys, values)

    return step


@kernel(
    pair(
        "register_tiling shared_memory_tiling",
        "All requests share one product and its tiles of weights, instead of a batch of thin products.",
        before={"by_request": True},
        tolerance=1e-2,
    ),
    pair("precision", "Tokens and weights are FP8 instead of BF16.", after={"fp8": True}, tolerance=8e-2),
)
def verify_drafts(by_request=False, fp8=False):
    requests, width, dtype = 16, 4096, torch.float8_e4m3fn if fp8 else torch.bfloat16
    tokens, weights = random(requests * 64, width, dtype=dtype), random(width, width, dtype=dtype).T
    scale = torch.ones((), device=DEVICE)

    def step():
        if fp8:
            return torch._scaled_mm(tokens, weights, scale, scale, out_dtype=torch.bfloat16)
        if by_request:
            return torch.bmm(tokens.view(requests, -1, width), weights.expand(requests, -1, -1))
        return tokens @ weights

    return step


@kernel(
    pair("cheaper_math", "SiLU replaces Mish.", before={"activation": "mish"}, tolerance=0.2),
    pair(
        "vectorization",
        "The branch has a tensor of its own, instead of half the channels of a wider one.",
        before={"chunked": True},
    ),
    pair(
        "coalescing",
        "The input is channels_last like the output, instead of in planes.",
        before={"planar_input": True},
    ),
    pair("", "Both tensors lie in planes.", after={"planar_input": True, "planar_output": True}),
)
def activate_detector_branch(activation="silu", chunked=False, planar_input=False, planar_output=False):
    features = random(32, 80, 80, 128, dtype=torch.float16)
    features = (features.repeat(1, 1, 1, 2)[..., :128] if chunked else features).permute(0, 3, 1, 2)
    features = features.contiguous() if planar_input else features
    out = empty(32, 80, 80, 128, dtype=torch.float16).permute(0, 3, 1, 2)
    out = out.contiguous() if planar_output else out
    operator = getattr(torch.ops.aten, activation).out
    return lambda: operator(features, out=out)


@kernel(
    pair("fusion", "log_softmax widens its own input, instead of a cast before it.", before={"form": "cast"}),
    pair("fusion", "log_softmax replaces a softmax and a logarithm.", before={"form": "logarithm"}),
)
def ctc_log_probabilities(form="fused"):
    logits = random(16, 1500, 1024, dtype=torch.float16)
    return {
        "fused": lambda: logits.log_softmax(-1, dtype=torch.float32),
        "cast": lambda: logits.float().log_softmax(-1),
        "logarithm": lambda: logits.softmax(-1, dtype=torch.float32).log_(),
    }[form]
