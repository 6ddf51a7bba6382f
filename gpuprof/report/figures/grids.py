"""Sweeps and interactions, as heat maps and curves."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from gpuprof import units
from gpuprof.analysis.suites.family_variants import VariantAnalysis
from gpuprof.analysis.suites.sweeps import Sweep, setting_in_words
from gpuprof.analysis.timing.ablation import Interaction
from gpuprof.plain_text import for_chart
from gpuprof.report.figures import theme
from gpuprof.report.figures.bars import Bar, bars
from gpuprof.report.figures.theme import Figure, Spec

Value = TypeVar("Value")
Grid = Sequence[Sequence[Value]]

_CELL_HEIGHT = 46


def sweep_figure(sweep: Sweep) -> Figure:
    """A curve over one axis, a heat map over two, and a list over more. Some setting must have a time."""
    if len(sweep.axes) == 1:
        return _curve(sweep)
    if len(sweep.axes) == 2:
        return _heat_map(sweep)
    ranked = sorted(sweep.points, key=_time)
    return bars([Bar(setting_in_words(p), _time(p), ", ".join(_facts(p)), p is sweep.best) for p in ranked])


def interaction_figure(interactions: Sequence[Interaction], label: Callable[[str], str]) -> Figure:
    """A row for each pair of optimizations: the first one's gain without the second, and with it."""
    gains = [(found.without, found.together) for found in interactions]
    logs = [[math.log(gain.value) for gain in row] for row in gains]
    largest = max(0.1, *(abs(value) for row in logs for value in row))
    cells = _cells(
        logs,
        [[units.factor(gain.value) for gain in row] for row in gains],
        [[gain.as_factor() for gain in row] for row in gains],
        colorscale=[[0, theme.ORANGE_TINT], [0.5, theme.WASH], [1, theme.BLUE_TINT]],
        zmin=-largest,
        zmax=largest,
    )
    return theme.figure(
        [cells],
        height=40 + 36 * len(gains),
        x=theme.named_axis(["A without B", "A with B"]) | {"side": "top"},
        y=theme.row_axis([f"A: {label(i.optimization)}, B: {label(i.other)}" for i in interactions]),
        margin={"l": 8, "r": 8, "t": 30, "b": 4},
    )


def _heat_map(sweep: Sweep) -> Figure:
    points = {tuple(map(p.result.setting.get, sweep.axes)): p for p in (*sweep.skipped, *sweep.points)}
    rows, columns = (sorted({key[i] for key in points}, key=lambda value: value or 0) for i in (0, 1))
    grid = [[points.get((row, column)) for column in columns] for row in rows]

    def text(point: VariantAnalysis | None) -> str:
        if not (point and point.time_ns):
            return point.result.status if point else ""
        time, *rest = map(for_chart, _facts(point))
        return "<br>".join([f"<b>{time} (best)</b>" if point is sweep.best else time, *rest])

    cells = _cells(
        [[-math.log(_time(p)) if p and p.time_ns else None for p in row] for row in grid],
        [list(map(text, row)) for row in grid],
        [[theme.hover(setting_in_words(p), *_facts(p)) if p else "" for p in row] for row in grid],
        colorscale=[[0, theme.WASH], [1, theme.BLUE_TINT]],
    )
    return theme.figure(
        [cells],
        height=60 + _CELL_HEIGHT * len(rows),
        x=theme.named_axis(list(map(str, columns)), sweep.axes[1]),
        y=theme.row_axis(list(map(str, rows)), sweep.axes[0]),
    )


def _cells(values: Grid[float | None], texts: Grid[str], hovers: Grid[str], **colors: object) -> Spec:
    return {
        "type": "heatmap",
        "z": values,
        "text": texts,
        "texttemplate": "%{text}",
        "textfont": {"color": theme.INK, "size": 12},
        "hovertext": hovers,
        "xgap": 3,
        "ygap": 3,
        "showscale": False,
        **colors,
    }


def _curve(sweep: Sweep) -> Figure:
    (name,) = sweep.axes
    points = sorted(sweep.points, key=lambda point: point.result.setting.get(name, 0))
    seconds = [_time(point) / 1e9 for point in points]
    trace = {
        "type": "scatter",
        "mode": "lines+markers+text",
        "x": list(range(len(points))),
        "y": seconds,
        "line": {"color": theme.BLUE},
        "marker": {"size": [13 if point is sweep.best else 7 for point in points]},
        "text": [units.duration(_time(point)) + " (best)" * (point is sweep.best) for point in points],
        "textposition": "top center",
        "textfont": {"color": theme.INK},
        "hovertext": [theme.hover(setting_in_words(point), *_facts(point)) for point in points],
    }
    settings = [str(point.result.setting.get(name, "")) for point in points]
    return theme.figure(
        [trace],
        height=240,
        x=theme.named_axis(settings, name) | {"range": [-0.5, len(points) - 0.5]},
        y=theme.axis("Time", range=[0, 1.25 * max(seconds)], tickformat="~s", ticksuffix="s"),
    )


def _time(point: VariantAnalysis) -> float:
    return point.time_ns.value if point.time_ns else math.inf


def _facts(point: VariantAnalysis) -> list[str]:
    if not point.time_ns:
        return [point.result.reason or point.result.status]
    occupancy = [f"occ. {units.percent(found.theoretical)}"] if (found := point.occupancy) else []
    return [units.duration(point.time_ns.value), *occupancy]
