"""Kernels with their SASS: recorded on an H200, or the compiler's with derived counts, as for TMA."""

import gzip
import json
from dataclasses import replace
from functools import cache

from gpuprof.analysis.kernels import kernels_of
from gpuprof.analysis.selection import select
from gpuprof.ingest import read_profile
from gpuprof.model import Instruction, Table
from tests.recordings import DATA, recording

WARPS = 1000
COMPOSITE, GRADIENT = "cuda_imaging.composite", "cuda_learning.weight_gradient"
BASKET, LOSSES = "cuda_numerics.basket_paths", "cuda_numerics.scenario_losses"
MINHASH, RESAMPLER = "cuda_signals.read_minhash", "cuda_signals.polyphase_resampler"
BIQUAD, SPHERES = "cuda_signals.biquad_energy", "cuda_numerics.sphere_tracing"
EXPERTS, ENTROPY = "triton_products.routed_experts", "triton_training.cross_entropy"


@cache
def _excerpt(language):
    """Versions of tests/benchmarks/kernel_pairs, as ncu 2025.3's raw page and its source page.

    The paths are shortened, and the source page's rows of "..." are left out.
    """
    return read_profile([DATA / f"sass/{language}.{page}.csv.gz" for page in ("raw", "source")])


@cache
def recorded_run(version):
    """Such as "cuda_imaging.composite pixels=1"."""
    return select(_excerpt(version.partition("_")[0]), version)


@cache
def recorded_kernel(version):
    (kernel,) = kernels_of(recorded_run(version))
    return kernel


@cache
def compiled():
    """By name: rows of address, SASS, file, line and control bits."""
    return json.loads(gzip.decompress((DATA / "sass/listings.json.gz").read_bytes()))


def derived_run(name, passes=100, *, stalls=None, lines=True, beside="pairs/02_before.raw.csv"):
    """Each warp makes so many passes of each loop. `stalls` has samples by state for some addresses.

    The launch and its counters are those of another kernel's recording.
    """
    rows = compiled()[name]
    end = max(address for address, sass, *_ in rows if "EXIT" in sass)
    jumps = [(int(sass.split()[-1], 16), address) for address, sass, *_ in rows if "BRA " in sass]
    spans = [(first, last) for first, last in jumps if first < last < end]

    def instruction(address, sass, file, line, _):
        is_padding = address > end and (sass == "NOP" or (address, address) in jumps)
        executions = 0 if is_padding else WARPS * passes ** sum(a <= address <= b for a, b in spans)
        states = (stalls or {}).get(address, {})
        return Instruction(
            *(0, address, sass, *((file, line) if lines else (None, None))),
            executions=executions,
            stall_samples=sum(states.values()),
            states=tuple(states),
            state_samples=tuple(states.values()),
        )

    return replace(recording(beside), instructions=Table(Instruction, (instruction(*row) for row in rows)))


def derived_kernel(name, passes=100, **options):
    (kernel,) = kernels_of(derived_run(name, passes, **options))
    return kernel


def address_of(name, start):
    """Of the first instruction that has this text."""
    return next(address for address, sass, *_ in compiled()[name] if start in sass)
