"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    HTML = "html"


class ReportFormat(StrEnum):
    """Those of any result, and then those of other tools."""

    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    HTML = "html"
    OPENMETRICS = "openmetrics"
    OTLP = "otlp"
    PERFETTO = "perfetto"


class By(StrEnum):
    KERNEL = "kernel"
    OPERATOR = "operator"
    MODULE = "module"
    CATEGORY = "category"
    RANGE = "range"


ByOption = Annotated[
    By | None,
    typer.Option("--by", help="Show only this breakdown of the time, in full. JSON always has them all."),
]
StoreOption = Annotated[
    Path | None,
    typer.Option(
        "--store", metavar="DIR", help="Where runs are kept.  [default: $GPUPROF_STORE, or .gpuprof]"
    ),
]
NameOption = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="Store the run under this name.")
]
_FORMAT = typer.Option("--format", help="[default: from the extension of --output, or text]")
FormatOption = Annotated[Format | None, _FORMAT]
ReportFormatOption = Annotated[ReportFormat | None, _FORMAT]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="PATH", help="Write here, not to standard output.")
]
CeilingOption = Annotated[
    list[str] | None,
    typer.Option(
        "--ceiling", metavar="ROOF=RATE", help="Override a roof: dram=3.35T, fp32=67e12 or gpu=H200."
    ),
]
