"""A suite's family on one problem."""

from collections.abc import Iterable
from typing import Annotated

from gpuprof.analysis import wording
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.analysis.timing.estimate import Verdict
from gpuprof.report.records.comparison import AccuracyLossRecord, CauseRecord, MovedCounterRecord
from gpuprof.report.records.record import At, JsonRecord, Speedup, SpeedupInterval, interval


def _names(variants: Iterable[VariantAnalysis]) -> list[str]:
    return [variant.name for variant in variants]


def _factors(found: FamilyAnalysis) -> list["FactorRecord"]:
    return [
        FactorRecord.of(
            each,
            inferred_factor=found.inferred_factor(each),
            accuracy_loss=found.accuracy_loss_of(each),
            reason=ReasonRecord.of(reason) if (reason := found.reason_for(each)) else None,
        )
        for each in found.factors
    ]


def _interactions(found: FamilyAnalysis) -> list["InteractionRecord"]:
    return [
        InteractionRecord.of(each, sentence=wording.interaction(each, found.family.is_ablation))
        for each in found.interactions
    ]


def _tried(found: FamilyAnalysis) -> list["TriedAdviceRecord"]:
    measured = ((advice, found.measured_alone(advice)) for advice in found.problem.advice)
    return [
        TriedAdviceRecord.of(
            advice, speedup=gain and gain.value, speedup_interval=gain and [gain.low, gain.high]
        )
        for advice, gain in measured
    ]


class VendorRatioRecord(JsonRecord):
    vendor: str
    ratio: Annotated[float, At("ratio.value")]
    ratio_interval: Annotated[list[float], interval("ratio")]
    per_byte: bool
    same_numerics: bool


class SustainedRecord(JsonRecord):
    """Means over `seconds` of running back to back."""

    seconds: float
    duration_ns: float
    sm_clock_hz: float | None
    watts: float | None
    throttle_reasons: list[str]


class FairPairRecord(JsonRecord):
    """The fastest step and the fastest vendor that have these `numerics`."""

    numerics: list[str]
    step: Annotated[str, At("step.name")]
    vendor: Annotated[str, At("vendor.name")]
    ratio: Annotated[float, At("versus.ratio.value")]
    ratio_interval: Annotated[list[float], interval("versus.ratio")]
    per_byte: Annotated[bool, At("versus.per_byte")]
    sustained_ratio: Annotated[float | None, At("versus.sustained.value")]
    sustained_ratio_interval: Annotated[list[float] | None, interval("versus.sustained")]


class ManyProblemsRecord(JsonRecord):
    """A family's `best_vs_vendor` over the `problems` that have one."""

    family: str
    problems: Annotated[list[str], At("ratios")]
    geometric_mean: Annotated[float, At("geometric_mean.value")]
    geometric_mean_interval: Annotated[list[float], interval("geometric_mean")]
    worst: Annotated[float, At("worst.ratio.value")]
    worst_problem: str


class VariantRecord(JsonRecord):
    name: str
    role: Annotated[str, At("result.role")]
    status: Annotated[str, At("result.status")]
    reason: Annotated[str | None, At("result.reason")]
    optimizations: Annotated[list[str], At("result.optimizations")]
    setting: Annotated[dict[str, int], At("result.setting")]
    parent: str | None
    samples: Annotated[int, At("result.sample_count")]
    duration_ns: Annotated[float | None, At("time_ns.value")]
    duration_ns_interval: Annotated[list[float] | None, interval("time_ns")]
    speedup: Speedup
    speedup_interval: SpeedupInterval
    vs_vendors: list[VendorRatioRecord]
    flops_per_second: float | None
    bytes_per_second: float | None
    occupancy: Annotated[float | None, At("occupancy.theoretical")]
    error: Annotated[float | None, At("result.error")]
    peak_memory_bytes: Annotated[int | None, At("result.peak_memory_bytes")]
    energy_joules: Annotated[float | None, At("result.energy_joules")]
    throttling: dict[str, float]
    accuracy_loss: AccuracyLossRecord | None
    tokens_per_second: float | None
    joules_per_token: float | None
    sustained: SustainedRecord | None


