"""A panel's blocks as Dash components."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from dash import dcc, html, stringify_id

from dashboards.page import Button, Choice, Controls, Number
from gpuprof.report.blocks import Block
from gpuprof.report.html import to_html

_SEARCHABLE_OPTIONS = 8


def to_components(blocks: Iterable[Block | Controls]) -> list[Any]:
    components: list[Any] = []
    for _, group in groupby(blocks, key=lambda block: isinstance(block, Controls)):
        members = list(group)
        components += [_controls(block) for block in members if isinstance(block, Controls)]
        if markup := to_html(block for block in members if not isinstance(block, Controls)).strip():
            # One component: Dash is slow over a table's thousands of cells.
            components.append(_own("Markup", html=markup))
    return components


def control(found: Choice | Number | Button) -> Any:
    if isinstance(found, Button):
        return html.Button(found.label, **{"data-href": found.href})  # type: ignore[arg-type]
    if isinstance(found, Number):
        kind, name, target = "number", found.key, f"number-{found.key}"
        widget: Any = _own("Field", id=target, name=found.key, initial=found.initial, hint=found.placeholder)
    else:
        kind, widget = "wide" if found.wide else "menu", _menu(found)
        name, target = found.name or found.key, stringify_id(widget.id)
    label = html.Label(found.label, id=f"label-{name}", htmlFor=target)
    return html.Div([label, widget], id=f"field-{name}", className=f"field field-{kind}")


def _controls(block: Controls) -> html.Div:
    return html.Div(list(map(control, block.controls)), className="controls")


def _menu(choice: Choice) -> dcc.Dropdown:
    several = not isinstance(choice.value, str)
    return dcc.Dropdown(
        id={"key": choice.key, "clears": ",".join(choice.clears)},  # for `choose` in assets/address.js
        options=[{"value": value, "label": text} for value, text in choice.options.items()],
        value=choice.value,
        multi=several,
        clearable=several,
        searchable=len(choice.options) > _SEARCHABLE_OPTIONS,
        placeholder="None",
        maxHeight=420,
    )


def _own(kind: str, **props: str) -> dict[str, Any]:
    """One of those in assets/components.js."""
    return {"namespace": "gpuprof", "type": kind, "props": props}
