"""What a suite run says of each variant on one problem."""

from collections import Counter
from dataclasses import dataclass

from gpuprof.analysis.changes.accuracy import AccuracyLoss
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.resources.occupancy import Occupancy, occupancy_of
from gpuprof.analysis.suites.vendors import Sustained, VendorRatio, sustained_of
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.model import VariantResult


@dataclass(frozen=True)
class VariantAnalysis:
    """One that is not "ok" has no time, and so none of what follows from a time."""

    result: VariantResult  # its status, error, peak memory, energy and samples
    time_ns: Estimate | None = None  # the median
    speedup: Estimate | None = None  # over the baseline
    parent: str | None = None
    vs_vendors: tuple[VendorRatio, ...] = ()  # the fastest of its own numerics first
    kernels: tuple[MeasuredKernel, ...] = ()  # as profiled, or else one that stands for the event timings
    accuracy_loss: AccuracyLoss | None = None  # against the baseline
    tokens: int | None = None  # that one step handles

    @property
    def name(self) -> str:
        return self.result.name

    @property
    def vs_vendor(self) -> VendorRatio | None:
        """The ratio that may be quoted: one in which cheaper arithmetic earns nothing."""
        return next((versus for versus in self.vs_vendors if versus.same_numerics or versus.per_byte), None)

    @property
    def sustained(self) -> Sustained | None:
        return sustained_of(self.result)

    @property
    def tokens_per_second(self) -> float | None:
        return self._rate(self.tokens)

    @property
    def joules_per_token(self) -> float | None:
        return self.result.energy_joules / self.tokens if self.result.energy_joules and self.tokens else None

    @property
    def flops_per_second(self) -> float | None:
        return self._rate(self.result.flops)

    @property
    def bytes_per_second(self) -> float | None:
        return self._rate(self.result.bytes)

    @property
    def occupancy(self) -> Occupancy | None:
        """Of its longest kernel."""
        return occupancy_of(max(self.kernels, key=lambda k: k.total_ns or 0)) if self.kernels else None

    @property
    def throttling(self) -> dict[str, float]:
        """For each reason that held the clocks down, the fraction of the samples."""
        samples = self.result.samples
        counts = Counter(reason for sample in samples for reason in sample.throttle_reasons)
        return {reason: count / len(samples) for reason, count in counts.most_common()}

    def _rate(self, work: float | None) -> float | None:
        return work / self.time_ns.value * 1e9 if work and self.time_ns else None


@dataclass(frozen=True)
class FairPair:
    """The fastest step and the fastest vendor of one kind of arithmetic."""

    numerics: tuple[str, ...]
    step: VariantAnalysis
    vendor: VariantAnalysis

    @property
    def versus(self) -> VendorRatio:
        return next(versus for versus in self.step.vs_vendors if versus.vendor == self.vendor.name)
