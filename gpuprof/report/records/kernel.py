"""One kernel's roofline, occupancy and diagnosis."""

from typing import Annotated

from gpuprof.analysis.performance.advice import predicted_bounds
from gpuprof.report.records.instructions import CodeRecord
from gpuprof.report.records.record import At, JsonRecord


class RooflinePointRecord(JsonRecord):
    level: str
    intensity: float | None
    ridge: float | None
    attainable_flops_per_second: Annotated[float | None, At("attainable")]


class UsageRecord(JsonRecord):
    resource: str
    per_launch: Annotated[float | None, At("amount")]
    per_second: float | None
    ceiling: Annotated[float | None, At("ceiling.per_second")]
    ceiling_source: Annotated[str | None, At("ceiling.source")]
    share: float | None
    basis: str


class RooflineRecord(JsonRecord):
    bound: str | None
    verdict: str
    flops_per_second: float | None
    nearest_roof: Annotated[str | None, At("nearest.resource")]
    share_of_roof: float | None
    above_roof: bool
    points: list[RooflinePointRecord]
    compute: list[UsageRecord]
    memory: list[UsageRecord]
    notes: list[str]


class RetuningRecord(JsonRecord):
    change: str
    blocks_per_sm: Annotated[int, At("result.blocks_per_sm")]
    theoretical: Annotated[float, At("result.theoretical")]


class OccupancyRecord(JsonRecord):
    blocks_per_sm: Annotated[int, At("occupancy.blocks_per_sm")]
    theoretical: Annotated[float, At("occupancy.theoretical")]
    achieved: Annotated[float | None, At("occupancy.achieved")]
    limiters: Annotated[list[str], At("occupancy.limiters")]
    limits: Annotated[dict[str, int], At("occupancy.limits")]
    waves: Annotated[float | None, At("occupancy.waves")]
    tail_share: Annotated[float | None, At("occupancy.tail_share")]
    next_block: RetuningRecord | None
    better_block_size: RetuningRecord | None


class LoadRecord(JsonRecord):
    resource: str
    label: str
    of_peak: float | None


class StallRecord(JsonRecord):
    reason: Annotated[str, At("key")]
    label: str
    share: float


class EfficiencyRecord(JsonRecord):
    share: float
    flagged: bool


class TensorUseRecord(JsonRecord):
    of_peak: float | None
    of_flops: float | None


class AdviceRecord(JsonRecord):
    cause: str
    predicted_speedup: Annotated[float, At("speedup")]
    predicted_interval: Annotated[list[float], At("speedup", predicted_bounds)]
    evidence: str
    change: str
    confidence: str
    is_guess: bool


class DiagnosisRecord(JsonRecord):
    limiter: LoadRecord | None
    at_roof: bool
    loads: list[LoadRecord]
    stalls: list[StallRecord]
    global_efficiency: EfficiencyRecord | None
    shared_efficiency: EfficiencyRecord | None
    tensor_use: TensorUseRecord | None
    advice: list[AdviceRecord]


class HotLineRecord(JsonRecord):
    """Without line information `file` is empty, `line` is 0, and `text` is the SASS at `address`."""

    file: str
    line: int
    text: str
    measure: str
    share: float
    address: int | None
    waits_for: Annotated[str | None, At("kind")]
    waits_at: str | None


class ProfiledRecord(JsonRecord):
    """A traced kernel as ncu measured it. Its roofline and diagnosis are of this time."""

    timer: str
    launches: Annotated[int, At("profiled_rows", len)]
    mean_duration_ns: Annotated[float | None, At("duration_ns")]


class KernelRecord(JsonRecord):
    """Its time, FLOPs and bytes are summed over its launches."""

    name: Annotated[str, At("kernel.name")]
    short_name: Annotated[str, At("kernel.short_name")]
    ranges: Annotated[list[str], At("kernel.ranges")]
    rank: Annotated[int | None, At("kernel.rank")]
    grid: Annotated[list[int] | None, At("kernel.grid")]
    block: Annotated[list[int] | None, At("kernel.block")]
    launches: Annotated[int, At("kernel.launches")]
    duration_ns: Annotated[float | None, At("kernel.total_ns")]
    profiled: Annotated[ProfiledRecord | None, At("kernel.profiled")]
    share: float | None
    flops: float | None
    precision: Annotated[str | None, At("roofline.precision")]
    dram_bytes: float | None
    limited_by: str | None
    verdict: str
    roofline: RooflineRecord
    occupancy: Annotated[OccupancyRecord | None, At(then=lambda entry: entry.occupancy and entry)]
    diagnosis: DiagnosisRecord
    hot_lines: list[HotLineRecord]
    instructions: Annotated[CodeRecord | None, At("code", lambda code: code if code.has_sass else None)]
