"""Every moment of a GPU's time, labelled with the work that ran, or with the reason why none did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuprof.model.table import Indices

Times = NDArray[np.int64]


class Activity(StrEnum):
    KERNELS = "kernels"  # and graphs that were traced whole
    OVERLAPPED_COMMUNICATION = "overlapped_communication"  # NCCL while other kernels ran
    EXPOSED_COMMUNICATION = "exposed_communication"  # NCCL while none did
    COPIES = "copies"  # and page migrations, while no kernel ran
    LAUNCH_GAP = "launch_gap"
    SYNCHRONIZATION_WAIT = "synchronization_wait"  # the host learns that the GPU is done, and restarts it
    HOST_WAIT = "host_wait"  # the host was busy with something other than launching
    DEPENDENCY_WAIT = "dependency_wait"  # the work was queued, but held by an event or another process
    UNKNOWN_GAP = "unknown_gap"  # the trace lacks the call that launched the next work


WAITS = (Activity.SYNCHRONIZATION_WAIT, Activity.HOST_WAIT, Activity.DEPENDENCY_WAIT)
LABELS = {
    Activity.KERNELS: "Kernels",
    Activity.OVERLAPPED_COMMUNICATION: "Kernels with communication",
    Activity.EXPOSED_COMMUNICATION: "Exposed communication",
    Activity.COPIES: "Copies",
    Activity.LAUNCH_GAP: "Idle: launching",
    Activity.SYNCHRONIZATION_WAIT: "Idle: synchronization",
    Activity.HOST_WAIT: "Idle: data loader or other host work",
    Activity.DEPENDENCY_WAIT: "Idle: queued but held",
    Activity.UNKNOWN_GAP: "Idle: reason not recorded",
}
_ACTIVITIES = list(Activity)
CODES = {activity: np.int8(code) for code, activity in enumerate(_ACTIVITIES)}


class Span(NamedTuple):
    activity: Activity
    start_ns: int
    end_ns: int

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns


@dataclass(frozen=True, eq=False)
class Spans:
    starts: Times
    ends: Times
    activities: NDArray[np.int8]  # their CODES
    graphed: NDArray[np.bool_]  # a gap before work that a graph launched

    @staticmethod
    def of(activity: Activity, starts: Times, ends: Times, graphed: NDArray[np.bool_]) -> "Spans":
        return Spans(starts, ends, np.full(len(starts), CODES[activity]), graphed)

    @staticmethod
    def in_order(parts: Sequence["Spans"]) -> "Spans":
        """Without the empty ones."""
        spans = Spans(*map(np.concatenate, zip(*(part._columns for part in parts), strict=True)))
        order = np.argsort(spans.starts, kind="stable")
        return spans[order[(spans.ends > spans.starts)[order]]]

    def __getitem__(self, rows: Indices | slice) -> "Spans":
        return Spans(*(column[rows] for column in self._columns))

    def __iter__(self) -> Iterator[Span]:
        activities = (_ACTIVITIES[code] for code in self.activities.tolist())
        return map(Span, activities, self.starts.tolist(), self.ends.tolist())

    @property
    def durations(self) -> Times:
        return self.ends - self.starts

    def between(self, start_ns: int, end_ns: int) -> "Spans":
        """Of spans that are in order."""
        inside = self[np.searchsorted(self.ends, start_ns, "right") : np.searchsorted(self.starts, end_ns)]
        return Spans(
            inside.starts.clip(min=start_ns), inside.ends.clip(max=end_ns), inside.activities, inside.graphed
        )

    def mean_by_activity(self, steps: int) -> dict[Activity, float]:
        sums = np.bincount(self.activities, self.durations / steps, minlength=len(_ACTIVITIES))
        return dict(zip(_ACTIVITIES, sums.astype(float).tolist(), strict=True))

    @property
    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.starts, self.ends, self.activities, self.graphed
