"""The rows of one table of ncu's source page."""

import re

from gpuprof.ingest.assembly import whole_number
from gpuprof.ingest.delimited import Header, key_of, split
from gpuprof.ingest.numbers import parse
from gpuprof.ingest.page import NcuPage
from gpuprof.ingest.sass import NOT_STALLED
from gpuprof.model import Instruction

_COUNTS = {  # each by its labels, the newest first, and by its metric's name
    "executions": ("instructions executed", "inst executed"),
    "thread_executions": ("predicated on thread instructions executed", "thread inst executed true"),
    "samples": (
        "# samples",
        "warp stall sampling (all samples)",
        "warp stall sampling (all cycles)",
        "sampling data (all)",
    ),
    "global_sectors": ("l2 theoretical sectors global", "memory l2 theoretical sectors global"),
    "ideal_sectors": ("l2 theoretical sectors global ideal", "memory l2 theoretical sectors global ideal"),
    "shared_wavefronts": ("l1 wavefronts shared", "memory l1 wavefronts shared"),
    "ideal_wavefronts": ("l1 wavefronts shared ideal", "memory l1 wavefronts shared ideal"),
}
_STATE = re.compile(r"stall ([a-z ]+)")
_ABBREVIATED = {
    "dispatch": "dispatch_stall",
    "gmma": "warpgroup_arrive",
    "imc": "imc_miss",
    "lg": "lg_throttle",
    "long sb": "long_scoreboard",
    "math": "math_pipe_throttle",
    "mio": "mio_throttle",
    "no inst": "no_instructions",
    "short sb": "short_scoreboard",
    "sleep": "sleeping",
    "tex": "tex_throttle",
}
_ADDRESS = re.compile(r"0x[0-9a-f]{1,15}", re.IGNORECASE)
_LINE_AS_PRINTED = re.compile(
    r'"([1-9][0-9]{0,8})","(.*?)","-","-",'
)  # ncu leaves the source's quotes as they are
_NO_SOURCE = "<Unable to open source file>"
_LARGEST_COUNT = 1e18
_DAMAGED = "Rows of the source page are cut off or damaged, and were left out. Export it again."


class InstructionColumns:
    def __init__(self, header: Header, file: str) -> None:
        keys = [key_of(name.replace("-", " ")) for name in header.names]
        self._delimiter, self._file = header.delimiter, file
        self._width = max(index for index, key in enumerate(keys) if key) + 1
        self._address, self._line_number = keys.index("address"), header.find("line no")
        # With lines of source there are two such columns, and the source is the one beside its number.
        sources = [index for index, key in enumerate(keys) if key == "source"]
        sources.sort(key=lambda index: abs(index - (self._line_number or 0)))
        self._text, self._sass = sources[0], sources[-1]
        self._counts = {
            name: at
            for name, labels in _COUNTS.items()
            if (at := Header(keys, header.delimiter).find(*labels)) is not None
        }
        self._states = {
            _ABBREVIATED.get(found[1], found[1].replace(" ", "_")): index
            for index, key in enumerate(keys)
            if (found := _STATE.fullmatch(key))
        }
        self._line: tuple[int | None, str] = (None, "")

    def read(self, line: str, page: NcuPage) -> Instruction | None:
        """None for a line of source, which the instructions after it belong to, and for any other row."""
        if as_printed := _LINE_AS_PRINTED.match(line):
            self._line = int(as_printed[1]), as_printed[2].strip()
            return None
        cells = split(line, self._delimiter)
        at = self._line_number
        if at is not None and len(cells) > max(at, self._text) and (number := whole_number(cells[at])):
            self._line = number, cells[self._text]
            return None
        if len(cells) <= self._address or not _ADDRESS.fullmatch(cells[self._address]):
            return None
        try:
            if len(cells) < self._width or any(cells[self._width :]) or line.count('"') % 2:
                raise ValueError(line)
            return self._instruction(cells)
        except ValueError:
            page.lose(_DAMAGED)
            return None

    def _instruction(self, cells: list[str]) -> Instruction:
        counts = {name: _count(cells[index]) for name, index in self._counts.items()}
        states = {state: _count(cells[index]) or 0 for state, index in self._states.items()}
        sampled = {state: samples for state, samples in sorted(states.items()) if samples}
        ready = sum(states[state] for state in NOT_STALLED) if states.keys() >= set(NOT_STALLED) else None
        number, text = self._line if self._file else (None, "")
        return Instruction(
            0,
            int(cells[self._address], 16),
            cells[self._sass],
            self._file if number else None,
            number,
            "" if text == _NO_SOURCE else text,
            executions=counts.get("executions"),
            thread_executions=counts.get("thread_executions"),
            samples=counts.get("samples"),
            stall_samples=_excess(counts.get("samples"), ready),
            states=tuple(sampled),
            state_samples=tuple(sampled.values()),
            global_sectors=counts.get("global_sectors"),
            excess_global_sectors=_excess(counts.get("global_sectors"), counts.get("ideal_sectors")),
            shared_wavefronts=counts.get("shared_wavefronts"),
            excess_shared_wavefronts=_excess(counts.get("shared_wavefronts"), counts.get("ideal_wavefronts")),
        )


def _count(cell: str) -> float | None:
    """A count is whole, so the mark in "8.256" stands for thousands in any locale."""
    if cell in ("", "-", "n/a"):
        return None
    value = parse(cell, None)
    if "%" in cell or not 0 <= value <= _LARGEST_COUNT or value % 1:
        raise ValueError(cell)
    return value


def _excess(total: float | None, useful: float | None) -> float | None:
    return None if total is None or useful is None else max(total - useful, 0.0)
