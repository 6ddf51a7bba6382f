"""Which calls on different ranks are one collective. No two ranks' clocks are taken to agree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpuprof.analysis.ranks.calls import SEND_OR_RECEIVE, UNNUMBERED, Calls, Series
from gpuprof.model.table import Indices

UNMATCHED = -1
# The ranks of a collective leave it together: within a network's latency, and a part of its shortest call.
_LATENCY_NS = 20_000
_SKEW = 0.25
_PROBES, _CANDIDATES, _REFITS = 32, 4, 2
_MOST_DRIFT = 1e-3  # between two clocks; quartz stays within a tenth of that
_FEWEST_PAIRS, _LEAST_PAIRED = 3, 1 / 3  # any offset pairs one call, and a second by chance
_MOST_REFERENCES = 16


def matched(series: Series, members: Sequence[Calls]) -> list[Indices]:
    """For each member's calls, the number of the collective that each is a part of, or UNMATCHED."""
    numbers = [np.full(len(calls), UNMATCHED) for calls in members]
    if series.operation == SEND_OR_RECEIVE and (series.group_size or 0) > 2:
        return numbers  # each has one peer of many, and the run does not say which
    # With no group, only its place in a step tells a call from the next. A send's is not its receive's.
    if series.group or series.operation == SEND_OR_RECEIVE:
        members = [replace(calls, places=np.zeros_like(calls.places)) for calls in members]
    taken, untried = 0, set(range(len(members)))
    # One member may lack some calls, or be in several groups that were not recorded.
    for _ in range(_MOST_REFERENCES):
        left = [np.flatnonzero(own == UNMATCHED) for own in numbers]
        chosen = max(untried, key=lambda member: (len(left[member]), -member), default=None)
        if chosen is None or not len(left[chosen]):
            break
        reference = members[chosen][left[chosen]]
        for member in (member for member, rows in enumerate(left) if len(rows) and member != chosen):
            own, theirs = _pairs(members[member][left[member]], reference, series.group is not None)
            numbers[member][left[member][own]] = numbers[chosen][left[chosen][theirs]] = taken + theirs
        if (numbers[chosen][left[chosen]] == UNMATCHED).all():
            untried.remove(chosen)
        taken += len(reference)
    if series.group is None:
        _join_matched(members, numbers)
    return numbers


def _join_matched(members: Sequence[Calls], numbers: Sequence[Indices]) -> None:
    """Groups that run in step look like one, so a call's real peers may all have been matched elsewhere."""
    everyone = list(zip(members, numbers, strict=True))
    for calls, own in everyone:
        for other, theirs in everyone[:_MOST_REFERENCES]:
            if not len(left := np.flatnonzero(own == UNMATCHED)):
                break
            if len(free := np.flatnonzero(~np.isin(theirs, np.append(own, UNMATCHED)))):
                mine, found = _pairs(calls[left], other[free], share_a_group=False)
                own[left[mine]] = theirs[free[found]]


def _pairs(own: Calls, reference: Calls, share_a_group: bool) -> tuple[Indices, Indices]:
    """A group's ranks call its collectives in one order. If steps or calls are missing, the ends decide."""
    if share_a_group and np.array_equal(own.steps, reference.steps) and own.steps[-1] != UNNUMBERED:
        return np.arange(len(own)), np.arange(len(own))
    order = np.argsort(reference.ends, kind="stable")
    mine, theirs = _ending_together(own, reference[order])
    least = max(min(_FEWEST_PAIRS, len(reference)), _LEAST_PAIRED * len(own))
    return (mine, order[theirs]) if len(mine) >= least else (mine[:0], theirs[:0])


def _ending_together(own: Calls, reference: Calls) -> tuple[Indices, Indices]:
    """Under the offset and drift between the two clocks that makes most calls do so."""
    # Calls that are far apart tell a loop's turns from each other, and neighbours are safe from drift.
    apart = np.unique(np.linspace(0, len(own) - 1, _PROBES).astype(int))
    neighbours = np.arange(len(own))[len(own) // 2 :][:_PROBES]
    offsets = [offset for probes in (apart, neighbours) for offset in _likely_offsets(own[probes], reference)]
    found = [_nearest(own, reference, own.ends + offset) for offset in offsets]
    none = np.zeros(0, np.intp)
    _, mine, theirs = max(found, key=lambda each: each[0], default=(0, none, none))
    for _ in range(_REFITS):
        if len(np.unique(own.ends[mine])) >= _FEWEST_PAIRS:
            times, lags = own.ends - own.ends[mine].mean(), reference.ends[theirs] - own.ends[mine]
            drift = np.clip(np.polyfit(times[mine], lags, 1)[0], -_MOST_DRIFT, _MOST_DRIFT)
            offset = np.median(lags - drift * times[mine])
            _, mine, theirs = _nearest(own, reference, own.ends + offset + drift * times)
    return mine, theirs


def _likely_offsets(own: Calls, reference: Calls) -> list[float]:
    """Where the differences between their ends crowd. A loop makes them do so once for each turn."""
    possible = (reference.steps == own.steps[:, None]) & (reference.places == own.places[:, None])
    differences = np.sort((reference.ends - own.ends[:, None])[possible])
    width = _LATENCY_NS + _SKEW * min(np.median(own.durations), np.median(reference.durations))
    crowds = np.searchsorted(differences, differences + width, "right") - np.arange(len(differences))
    offsets: list[float] = []
    while crowds.any() and len(offsets) < _CANDIDATES:
        first = int(crowds.argmax())
        offsets.append(float(np.median(differences[first : first + crowds[first]])))
        crowds[np.abs(differences - differences[first]) <= width] = 0
    return offsets


def _nearest(own: Calls, reference: Calls, ends: NDArray[np.floating]) -> tuple[float, Indices, Indices]:
    """How well they agree, and the pairs. `ends` are the own calls' on the reference's clock."""
    nearest = np.searchsorted((reference.ends[1:] + reference.ends[:-1]) / 2, ends)
    apart = np.abs(reference.ends[nearest] - ends)
    allowed = _LATENCY_NS + _SKEW * np.minimum(own.durations, reference.durations[nearest])
    possible = (own.steps == reference.steps[nearest]) & (own.places == reference.places[nearest])
    close = np.flatnonzero((apart <= allowed) & possible)
    close = close[np.argsort(apart[close], kind="stable")]
    theirs, closest = np.unique(nearest[close], return_index=True)
    return float((1 / (1 + apart[close[closest]] / _LATENCY_NS)).sum()), close[closest], theirs
