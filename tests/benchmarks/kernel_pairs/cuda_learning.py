"""CUDA kernels of machine learning: products, attention, activations and norms."""

import torch
from cuda_steps import step_of
from labels import kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair(
        "register_tiling",
        "A thread computes 4 x 4 elements instead of 2 x 2.",
        before={"tile": 2},
        after={"tile": 4},
    ),
    pair("register_tiling", "A thread computes 8 x 8 elements instead of 4 x 4.", before={"tile": 4}),
    pair("async_pipelining", "cp.async fetches two tiles ahead of the product.", after={"stages": 3}),
    pair(
        "register_spills",
        "A cap of 80 registers, too few for the sums and their operands, is raised.",
        before={"registers": 80},
    ),
)
def weight_gradient(tile=8, stages=1, registers=128):
    width, batch = 2048, 512
    x, dy, out = random(batch, width), random(batch, width), empty(width, width)
    blocks = width // (16 * tile)
    launch = cuda(
        "weight_gradient.cu",
        "weight_gradient",
        (blocks, blocks),
        256,
        x,
        dy,
        out,
        width,
        batch,
        options=(f"--maxrregcount={registers}",),
        TILE=tile,
        STAGES=stages,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "tensor_cores", "mma.sync replaces FP32 multiply-adds on converted halves.", before={"tensor": False}
    ),
    pair("bank_conflicts", "Rows of the shared tiles are padded by 16 bytes.", before={"pad": 0}),
    pair("vectorization", "Tiles are staged 16 bytes at a time instead of 2.", before={"wide": False}),
)
def lora_down(tensor=True, pad=4, wide=True):
    tokens, width = 65536, 1024
    x, adapter = random(tokens, width, dtype=torch.float16), random(32, width, dtype=torch.float16)
    out = empty(tokens, 32)
    launch = cuda(
        "lora_down.cu",
        "lora_down",
        tokens // 128,
        128,
        x,
        adapter,
        out,
        width,
        TENSOR=tensor,
        PAD=pad,
        WIDE=wide,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "tensor_cores",
        "Integer mma.sync replaces dp4a.",
        before={"tensor": False, "stages": 1},
        after={"stages": 1},
    ),
    pair(
        "async_pipelining",
        "cp.async fills a second buffer during the product.",
        before={"stages": 1},
        after={"stages": 2},
    ),
    pair("async_pipelining", "The pipeline has four stages instead of two.", before={"stages": 2}),
    pair("bank_conflicts", "Rows of the shared tiles are 80 bytes apart instead of 64.", before={"pad": 0}),
)
def int8_linear(tensor=True, stages=4, pad=4):
    tokens, features, depth = 256, 4096, 8192
    x, weights = (
        torch.randint(-127, 128, (rows, depth), dtype=torch.int8, device=DEVICE)
        for rows in (tokens, features)
    )
    out = empty(tokens, features)
    launch = cuda(
        "int8_linear.cu",
        "int8_linear",
        (features // 64, tokens // 64),
        128,
        x,
        weights,
        out,
        features,
        depth // 4,
        1e-4,
        TENSOR=tensor,
        STAGES=stages,
        PAD=pad,
    )
    return step_of(out, launch)


@kernel(
    pair("less_work", "Tiles of keys that are wholly masked are skipped.", before={"skip_masked": False}),
    pair(
        "shared_memory_tiling",
        "A block stages keys and values, which each thread read from global memory.",
        before={"staged": False},
    ),
    pair(
        "register_spills",
        "A cap of 72 registers is raised, so the query and its sums stay in them.",
        before={"registers": 72},
    ),
)
def causal_attention(skip_masked=True, staged=True, registers=128):
    heads, tokens = 132, 512
    q, k, v = (random(heads, tokens, 32) for _ in range(3))
    out = empty(heads, tokens, 32)
    launch = cuda(
        "causal_attention.cu",
        "causal_attention",
        (heads, tokens // 128),
        128,
        q,
        k,
        v,
        out,
        tokens,
        options=(f"--maxrregcount={registers}",),
        SKIP_MASKED=skip_masked,
        STAGED=staged,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "cheaper_math",
        "One __expf and a fast division replace expf, log1pf and tanhf.",
        before={"fast": False},
        tolerance=1e-2,
    ),
    pair("vectorization", "A thread moves eight halves at once instead of two.", before={"width": 2}),
    pair(
        "precision",
        "Activations are stored in FP16 instead of FP32.",
        before={"half": False, "width": 4},
        tolerance=1e-2,
    ),
    pair("debug_build", "The build drops -G.", before={"debug": True}),
)
def mish_activation(fast=True, width=8, half=True, debug=False):
    count, dtype = 2**25, torch.float16 if half else torch.float32
    x, out = random(count, dtype=dtype), empty(count, dtype=dtype)
    launch = cuda(
        "mish_activation.cu",
        "mish_activation",
        count // (256 * width),
        256,
        x,
        out,
        options=("-G",) if debug else (),
        FAST=fast,
        WIDTH=width,
        STORED="half_bits" if half else "float",
    )
    return step_of(out, launch)


@kernel(
    pair(
        "synchronization",
        "Shuffles and one barrier replace a tree with a barrier at each level.",
        before={"shuffle": False, "threads": 512},
        after={"threads": 512},
    ),
    pair(
        "occupancy",
        "The launch asks for the shared memory that it uses instead of 48 KB.",
        before={"shared_kb": 48},
    ),
    pair("", "rsqrtf replaces a root and a division, once a row.", before={"rsqrt": False}),
)
def block_layer_norm(shuffle=True, threads=256, shared_kb=4, rsqrt=True):
    rows = 24576
    x, gain, out = random(rows, 1024), random(1024), empty(rows, 1024)
    launch = cuda(
        "block_layer_norm.cu",
        "block_layer_norm",
        rows,
        threads,
        x,
        gain,
        out,
        shared_bytes=1024 * shared_kb,
        SHUFFLE=shuffle,
        THREADS=threads,
        RSQRT=rsqrt,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "register_tiling",
        "Each code that is loaded serves four points instead of one.",
        before={"expanded": True, "points": 1},
        after={"expanded": True},
    ),
    pair(
        "less_work", "Dot products and norms made once replace squared differences.", after={"expanded": True}
    ),
    pair(
        "precision",
        "Two codes are compared at once in half2 instead of one in FP32.",
        after={"half": True},
        tolerance=1e-2,
    ),
    pair(
        "cheaper_math less_work",
        "Squares are compared, and only the least one has its root taken.",
        before={"root_each": True},
    ),
)
def codebook_distance(points=4, expanded=False, half=False, root_each=False):
    count = 132 * 4096
    x, codebook, out = random(16, count), random(256, 16), empty(count)
    launch = cuda(
        "codebook_distance.cu",
        "codebook_distance",
        count // (128 * points),
        128,
        x,
        codebook,
        out,
        count,
        POINTS=points,
        EXPANDED=expanded,
        HALF=half,
        ROOT_EACH=root_each,
    )
    return step_of(out, launch)
