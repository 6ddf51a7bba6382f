"""`gpuprof run`."""

from __future__ import annotations

import shlex
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpuprof.cli.console import progress, show, suggest
from gpuprof.cli.options import NameOption, StoreOption
from gpuprof.cli.sources import check_name, keep
from gpuprof.errors import GpuprofError

if TYPE_CHECKING:
    from gpuprof.model import Run
    from gpuprof.suite import Family

_BUILT_IN_SUITE = "reference_kernels"


def run(
    families: Annotated[
        list[str] | None,
        typer.Argument(metavar="FAMILY", help="[default: all but those that run only when named]"),
    ] = None,
    suite: Annotated[Path | None, typer.Option(metavar="FILE.py", help="Your own families.")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="First problems only, fewer samples, no sweeps or sustained load.")
    ] = False,
    no_counters: Annotated[
        bool, typer.Option("--no-counters", help="Do not collect counters with ncu.")
    ] = False,
    every: Annotated[bool, typer.Option("--all", help="Also those that run only when named.")] = False,
    list_only: Annotated[bool, typer.Option("--list", help="List the families and run nothing.")] = False,
    name: NameOption = None,
    store: StoreOption = None,
) -> None:
    """Check, time and profile the reference kernels, or a suite of your own."""
    from gpuprof.capture.driver import require_gpu
    from gpuprof.capture.suites import families_of, select_families

    if suite and suite.suffix != ".py":
        raise GpuprofError(f"{suite} is not a suite. --suite takes a .py file that declares a Family.")
    if not list_only:
        require_gpu()  # first, as a user's suite may import CuPy
    source = str(suite.resolve()) if suite else _BUILT_IN_SUITE
    chosen = select_families(source, families or (list(families_of(source)) if every or list_only else []))
    if list_only:
        return _list(chosen)

    check_name(name, store)
    default_name = suite.stem if suite else "-".join(families or ["suite"])
    timed = replace(_time(source, chosen, quick), name=default_name)

    from gpuprof.capture.counters import with_counters, without_counters
    from gpuprof.model.suite import variants_of

    if no_counters:
        measured = without_counters(timed, "Run again without --no-counters to collect them.")
    else:
        try:
            with progress() as step:
                measured = with_counters(timed, source, step)
        except KeyboardInterrupt:
            keep(without_counters(timed, "Collecting them was interrupted."), name, store)
            raise
    saved = keep(measured, name, store)
    _report(saved, store)
    raise typer.Exit(any(result.status in ("wrong", "failed") for _, result in variants_of(saved.families)))


def _time(suite: str, families: list[Family], quick: bool) -> Run:
    from gpuprof.capture.worker import Worker

    with closing(Worker()) as worker, progress() as step:
        worker.start(preload="gpuprof.capture.tasks")  # first, so that both processes import CuPy at once
        from gpuprof.capture.runner import run_suite

        timed = run_suite(worker, suite, families, quick=quick, progress=step)
    command = shlex.join(["gpuprof", *sys.argv[1:]])
    return replace(timed, provenance=replace(timed.provenance, command=command))


def _report(saved: Run, store: Path | None) -> None:
    from gpuprof.analysis.overview import analyze
    from gpuprof.report.sections.run import run_report
    from gpuprof.report.sections.suite import suite_summary

    show([(run_report if len(saved.families) == 1 else suite_summary)(analyze(saved))])
    suggest(store, ["dashboard", saved.name], ["report", saved.name])


def _list(families: list[Family]) -> None:
    from gpuprof.analysis.evidence import Unit
    from gpuprof.report.tables import Column, table

    listing = table(
        families,
        Column("Family", lambda family: family.name),
        Column("Variants", lambda family: len(family.variants), Unit.WHOLE),
        Column("Runs", lambda family: None if family.default else "only when named"),
        Column("Problems", lambda family: "; ".join(problem.name for problem in family.problems)),
        Column("What it is", lambda family: family.summary),
    )
    show([listing])
