"""What `gpuprof compare --format json` prints."""

from typing import Annotated

from msgspec import UNSET, UnsetType

from gpuprof.analysis.changes.ladder import Ladder
from gpuprof.analysis.changes.pairs import Pair
from gpuprof.analysis.changes.parts import changes_by
from gpuprof.analysis.timing.estimate import Verdict
from gpuprof.report.records.instructions import CodeChangeRecord
from gpuprof.report.records.record import At, JsonRecord, Speedup, SpeedupInterval, Version
from gpuprof.report.records.serving import FigureChangeRecord


class CauseRecord(JsonRecord):
    """`counted` is the part of the factor that counters prove: 1 for a cause that is only the likeliest."""

    cause: str
    factor: float
    factor_interval: Annotated[list[float] | None, At("bounds")]
    basis: str
    confidence: str
    evidence: str
    where: str | None
    counted: float | None
    rivals: list[str]
    deciding_metrics: list[str]


class MovedCounterRecord(JsonRecord):
    counter: Annotated[str, At("label")]
    unit: str
    before: float
    after: float


class AccuracyLossRecord(JsonRecord):
    """Relative errors, where a speedup costs accuracy."""

    before: float
    after: float


class SideRecord(JsonRecord):
    kernels: Annotated[list[str], At("kernels", lambda kernels: dict.fromkeys(k.name for k in kernels))]
    launches: int
    duration_ns: Annotated[float | None, At("time_ns.value")]
    limited_by: str | None
    status: Annotated[str | None, At("variant.status")]
    error: Annotated[float | None, At("variant.error")]


def _before(pair: Pair) -> SideRecord | None:
    return SideRecord.of(pair.before, limited_by=pair.explanation.limit_before) if pair.before else None


def _after(pair: Pair) -> SideRecord | None:
    return SideRecord.of(pair.after, limited_by=pair.explanation.limit_after) if pair.after else None


class PairRecord(JsonRecord):
    name: str
    kind: str
    ranges: list[str]
    reasons: list[str]
    before: Annotated[SideRecord | None, At(then=_before)]
    after: Annotated[SideRecord | None, At(then=_after)]
    speedup: Speedup
    speedup_interval: SpeedupInterval
    verdict: Annotated[Verdict | None, At(then=lambda pair: pair.before and pair.after and pair.verdict)]
    accuracy_loss: AccuracyLossRecord | None
    contribution: float
    causes: Annotated[list[CauseRecord], At("explanation.effects")]
    counters_moved: Annotated[list[MovedCounterRecord], At("moved")]
    instructions: Annotated[CodeChangeRecord | None, At("code_change")]


class RangeChangeRecord(JsonRecord):
    ranges: list[str]
    before_ns: float
    after_ns: float
    speedup: Speedup
    speedup_interval: SpeedupInterval
    verdict: Annotated[Verdict | None, At("speedup.verdict")]
    contribution: float
    causes: list[CauseRecord]


class WallPartRecord(JsonRecord):
    name: str
    before_ns: float
    after_ns: float
    factor: float


class WallRecord(JsonRecord):
    per_step: bool
    before_ns: float
    after_ns: float
    kernel_speedup: float
    kernels_unchanged: bool
    parts: list[WallPartRecord]


class PartChangeRecord(JsonRecord):
    name: str
    before_ns: Annotated[float, At("before.time_ns")]
    after_ns: Annotated[float, At("after.time_ns")]
    launches_before: Annotated[float, At("before.launches")]
    launches_after: Annotated[float, At("after.launches")]


class UntracedRecord(JsonRecord):
    """Estimates for the same steps as `wall`, without the tracer. `bound_by` is before and after."""

    before_ns: Annotated[float, At("untraced_ns.before")]
    after_ns: Annotated[float, At("untraced_ns.after")]
    bound_by: Annotated[list[str], At("gpu_bound", lambda both: ["gpu" if gpu else "host" for gpu in both])]


def _by(part: str) -> At:
    return At(then=lambda comparison: changes_by(comparison, part))


class ComparisonRecord(JsonRecord):
    """Why one run is faster than another. Of more than two: the first against the last, with `steps`."""

    schema: Version
    before: Annotated[str, At("before.name")]
    after: Annotated[str, At("after.name")]
    headline: str
    measure: str
    before_ns: float | None
    after_ns: float | None
    speedup: Speedup
    speedup_interval: SpeedupInterval
    verdict: Verdict
    accuracy_loss: AccuracyLossRecord | None
    causes: list[CauseRecord]
    unexplained: float | None
    inferred_causes: Annotated[list[CauseRecord], At("inferred")]
    pairs: list[PairRecord]
    ranges: list[RangeChangeRecord]
    operators: Annotated[list[PartChangeRecord], _by("operator")]
    modules: Annotated[list[PartChangeRecord], _by("module")]
    categories: Annotated[list[PartChangeRecord], _by("category")]
    wall: WallRecord | None
    untraced: Annotated[UntracedRecord | None, At(then=lambda found: found.wall and found.step_change)]
    serving: Annotated[list[FigureChangeRecord] | None, At("serving.figures", dict.values)]
    server: "ComparisonRecord | None"
    warnings: list[str]
    command: str | None
    steps: list["ComparisonRecord"] | UnsetType = UNSET
    regressions: list[str] | UnsetType = UNSET


def ladder_record(ladder: Ladder, regressions: list[str] | None = None) -> ComparisonRecord:
    """`regressions` are None where there is no gate."""
    steps = list(map(ComparisonRecord.of, ladder.steps)) if len(ladder.steps) > 1 else UNSET
    gate = UNSET if regressions is None else regressions
    return ComparisonRecord.of(ladder.overall, steps=steps, regressions=gate)
