"""The causes of a speedup, and the counters that moved with it."""

import math
from collections.abc import Sequence

from gpuprof import units
from gpuprof.analysis.effect import Effect
from gpuprof.analysis.evidence import Evidence, Unit
from gpuprof.analysis.performance.moved import MovedCounter
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.analysis.wording import short_name
from gpuprof.report.blocks import Chart
from gpuprof.report.clipping import clipped
from gpuprof.report.figures.waterfall import WaterfallBar, waterfall
from gpuprof.report.sections.common import interval
from gpuprof.report.tables import Cell, Column, TableBlock, table

Effects = Sequence[Effect]

_NOTICEABLE = 0.005  # of log time
_MUCH_ASSIGNED = 0.1
_IN_A_TABLE = {Unit.COUNT: Unit.EXACT, Unit.WHOLE: Unit.EXACT, Unit.TIMES_IDEAL: Unit.FACTOR}


def cause_chart(effects: Effects, speedup: Estimate, over: str, total: str = "Total") -> Chart:
    bars = [WaterfallBar(short_name(e.cause, e.is_switch), e.factor, e.basis, e.interval) for e in effects]
    bars += [WaterfallBar("unexplained", rest, "unexplained") for rest in _unexplained(effects, speedup)]
    return Chart(lambda: waterfall(bars, WaterfallBar.measured(total, speedup), over, {}))


def cause_table(effects: Effects, speedup: Estimate | None, inferred: Effects = ()) -> TableBlock:
    """`inferred` is what the counters alone say, where the causes are measured."""
    by_counters = {effect.cause: effect.factor for effect in inferred}
    rest = _unexplained(effects, speedup) if speedup else []
    return table(
        [*effects, *(Effect("unexplained", factor, "inferred", Evidence(""), "") for factor in rest)],
        Column("Cause", lambda effect: short_name(effect.cause, effect.is_switch)),
        Column("Factor", lambda effect: effect.factor, Unit.FACTOR),
        Column("95% interval", lambda effect: interval(effect.interval)),
        Column("Range", lambda e: " to ".join(map(units.figures, e.bounds or ())) if e.counted else None),
        Column("Inferred from the ends", lambda effect: by_counters.get(effect.cause), Unit.FACTOR),
        Column(
            "Basis", lambda effect: effect.confidence and ("likeliest" if effect.is_guess else effect.basis)
        ),
        Column("Confidence", lambda effect: effect.confidence),
        Column("Evidence", _evidence),
    )


def _evidence(effect: Effect) -> Cell:
    text, counted = str(effect.evidence), effect.counted or effect.factor
    if not effect.is_guess and abs(math.log(effect.factor / counted)) > _MUCH_ASSIGNED:
        text += f" That counts for {units.factor(counted)}, and the rest is taken to follow from it."
    if not (where := effect.where):
        return Cell(text)
    return Cell(f"In {where}: {text}", brief=f"In {clipped(where)}: {text}")


def moved_table(moved: Sequence[MovedCounter]) -> TableBlock:
    def cell(value: float, unit: Unit) -> Cell:
        return Cell(value / 100 if unit is Unit.SHARE else value, _IN_A_TABLE.get(unit, unit))

    return table(
        moved,
        Column("Counter", lambda change: change.label),
        Column("Before", lambda change: cell(change.before, change.quantity.unit)),
        Column("After", lambda change: cell(change.after, change.quantity.unit)),
        Column("Ratio", lambda c: c.after / c.before if c.before and c.after else None, Unit.FACTOR),
    )


def _unexplained(effects: Effects, speedup: Estimate) -> list[float]:
    """The factor that the causes leave, if it is worth a row."""
    rest = speedup.value / math.prod(effect.factor for effect in effects)
    return [rest] if abs(math.log(rest)) > _NOTICEABLE else []
