"""The public Python interface. Imports are deferred so that `import gpuprof` stays quick."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpuprof.errors import GpuprofError

if TYPE_CHECKING:
    from gpuprof.analysis.changes.outcome import Comparison
    from gpuprof.analysis.overview import Analysis
    from gpuprof.analysis.resources.occupancy import Occupancy
    from gpuprof.model import Run
    from gpuprof.report.blocks import Chapter


class _Displayed(ABC):
    """Shows as tables and figures in a notebook."""

    @abstractmethod
    def _report(self) -> Chapter: ...

    def _repr_html_(self) -> str:
        from gpuprof.report.notebook import static_html

        return static_html(self._report())

    def _ipython_display_(self) -> None:
        from gpuprof.report.notebook import display

        display(self._report(), repr(self))


@dataclass(frozen=True, repr=False)
class Report(_Displayed):
    """What limits each kernel of a run, and what to try next."""

    _analysis: Analysis

    def to_dict(self) -> dict[str, Any]:
        """What `gpuprof report --format json` prints."""
        from gpuprof.report.records.run import ReportRecord

        return ReportRecord.of(self._analysis).to_dict()

    def __repr__(self) -> str:
        return f"<Report of {self._analysis.run.name!r}: see .to_dict()>"

    def _report(self) -> Chapter:
        from gpuprof.report.sections.run import run_report

        return run_report(self._analysis)


@dataclass(frozen=True, repr=False)
class Ablation(Report):
    """What each switch of a function was worth."""

    def __repr__(self) -> str:
        from rich.console import Console

        from gpuprof.report.text import print_blocks

        console = Console(color_system=None, force_jupyter=False, highlight=False, width=120)
        with console.capture() as captured:
            print_blocks([self._report()], console)
        return captured.get()


@dataclass(frozen=True, repr=False)
class Attribution(_Displayed):
    """Why one run is faster than another."""

    _comparison: Comparison

    def to_dict(self) -> dict[str, Any]:
        """What `gpuprof compare --format json` prints."""
        from gpuprof.report.records.comparison import ComparisonRecord

        return ComparisonRecord.of(self._comparison).to_dict()

    def __repr__(self) -> str:
        warnings = "".join(f" Warning: {warning}" for warning in self._comparison.warnings)
        return f"<Attribution: {self._comparison.headline}{warnings}>"

    def _report(self) -> Chapter:
        from gpuprof.analysis.changes.ladder import Ladder
        from gpuprof.report.sections.comparison import comparison_report

        return comparison_report(Ladder((self._comparison,), self._comparison))


def load(source: str | os.PathLike[str], *, store: str | os.PathLike[str] | None = None) -> Run:
    """A profile from a file or a folder, or a stored run by its name. "RUN::PATTERN" is a part of one."""
    from gpuprof.store import Store

    if not isinstance(source, str | os.PathLike):
        raise GpuprofError(
            f"Expected a path or a run's name, not {type(source).__name__}. Give one of those."
        )
    text = os.path.expanduser(source)  # noqa: PTH111 (Path would drop the "./" that marks a folder)
    name, _, pattern = text.partition("::")
    if pattern and not os.path.lexists(text):
        from gpuprof.analysis.ranks.parts import job_and_rank, rank_of
        from gpuprof.analysis.selection import select

        whole, (job, rank) = load(name, store=store), job_and_rank(text)
        return rank_of(whole, rank) if rank is not None and job == name else select(whole, pattern)
    runs = Store(store)
    # A run may be named after the folder that it was read from. To mean the folder, write ./NAME.
    if text in runs and not os.path.isfile(text):  # noqa: PTH113 (Path raises on a name that is too long)
        return runs.load(text)
    if text == "-" or os.path.lexists(text):
        from gpuprof.ingest import read_profile

        return read_profile([Path(text)])
    raise GpuprofError(
        f"{text!r} is neither a file nor a run in {runs.path}. Check the path, or see `gpuprof list`."
    )


def analyze(run: Run, *, ceilings: Mapping[str, float] | None = None) -> Report:
    """`ceilings` overrides roofs, in bytes or FLOPs a second: {"dram": 3.35e12}."""
    from gpuprof.analysis import overview

    return Report(overview.analyze(_checked(run), ceilings))


def compare(before: Run, after: Run) -> Attribution:
    from gpuprof.analysis.changes import comparison

    return Attribution(comparison.compare(_checked(before), _checked(after)))


def ablate(
    make_step: Callable[..., Callable[[], object]],
    *,
    switches: object,
    tolerance: float | None = 0.02,
    budget: float = 120,
) -> Ablation:
    """Times the step that `make_step` returns for each combination of its keywords.

    `switches` names keywords that are False or True, or maps each to its values, the baseline's first. Or it
    is a Triton autotuner that the step launches. The steps' outputs must agree within the relative
    `tolerance`. No timing starts after `budget` seconds.
    """
    from gpuprof.ablating.in_process import ablated
    from gpuprof.analysis import overview

    return Ablation(overview.analyze(ablated(make_step, switches, tolerance, budget)))


def occupancy(
    *, cc: str, threads: int, registers: int, shared_bytes: int = 0, cluster_blocks: int = 1
) -> Occupancy:
    """How many blocks of this launch fit on an SM, and what limits them."""
    from gpuprof.analysis.resources import occupancy as model

    return model.occupancy(
        cc=cc, threads=threads, registers=registers, shared_bytes=shared_bytes, cluster_blocks=cluster_blocks
    )


def _checked(run: Run) -> Run:
    from gpuprof.model import Run

    if not isinstance(run, Run):
        raise GpuprofError(f"Expected a run, not {type(run).__name__}. Open one with gpuprof.load(path).")
    return run
