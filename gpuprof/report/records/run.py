"""What `gpuprof report --format json` prints."""

from typing import Annotated

from gpuprof.analysis.performance.advice import predicted_bounds
from gpuprof.analysis.run_advice import RunAdvice
from gpuprof.report.records.family import FamilyRecord, ManyProblemsRecord
from gpuprof.report.records.kernel import AdviceRecord, HotLineRecord, KernelRecord
from gpuprof.report.records.launching import ClocksRecord, LaunchCostsRecord, TimelineRecord
from gpuprof.report.records.ranks import RanksRecord, of_every_rank
from gpuprof.report.records.record import At, JsonRecord, Version
from gpuprof.report.records.serving import ServingRecord
from gpuprof.report.records.step import OperatorRecord, PartRecord, StepRecord


def _advised(advice: RunAdvice) -> list[int]:
    return [entry.index for each in advice.opportunities for entry in each.kernels]


class DeviceRecord(JsonRecord):
    name: str | None
    cc: str | None
    sm_count: int | None


class CeilingRecord(JsonRecord):
    resource: str
    per_second: float
    source: str
    method: str


class RunAdviceRecord(AdviceRecord):
    """The speedup is of the whole run, of a trace's untraced step, or of the variant or rank in `scope`.

    `kernels` index the report's.
    """

    predicted_speedup: float
    predicted_interval: Annotated[list[float], At("predicted_speedup", predicted_bounds)]
    scope: str | None
    kernels: Annotated[list[int], At(then=_advised)]
    lines: list[HotLineRecord]


class RangeAdviceRecord(JsonRecord):
    cause: str
    predicted_speedup: float


class RangeRecord(JsonRecord):
    name: str
    launches: int
    duration_ns: float | None
    share: float | None
    kernels: Annotated[list[int], At("own_kernels", lambda kernels: [entry.index for entry in kernels])]
    advice: list[RangeAdviceRecord]
    ranges: Annotated[list["RangeRecord"], At("children")]


class CopyRecord(JsonRecord):
    """Sums over the whole run. `kind` is "copy" or "migration", and a memset has no direction."""

    kind: str
    direction: str | None
    host_memory: str | None
    count: int | None
    duration_ns: float | None
    bytes: int | None


class PageFaultsRecord(JsonRecord):
    cpu: int | None
    gpu: int | None


class ReportRecord(JsonRecord):
    """What limits each kernel of a run, and what to try next."""

    schema: Version
    name: Annotated[str, At("run.name")]
    devices: Annotated[list[DeviceRecord], At("run.devices")]
    timer: Annotated[str | None, At("kernels", lambda kernels: kernels[0].kernel.timer if kernels else None)]
    launches: Annotated[int, of_every_rank("launches")]
    duration_ns: Annotated[float | None, of_every_rank("duration_ns")]
    counter_coverage: float | None
    advice: list[RunAdviceRecord]
    kernels: list[KernelRecord]
    ranges: list[RangeRecord]
    operators: Annotated[list[OperatorRecord], At("totals.operators")]
    modules: Annotated[list[PartRecord], At("totals.modules")]
    step: Annotated[StepRecord | None, At(then=lambda found: found.step if found.run.has_wall_time else None)]
    ceilings: list[CeilingRecord]
    families: list[FamilyRecord]
    many_problems: list[ManyProblemsRecord]
    timelines: Annotated[list[TimelineRecord], of_every_rank("timelines")]
    ranks: RanksRecord | None
    serving: ServingRecord | None
    clocks: list[ClocksRecord]
    copies: list[CopyRecord]
    page_faults: Annotated[PageFaultsRecord | None, At("run.page_faults")]
    launch_costs: LaunchCostsRecord | None
    collect_command: Annotated[str | None, At("command")]
    warnings: list[str]
