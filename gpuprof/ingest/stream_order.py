"""Mends what a stream's order rules out. CUPTI can stamp a copy's end only after later graphs have run."""

import numpy as np

from gpuprof import units
from gpuprof.ingest.occurrences import UNCORRELATED, Occurrences
from gpuprof.model import Event, Table


def cut_overlong_copies(occurred: Occurrences, patterns: Table[Event]) -> list[str]:
    """Ends a copy where the next kernel of its stream starts, if that whole kernel lies within it.

    The events are in order of start. Returns a warning if any was cut.
    """
    is_copy, is_kernel = (patterns.has("kind", kind)[occurred.patterns] for kind in ("copy", "kernel"))
    if not is_copy.any():
        return []
    rows = np.flatnonzero(is_copy | is_kernel)
    gpus, streams = patterns.numbers("device")[occurred.patterns[rows]], occurred.lanes[rows]
    order = np.lexsort((streams, gpus))
    neighbours = (np.diff(gpus[order]) == 0) & (np.diff(streams[order]) == 0)
    pairs = neighbours & is_copy[rows[order[:-1]]] & is_kernel[rows[order[1:]]]
    copies, kernels = rows[order[:-1]][pairs], rows[order[1:]][pairs]

    starts, durations, calls = occurred.starts_ns, occurred.durations_ns, occurred.correlations
    # The branches of one graph run side by side, and may be listed under one stream.
    in_turn = (calls[copies] != UNCORRELATED) & (calls[copies] < calls[kernels])
    overlong = in_turn & (starts[kernels] + durations[kernels] < starts[copies] + durations[copies])
    durations[copies[overlong]] = (starts[kernels] - starts[copies])[overlong]
    count = int(overlong.sum())
    said = (
        f"The tracer has {units.count(count, 'copy', 'copies')} ending after later work on the same stream. "
        "Each is cut back to the start of that work, and may have been shorter still."
    )
    return [said] * (count > 0)
