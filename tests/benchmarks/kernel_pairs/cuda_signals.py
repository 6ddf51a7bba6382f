"""CUDA kernels on sequences: signal processing, genomics, sorting and scans."""

import torch
from cuda_steps import step_of
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair(
        "shared_memory_tiling",
        "A block stages its window, which each thread read from global memory.",
        before={"staged": False},
    ),
    pair(
        "register_tiling",
        "Each sample that is loaded serves three outputs instead of one.",
        after={"outputs": 3},
    ),
    pair(
        "register_tiling",
        "A thread makes seven outputs instead of three.",
        before={"outputs": 3},
        after={"outputs": 7},
    ),
)
def fir_filter(staged=True, outputs=1):
    count = 256 * 21 * 1536
    signal, taps, out = random(count + 128), random(128), empty(count)
    launch = cuda(
        "fir_filter.cu",
        "fir_filter",
        count // (256 * outputs),
        256,
        signal,
        out,
        constants={"taps": taps},
        STAGED=staged,
        OUTPUTS=outputs,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "constant_memory",
        "The filter, whose phase differs by lane, moves from constant to shared memory.",
        before={"staged": False},
    ),
    pair("bank_conflicts", "The filter's phases are padded into different banks.", before={"pad": 0}),
    pair("", "A block makes its outputs from last to first.", after={"backwards": True}),
)
def polyphase_resampler(staged=True, pad=4, backwards=False):
    count = 2**23
    signal, phases, out = random(count * 3 // 4 + 32), random(4, 32), empty(count)
    launch = cuda(
        "polyphase_resampler.cu",
        "polyphase_resampler",
        count // 1024,
        256,
        signal,
        phases,
        out,
        constants=None if staged else {"phases": phases},
        STAGED=staged,
        PAD=pad,
        BACKWARDS=backwards,
    )
    return step_of(out, launch)


@kernel(cube(bank_conflicts={"padded": False}, cheaper_math={"fast": False}, occupancy={"shared_kb": 96}))
def radix2_fft(padded=True, fast=True, shared_kb=9):
    count = 8192
    frames, out = random(count, 1024, 2), empty(count, 1024, 2)
    launch = cuda(
        "radix2_fft.cu",
        "radix2_fft",
        count,
        512,
        frames,
        out,
        shared_bytes=1024 * shared_kb,
        PADDED=padded,
        FAST=fast,
    )
    return step_of(out, launch)


@kernel(cube(async_pipelining={"stages": 1}, bank_conflicts={"pad": 0}, precision={"real": "double"}))
def biquad_energy(stages=2, pad=1, real="float"):
    channels, samples = 132 * 128, 2048
    signals, out = random(channels, samples), empty(samples // 32, channels)
    sections = torch.tensor(
        [[0.5, 0.3, 0.1, 0.4 - 0.05 * i, -0.2] for i in range(8)], dtype=getattr(torch, real), device=DEVICE
    )
    launch = cuda(
        "biquad_energy.cu",
        "biquad_energy",
        channels // 128,
        128,
        signals,
        out,
        samples,
        constants={"sections": sections},
        STAGES=stages,
        PAD=pad,
        REAL=real,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "register_spills",
        "Full unrolling keeps the table's row in registers instead of local memory.",
        before={"unroll": 8},
    ),
    pair(
        "",
        "Reads are stored by position, which coalesces one load in 32 cells.",
        before={"by_position": False},
    ),
    pair(
        "occupancy",
        "The launch no longer reserves 120 KB of shared memory that it does not use.",
        before={"shared_kb": 120},
    ),
)
def adapter_alignment(unroll=32, by_position=True, shared_kb=0):
    count, length = 132 * 1536, 36
    reads = torch.randint(4, (length, count), dtype=torch.uint8, device=DEVICE)
    adapter = torch.randint(4, (32, 1), device=DEVICE)
    profile = torch.where(adapter == torch.arange(4, device=DEVICE), 2, -3).int()
    if not by_position:
        reads = reads.T.contiguous()
    out = empty(count, dtype=torch.int32)
    launch = cuda(
        "adapter_alignment.cu",
        "adapter_alignment",
        count // 128,
        128,
        reads,
        profile,
        out,
        count,
        length,
        shared_bytes=1024 * shared_kb,
        UNROLL=unroll,
        BY_POSITION=by_position,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "less_work",
        "Each k-mer rolls on from the last instead of being read anew.",
        before={"rolling": False},
    ),
    pair(
        "cheaper_math",
        "Shifts and adds replace a 64-bit remainder by a Mersenne prime.",
        before={"mersenne": False},
    ),
    pair("occupancy", "Blocks have 256 threads instead of 32.", before={"threads": 32}),
)
def read_minhash(rolling=True, mersenne=True, threads=256):
    count, length = 132 * 2048, 150
    reads = torch.randint(4, (length, count), dtype=torch.uint8, device=DEVICE)
    out = empty(4, count, dtype=torch.int32)
    launch = cuda(
        "read_minhash.cu",
        "read_minhash",
        count // threads,
        threads,
        reads,
        out,
        count,
        length,
        2**31 - 1,
        ROLLING=rolling,
        MERSENNE=mersenne,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "divergence",
        "Each thread takes a pair of keys, where half of the lanes sat out each step.",
        before={"by_pair": False},
    ),
    pair(
        "synchronization",
        "Steps that stay within a warp wait for that warp alone.",
        after={"warp_sync": True},
    ),
    pair("cheaper_math", "A mask replaces the remainder by the stride.", before={"masks": False}),
)
def bitonic_segments(by_pair=True, warp_sync=False, masks=True):
    segments, length = 1056, 2048
    keys, out = random(segments, length), empty(segments, length)
    launch = cuda(
        "bitonic_segments.cu",
        "bitonic_segments",
        segments,
        1024,
        keys,
        out,
        length,
        BY_PAIR=by_pair,
        WARP_SYNC=warp_sync,
        MASKS=masks,
    )
    return step_of(out, launch)


@kernel(
    pair(
        "synchronization",
        "Shuffles and two barriers replace a scan in shared memory with twenty.",
        before={"shuffle": False, "items": 1},
        after={"items": 1},
    ),
    pair(
        "vectorization instruction_parallelism",
        "A thread loads, sums and stores four values at once instead of one.",
        before={"items": 1},
    ),
    pair("debug_build", "The build drops -G.", before={"debug": True}),
)
def running_totals(shuffle=True, items=4, debug=False):
    rows = 16384
    x, out = random(rows, 1024), empty(rows, 1024)
    launch = cuda(
        "running_totals.cu",
        "running_totals",
        rows,
        1024 // items,
        x,
        out,
        options=("-G",) if debug else (),
        SHUFFLE=shuffle,
        ITEMS=items,
    )
    return step_of(out, launch)
