"""Whether a speedup was paid for in accuracy, by the errors that were recorded."""

from dataclasses import dataclass

from gpuprof.analysis.evidence import Unit
from gpuprof.model import VariantResult

_SEVERAL_TIMES = 3  # another order of summation, or one rounding more, changes an error by less
_NEGLIGIBLE = 1e-4  # above FP32's rounding in a long sum, and below TF32's and FP16's


@dataclass(frozen=True)
class AccuracyLoss:
    """Relative errors."""

    before: float
    after: float

    def __str__(self) -> str:
        return f"{error_text(self.before)} to {error_text(self.after)}"


def accuracy_loss(before: VariantResult | None, after: VariantResult | None) -> AccuracyLoss | None:
    if not (before and after) or before.error is None or after.error is None:
        return None
    is_lost = after.error >= max(_SEVERAL_TIMES * before.error, _NEGLIGIBLE)
    return AccuracyLoss(before.error, after.error) if is_lost and after.status == "ok" else None


def error_text(error: float) -> str:
    return Unit.SCIENTIFIC.show(error) if error else "0"
