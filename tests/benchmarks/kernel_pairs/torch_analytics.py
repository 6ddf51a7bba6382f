"""Statistics, geometry, signal processing and retrieval in eager PyTorch."""

import math

import torch
from labels import cube, kernel, pair
from launching import DEVICE, empty, random
from torch.nn import functional
from torch_products import tf32_products


@kernel(
    pair(
        "coalescing",
        "The probabilities have arrays of their own, instead of alternating with their complements.",
        before={"in_records": True},
    ),
    pair("precision", "The probabilities are FP32 instead of FP64.", before={"dtype": "float64"}),
    pair("fusion", "xlogy replaces a logarithm and a product.", before={"fused": False}),
    cube(coalescing={"in_records": True}, precision={"dtype": "float64"}, fusion={"fused": False}),
)
def forecast_log_scores(in_records=False, dtype="float32", fused=True):
    def probabilities():
        chances = random(6 * 2**20).sigmoid_().to(getattr(torch, dtype))
        return torch.stack((chances, 1 - chances), dim=1)[:, 0] if in_records else chances

    observed, forecast = probabilities(), probabilities()
    return lambda: torch.xlogy(observed, forecast) if fused else forecast.log().mul_(observed)


@kernel(
    pair(
        "divergence",
        "Phases are stored by tone, so that the few that take the sine's slow path share warps.",
        before={"interleaved": True},
    ),
    pair(
        "cheaper_math",
        "Phases are kept within one turn, which spares the sine its long argument reduction.",
        before={"high_tones": 63},
        after={"high_tones": 63, "wrapped": True},
    ),
    pair(
        "vectorization",
        "The phases are contiguous, instead of a window of longer rows that is read one value at a time.",
        before={"high_tones": 63, "wrapped": True, "margin": 256},
        after={"high_tones": 63, "wrapped": True},
    ),
)
def oscillator_bank(interleaved=False, high_tones=8, wrapped=False, margin=0):
    tones, samples = 63, 2**18
    radians_per_second = torch.linspace(200, 900, tones, device=DEVICE)
    radians_per_second[:high_tones] *= 40
    phases = radians_per_second[:, None] * torch.linspace(100, 105, samples, device=DEVICE)
    if wrapped:
        phases = phases.double().remainder_(math.tau).float()
    phases = phases.T.contiguous().T if interleaved else functional.pad(phases, (0, margin))[:, :samples]
    return lambda: phases.sin()