class ReasonRecord(JsonRecord):
    """Inferred from the traces of two combinations."""

    before: str
    after: str
    cause: str | None
    confidence: str | None
    evidence: str | None
    now_bound_by: str | None


class TriedAdviceRecord(JsonRecord):
    switch: str
    change: str
    changes_numerics: bool
    predicted_speedup: float | None
    speedup: float | None
    speedup_interval: list[float] | None


class FactorRecord(JsonRecord):
    optimizations: list[str]
    factor: Speedup
    factor_interval: SpeedupInterval
    verdict: Annotated[Verdict, At("speedup.verdict")]
    basis: Annotated[str, At(then=lambda _: "measured")]
    inferred_factor: float | None
    accuracy_loss: AccuracyLossRecord | None
    reason: ReasonRecord | None


class LadderStepRecord(JsonRecord):
    before: Annotated[str, At("parent")]
    after: Annotated[str, At("child")]
    optimizations: Annotated[list[str], At("added")]
    speedup: Speedup
    speedup_interval: SpeedupInterval
    verdict: Annotated[Verdict, At("speedup.verdict")]
    accuracy_loss: AccuracyLossRecord | None
    counters_moved: Annotated[list[MovedCounterRecord], At("moved")]
    inferred_causes: Annotated[list[CauseRecord] | None, At("inferred")]


class InteractionRecord(JsonRecord):
    optimization: str
    other: str
    factor_without: Annotated[float, At("without.value")]
    factor_with: Annotated[float, At("together.value")]
    strength: Annotated[float, At("strength.value")]
    strength_interval: Annotated[list[float], interval("strength")]
    sentence: str


class SweepRecord(JsonRecord):
    """Its settings are among the variants, under these names."""

    name: str
    summary: str
    axes: list[str]
    best: Annotated[str | None, At("best.name")]
    ties: Annotated[list[str], At("ties", _names)]
    timed: Annotated[list[str], At("points", _names)]
    skipped: Annotated[list[str], At("skipped", _names)]
    likeliest_reasons: dict[str, str]


class FamilyRecord(JsonRecord):
    name: str
    problem: Annotated[str, At("problem.name")]
    sizes: Annotated[dict[str, int], At("problem.sizes")]
    tokens: Annotated[int | None, At("problem.tokens")]
    cache: Annotated[str, At("family.cache")]
    timing: Annotated[str, At("family.timing")]
    headline: str
    baseline: Annotated[str | None, At("baseline.name")]
    best: Annotated[str | None, At("best.name")]
    speedup: Annotated[float | None, At("best.speedup.value")]
    speedup_interval: Annotated[list[float] | None, interval("best.speedup")]
    accuracy_loss: Annotated[AccuracyLossRecord | None, At("best.accuracy_loss")]
    vendor: Annotated[str | None, At("best_vs_vendor.vendor")]
    best_vs_vendor: Annotated[float | None, At("best_vs_vendor.ratio.value")]
    best_vs_vendor_interval: Annotated[list[float] | None, interval("best_vs_vendor.ratio")]
    best_vs_vendor_variant: Annotated[str | None, At("best_vs_vendor.variant")]
    sustained_vs_vendor: Annotated[float | None, At("best_vs_vendor.sustained.value")]
    fair_pairs: list[FairPairRecord]
    variants: list[VariantRecord]
    factors: Annotated[list[FactorRecord], At(then=_factors)]
    factors_to: Annotated[str | None, At("end.name")]
    method: Annotated[str | None, At("family.method")]
    steps: list[LadderStepRecord]
    interactions: Annotated[list[InteractionRecord], At(then=_interactions)]
    sweeps: list[SweepRecord]
    tried_advice: Annotated[list[TriedAdviceRecord], At(then=_tried)]
    notes: list[str]
