"""What the timeline says of each event."""

from functools import cached_property

import numpy as np

from gpuprof import units
from gpuprof.analysis.arrays import filled, numbered
from gpuprof.analysis.kernels import kernel_of_each_event
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.programs.places import Places
from gpuprof.libraries import is_collective
from gpuprof.model import Event, Scope, Table
from gpuprof.model.table import Indices
from gpuprof.model.timeline import GPU_KINDS
from gpuprof.plain_text import for_terminal
from gpuprof.report.exports.events import Describer
from gpuprof.report.figures.colors import COLLECTIVE, EVENT_KINDS
from gpuprof.report.scenes.scene import Label

_OF_A_LAUNCH = ("grid", "block", "registers", "shared_bytes")


class Labels:
    """Each method gives places in `listed`."""

    def __init__(self, analysis: Analysis) -> None:
        self.listed: list[Label] = []
        self._analysis, self._describer = analysis, Describer(analysis)
        self._scopes, self._places = list(analysis.run.scopes), Places(analysis.run)

    def add(self, labels: list[Label]) -> Indices:
        self.listed += labels
        return np.arange(len(self.listed) - len(labels), len(self.listed))

    def of_host(self, events: Table[Event]) -> Indices:
        """A call reads the same wherever it is made."""
        firsts, numbers = numbered(
            [events.codes("name")[0], events.numbers("scope") * ~events.has("kind", "call")]
        )
        return self.add([self._label(event) for event in events.take(firsts)])[numbers]

    def of_work(self, events: Table[Event], rows: Indices) -> Indices:
        """`rows` are theirs in the run."""
        kernels = self._kernels[rows]
        traits = [events.codes(name)[0] for name in ("kind", "name", "direction", "collective")]
        traits += [filled(events.numbers(name), -1) for name in ("scope", "bytes")]
        firsts, numbers = numbered([*traits, kernels])
        described = zip(events.take(firsts), kernels[firsts].tolist(), strict=True)
        return self.add([self._label(event, kernel) for event, kernel in described])[numbers]

    def _label(self, event: Event, kernel: int = -1) -> Label:
        name = self._describer.name(event)
        name = name.removeprefix("nn.Module: ") if event.kind == "module" else name
        around = self._around(event.scope) if event.kind in GPU_KINDS else ()
        kind = COLLECTIVE if event.kind == "kernel" and is_collective(event.name) else EVENT_KINDS[event.kind]
        return Label(name, kind, self._facts(event, name), around, kernel if kernel >= 0 else None)

    def _facts(self, event: Event, name: str) -> dict[str, str]:
        details, place = self._describer.details(event), self._places[event.scope]
        on_gpu, size = event.kind in GPU_KINDS, event.bytes
        launch = (f"{key.replace('_', ' ')} {details[key]}" for key in _OF_A_LAUNCH if key in details)
        facts = {
            "Operator": details.get("operator"),
            "Shapes": (on_gpu or event.kind == "operator") and place.operator and _shapes(place.operator),
            "Module": details.get("module"),
            "Source": on_gpu and place.line and for_terminal(place.line),
            "Collective": details.get("collective"),
            "Size": size is not None and units.size(size),
            "Direction": details.get("direction"),
            "Launch": ", ".join(launch),
            "Function": details.get("function") != name and details.get("function"),
        }
        return {fact: str(value) for fact, value in facts.items() if value}

    def _around(self, row: int) -> list[str]:
        """Without Python's functions, of which there may be a hundred."""
        names = []
        while (scope := self._scopes[row]).kind != "root":
            names += [for_terminal(scope.name)] * (scope.kind != "function")
            row = scope.parent
        return names[::-1]

    @cached_property
    def _kernels(self) -> Indices:
        """For each of the run's events, its measured kernel."""
        return kernel_of_each_event(self._analysis.run, [entry.kernel for entry in self._analysis.kernels])


def _shapes(operator: Scope) -> str:
    return ", ".join("x".join(map(str, shape)) for shape in operator.shapes or () if shape)