@kernel(
    pair(
        "alignment",
        "Frames are padded from 1021 samples, a prime, to 1024.",
        before={"length": 1021},
        tolerance=None,
    ),
    pair("less_work", "The samples are real, so rfft computes half the spectrum.", after={"real": True}),
    pair(
        "layout",
        "The sensors' frames follow each other without a gap, so that the transform need not copy them.",
        before={"spare_frames": 8},
    ),
)
def vibration_spectra(length=1024, real=False, spare_frames=0):
    sensors, count = 48, 256
    samples = functional.pad(random(sensors, count, 1021), (0, length - 1021, 0, spare_frames))
    frames = (samples if real else samples.to(torch.complex64))[:, :count]
    return lambda: torch.fft.rfft(frames) if real else torch.fft.fft(frames)[..., : length // 2 + 1]


@kernel(
    pair(
        "cache_locality",
        "Queries are grouped by the cluster whose documents they read.",
        before={"by_cluster": False},
    ),
    pair("", "The document ids are 32 bits wide instead of 64.", after={"id_type": "int32"}),
    pair(
        "problem_size", "Each query averages 20 documents instead of 32.", after={"hits": 20}, tolerance=None
    ),
)
def relevance_feedback(by_cluster=True, id_type="int64", hits=32):
    clusters, members, queries, width = 128, 2048, 256, 128
    documents, id_type = random(clusters * members, width), getattr(torch, id_type)
    firsts = torch.arange(clusters, device=DEVICE)[:, None, None] * members
    found = firsts + torch.randint(members, (clusters, queries, hits), device=DEVICE)
    found = found if by_cluster else found.transpose(0, 1)
    ids = found.flatten().to(id_type)
    offsets = torch.arange(0, len(ids), hits, dtype=id_type, device=DEVICE)

    def step():
        centres = functional.embedding_bag(ids, documents, offsets, mode="mean").view(*found.shape[:2], width)
        return centres if by_cluster else centres.transpose(0, 1)

    return step


@kernel(
    pair(
        "atomics",
        "histc counts in each block's shared memory, where index_add updates the global counts.",
        before={"form": "index_add"},
    ),
    pair(
        "less_work",
        "The converter's range is given, so that histc need not search for the extremes.",
        before={"form": "open_range"},
    ),
)
def pulse_height_spectrum(form="known_range"):
    pulses, levels = 6 * 2**20, 2048
    codes = torch.randint(levels, (pulses,), dtype=torch.int32, device=DEVICE)
    heights, counts, ones = codes.float(), empty(levels), torch.ones(1, device=DEVICE).expand(pulses)
    return {
        "known_range": lambda: heights.histc(levels, 0, levels - 1),
        "open_range": lambda: heights.histc(levels),
        "index_add": lambda: counts.zero_().index_add_(0, codes, ones),
    }[form]


@kernel(
    pair(
        "load_balance",
        "The few huge objects of a scan are cut into tiles, whose tops meet in a second pass.",
        before={"tiled": False},
    ),
)
def object_heights(tiled=True):
    tile, tiles = 2048, torch.ones(8192, dtype=torch.int64, device=DEVICE)
    tiles[1500::2048] = 256
    first_tiles = functional.pad(tiles.cumsum(0), (1, 0))
    elevations = random(int(first_tiles[-1]) * tile)
    by_object, by_tile = first_tiles * tile, torch.arange(0, len(elevations) + 1, tile, device=DEVICE)

    def tops(values, offsets):
        return torch.segment_reduce(values, "max", offsets=offsets, unsafe=True)

    return lambda: tops(tops(elevations, by_tile), first_tiles) if tiled else tops(elevations, by_object)


@kernel(
    pair("tensor_cores", "TF32 is allowed for the products.", before={"tf32": False}, tolerance=1e-2),
    pair("alignment", "Epochs are padded from 253 samples to 256.", before={"padding": 0}, tolerance=1e-2),
    pair(
        "layout",
        "Epochs are stored one after another, instead of innermost and copied for the product.",
        before={"epochs_last": True},
        tolerance=1e-2,
    ),
    pair(
        "", "The signals come scaled, so the product scales nothing.", after={"scaled": True}, tolerance=1e-2
    ),
)
def electrode_covariances(tf32=True, padding=3, epochs_last=False, scaled=False):
    epochs, electrodes, samples = 512, 128, 253
    signals = functional.pad(random(epochs, electrodes, samples), (0, padding))
    signals, scale = (signals * samples**-0.5, 1) if scaled else (signals, 1 / samples)
    if epochs_last:
        signals = signals.permute(1, 2, 0).contiguous().permute(2, 0, 1)
    covariances = empty(epochs, electrodes, electrodes)

    def step():
        rows = signals.contiguous()
        with tf32_products(tf32):
            return covariances.baddbmm_(rows, rows.mT, beta=0, alpha=scale)

    return step


@kernel(
    pair(
        "less_work",
        "A pass along the rows and one down the columns replace the square window.",
        before={"separable": False},
    ),
)
def inflate_obstacles(separable=True):
    costs, reach = random(16, 1, 512, 512), 4
    side = 2 * reach + 1

    def step():
        if not separable:
            return functional.max_pool2d(costs, side, 1, reach)
        along_rows = functional.max_pool2d(costs, (1, side), 1, (0, reach))
        return functional.max_pool2d(along_rows, (side, 1), 1, (reach, 0))

    return step


@kernel(
    pair(
        "grid_size",
        "Both desks' portfolios, a block each, are ranked in one call instead of two.",
        before={"by_desk": True},
    ),
    pair(
        "coalescing",
        "Each portfolio's scenarios are contiguous, instead of a column of the table.",
        before={"by_scenario": True},
    ),
    pair("precision", "The profits are FP16 instead of FP32.", after={"dtype": "float16"}, tolerance=1e-2),
)
def value_at_risk(by_desk=False, by_scenario=False, dtype="float32"):
    portfolios, scenarios, dtype = 112, 32768, getattr(torch, dtype)
    profits = random(portfolios, scenarios, dtype=dtype)
    profits = profits.T.contiguous().T if by_scenario else profits
    quantiles, culprits = empty(portfolios, dtype=dtype), empty(portfolios, dtype=torch.int64)
    calls = list(
        zip(*(each.chunk(2 if by_desk else 1) for each in (profits, quantiles, culprits)), strict=True)
    )

    def step():
        for rows, values, indices in calls:
            torch.kthvalue(rows, scenarios // 20, dim=1, out=(values, indices))
        return quantiles

    return step
