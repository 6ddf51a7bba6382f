"""ncu's source page as CSV: each launch's SASS, alone or under its lines of source. It has no times."""

import re
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

import msgspec
import numpy as np

from gpuprof.ingest.assembly import Part, assemble
from gpuprof.ingest.delimited import CONSOLE_PROCESS, Header, header_in, key_of, split, widest_split
from gpuprof.ingest.lines import Lines
from gpuprof.ingest.ncu_source_rows import InstructionColumns
from gpuprof.ingest.page import LaunchHeading, NcuPage, recorded_counters
from gpuprof.ingest.sass import relative
from gpuprof.model import Counter, CounterTable, Instruction, Table

FORM = "ncu source page"
SIGNS = (r'address[" ]*[,;\t]', r'file path[" ]*[,;\t]')

_TITLE = re.compile(r'\s*"?(kernel name|function name|file path)[" ]*([,;\t])', re.IGNORECASE)
_HEADER = re.compile(r'\baddress[" ]*(?:[,;\t]|$)', re.IGNORECASE)
_ROW = re.compile(r'"?(?:0x[0-9a-f]+|[0-9]+)"?[,;\t]', re.IGNORECASE)
_MOST_LINES_ABOVE = 6  # titles and empty rows
_INSTRUCTION_BYTES = 16
_FUNCTIONS_APART = 4096  # bytes; a larger gap is where another function was loaded


@dataclass
class _Launch:
    name: str
    files: set[str] = field(default_factory=set)
    # By absolute address. Inlined code may be listed under two lines, and the later one is a report's.
    rows: dict[int, Instruction] = field(default_factory=dict)


def read(first: str, lines: Lines) -> Part | None:
    """None unless such a page starts on this line."""
    if not _starts_page(first, lines):
        return None
    lines.put_back(first)
    page, launches = NcuPage(FORM, lines.name), list[_Launch]()
    name, file, columns = "kernel", "", None
    for line in lines:
        is_row = _ROW.match(line)  # a line of source may look like any heading
        if title := _title(line):
            file, name = (title[1], name) if title[0] == "file path" else (file, title[1])
        elif not is_row and (header := _header(line)):
            columns = InstructionColumns(header, file)
            # A launch has a table for each file of its source, so a file that comes again starts another.
            if not (launches and file and launches[-1].name == name and file not in launches[-1].files):
                launches.append(_Launch(name))
            launches[-1].files.add(file)
        elif not is_row and (header_in(line) or CONSOLE_PROCESS.fullmatch(line.strip())):
            lines.put_back(line)
            break
        elif columns and (row := columns.read(line, page)):
            launches[-1].rows[row.address or 0] = row
    return _part(page, [launch for launch in launches if launch.rows])


def _starts_page(first: str, lines: Lines) -> bool:
    if not _title(first):
        return _header(first) is not None
    ahead = [line for _, line in zip(range(_MOST_LINES_ABOVE), lines, strict=False)]
    lines.put_back(*ahead)
    return any(map(_header, ahead))


def _title(line: str) -> tuple[str, str] | None:
    """What it gives, and its value. Without quotes, the commas in a kernel's name split it."""
    if not (found := _TITLE.match(line)):
        return None
    joined = list(accumulate(filter(None, split(line, found[2])[1:]), "{}, {}".format))
    whole = (text for text in joined if sum(map(text.count, "(<")) <= sum(map(text.count, ")>")))
    return next(((key_of(found[1]), text) for text in (*whole, *joined[-1:])), None)


def _header(line: str) -> Header | None:
    header = Header(*widest_split(line)) if _HEADER.search(line) else None
    return header if header and header.has("address", "source") else None


def _part(page: NcuPage, launches: list[_Launch]) -> Part:
    listings = [_listing(launch, index) for index, launch in enumerate(launches)]
    page.headings = [LaunchHeading(launch.name, id=str(index)) for index, launch in enumerate(launches)]
    if partial := [launch.name for launch, rows in zip(launches, listings, strict=True) if _has_gaps(rows)]:
        page.warnings.append(f"The source page lists only some of the instructions of {partial[-1]}.")
    part = assemble(page, _totals(listings))
    instructions = Table(Instruction, (row for rows in listings for row in rows))
    return replace(part, run=replace(part.run, instructions=instructions))


def _listing(launch: _Launch, index: int) -> list[Instruction]:
    entry = min(launch.rows) if any(launch.files) else next(iter(launch.rows))
    while entry - _INSTRUCTION_BYTES in launch.rows:  # the rows may have been sorted
        entry -= _INSTRUCTION_BYTES
    return [
        msgspec.structs.replace(row, launch=index, address=at - entry, sass=relative(row.sass or "", entry))
        for at, row in sorted(launch.rows.items())
    ]


def _has_gaps(rows: list[Instruction]) -> bool:
    """A kernel's code ends in a branch to itself, and then padding."""
    steps = ((later.address or 0) - (row.address or 0) for row, later in pairwise(rows))
    ends = any((row.sass or "").startswith("BRA") and f"{row.address:#x}" in (row.sass or "") for row in rows)
    return (
        not ends or any(_INSTRUCTION_BYTES < step < _FUNCTIONS_APART for step in steps) or _lacks_calls(rows)
    )


def _lacks_calls(rows: list[Instruction]) -> bool:
    """Under lines of source, a page omits the functions that have none, such as a debug build's shuffle."""
    calls, returns = (
        any(row.executions and opcode in (row.sass or "") for row in rows) for opcode in ("CALL.", "RET.")
    )
    return calls and not returns


def _totals(listings: list[list[Instruction]]) -> CounterTable:
    """The counters that a raw page has as sums over the instructions."""

    def total(name: str) -> np.ndarray:
        known = ([value for row in rows if (value := getattr(row, name)) is not None] for rows in listings)
        return np.array([sum(values) if values else np.nan for values in known], float)

    sectors, wavefronts = total("global_sectors"), total("shared_wavefronts")
    columns = {
        Counter("inst_executed", "inst"): np.where(
            list(map(_lacks_calls, listings)), np.nan, total("executions")
        ),
        Counter("memory_l2_theoretical_sectors_global", "sector"): sectors,
        Counter("memory_l2_theoretical_sectors_global_ideal", "sector"): sectors
        - total("excess_global_sectors"),
        Counter("memory_l1_wavefronts_shared", "sector"): wavefronts,
        Counter("memory_l1_wavefronts_shared_ideal", "sector"): wavefronts
        - total("excess_shared_wavefronts"),
    }
    return recorded_counters(columns, np.column_stack(list(columns.values())))
