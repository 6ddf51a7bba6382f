"""Search, feature engineering, post-processing and numerics in eager PyTorch."""

import torch
from cuda_steps import integers, starts_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, random
from torch.nn import functional
from torch_products import tf32_products


@kernel(
    pair("tensor_cores", "TF32 is allowed for the product.", before={"tf32": False}, tolerance=1e-2),
    pair("fusion", "The centroids' norms are added in the product's epilogue.", before={"fused": False}),
    pair(
        "layout",
        "The vectors are stored one by one, instead of by dimension and transposed for each search.",
        before={"by_dimension": True},
    ),
    cube(
        tensor_cores={"tf32": False}, fusion={"fused": False}, layout={"by_dimension": True}, tolerance=1e-2
    ),
)
def coarse_quantizer_distances(tf32=True, fused=True, by_dimension=False):
    vectors, centroids = random(131072, 96), random(256, 96)
    vectors = vectors.T.contiguous().T if by_dimension else vectors
    norms, scaled = centroids.square().sum(1), -2 * centroids

    def step():
        rows = vectors.contiguous()
        with tf32_products(tf32):
            return torch.addmm(norms, rows, scaled.T) if fused else (rows @ scaled.T).add_(norms)

    return step


@kernel(
    pair(
        "cheaper_math",
        "The temperature is rounded from 0.49 to 0.5, so that the power is a square.",
        before={"temperature": 0.49},
        tolerance=3e-2,
    ),
    pair(
        "vectorization",
        "The background's score is kept apart, so that the others are a dense tensor instead of a slice.",
        before={"background": 1},
    ),
    pair("precision", "The scores are FP16.", before={"dtype": "float32"}, tolerance=1e-2),
    cube(
        cheaper_math={"temperature": 0.49},
        vectorization={"background": 1},
        precision={"dtype": "float32"},
        tolerance=3e-2,
    ),
)
def sharpen_pseudo_labels(temperature=0.5, background=0, dtype="float16"):
    scores = uniform(48 * 8400, 80).to(getattr(torch, dtype))
    scores = functional.pad(scores, (0, background))[:, :80]
    return lambda: scores.pow(1 / temperature)


@kernel(
    pair(
        "divergence",
        "A feature's tests lie together, so that a warp takes either the series or the continued fraction.",
        before={"by_window": True},
    ),
    pair("precision", "The p-values are FP32 instead of FP64.", before={"dtype": "float64"}),
)
def drift_p_values(by_window=False, dtype="float32"):
    freedoms = torch.tensor([1, 3, 5, 7, 9, 13, 19, 29], device=DEVICE)[:, None]
    drifts = torch.tensor([0.6, 1.8] * 4, device=DEVICE)[:, None]
    statistics = freedoms * drifts * (0.9 + 0.2 * uniform(8, 3 << 17))
    shapes, limits = (
        (each.T if by_window else each).div(2).to(getattr(torch, dtype)).contiguous()
        for each in (freedoms.expand_as(statistics), statistics)
    )

    def step():
        p_values = torch.special.gammaincc(shapes, limits)
        return p_values.T if by_window else p_values

    return step


@kernel(
    pair(
        "cache_locality coalescing",
        "Readings are searched tick by tick instead of by sensor, so that neighbours probe the same events.",
        before={"stored_by_sensor": True, "searched_by_sensor": True},
    ),
    pair(
        "layout",
        "Readings are stored tick by tick, instead of transposed for each search.",
        before={"stored_by_sensor": True},
    ),
    pair("", "An event at the very time of a reading counts as before it.", after={"side": "right"}),
)
def as_of_join(stored_by_sensor=False, searched_by_sensor=False, side="left"):
    ticks, sensors, period = 4096, 1024, 1_000_000
    events = integers(ticks * period, 4 << 20, dtype=torch.int64).sort().values
    times = torch.arange(ticks, device=DEVICE)[:, None] * period + integers(period, ticks, sensors)
    times = times.T.contiguous().T if stored_by_sensor else times
    if searched_by_sensor:
        return lambda: torch.searchsorted(events, times.T, side=side).T
    return lambda: torch.searchsorted(events, times.contiguous(), side=side)


@kernel(
    pair(
        "cache_locality",
        "Weights are looked up field by field, so that L2 has to hold only a few fields' tables at a time.",
        before={"by_sample": True},
    ),
    pair("precision", "The weights are FP32 instead of FP64.", before={"dtype": "float64"}),
)
def hashed_feature_weights(by_sample=False, dtype="float32"):
    fields, buckets, samples = 32, 1 << 20, 1 << 18
    weights = random(fields * buckets, dtype=getattr(torch, dtype))
    slots = torch.arange(fields, device=DEVICE)[:, None] * buckets + integers(buckets, fields, samples)
    if by_sample:
        slots = slots.T.contiguous()
        return lambda: weights.take(slots).T
    return lambda: weights.take(slots)


@kernel(
    pair(
        "load_balance",
        "Long flows are cut into pieces that are reduced side by side, instead of each by one block.",
        before={"in_pieces": False},
    ),
    pair("precision", "The delays are FP32 instead of FP64.", before={"dtype": "float64"}),
)
def worst_delay_by_flow(in_pieces=True, dtype="float32"):
    lengths = 512 + integers(12288, 4096)
    lengths[1023::1024] = 600_000
    starts = starts_of(lengths).long()
    packets = int(starts[-1])
    delays = uniform(packets).to(getattr(torch, dtype))
    cuts = torch.cat([starts, torch.arange(0, packets, 16384, device=DEVICE)]).unique()
    first_pieces = torch.searchsorted(cuts, starts)

    def largest(values, offsets):
        return torch.segment_reduce(values, "max", offsets=offsets, unsafe=True)

    if in_pieces:
        return lambda: largest(largest(delays, cuts), first_pieces)
    return lambda: largest(delays, starts)


@kernel(
    pair(
        "shared_memory_tiling register_tiling",
        "A user's interests share one product that loads each item once, instead of a product for each.",
        before={"by_interest": True},
        tolerance=1e-2,
    ),
    pair(
        "alignment",
        "The 300 factors and the bias are padded to 304 columns.",
        before={"padding": 0},
        tolerance=1e-2,
    ),
)
def multi_interest_scores(by_interest=False, padding=3):
    interests, items = (
        functional.pad(random(rows, 301, dtype=torch.float16), (0, padding)) for rows in (4, 200_000)
    )
    if by_interest:
        return lambda: torch.bmm(interests[:, None], items.T.expand(len(interests), -1, -1))[:, 0]
    return lambda: interests @ items.T


@kernel(
    pair(
        "divergence",
        "A word's counts lie together, so that only the warps of rare words run digamma's recurrence.",
        after={"by_word": True},
    ),
    pair(
        "cheaper_math",
        "The logarithm of counts with a prior that is lower by a half replaces digamma.",
        after={"approximate": True},
        tolerance=2e-2,
    ),
)
def expected_log_topics(by_word=False, approximate=False):
    topics, words, prior = 512, 49152, 1.5
    is_rare = uniform(words) < 0.25
    counts = uniform(topics, words)
    counts = torch.where(is_rare, counts, 10 + 200 * counts) + (prior - 0.5 if approximate else prior)
    counts = counts.T.contiguous().T if by_word else counts
    return counts.log if approximate else counts.digamma
