"""Adds ncu's counters to a suite's run."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from gpuprof.capture import ncu
from gpuprof.capture.suites import families_of
from gpuprof.errors import GpuprofError
from gpuprof.model import Run
from gpuprof.model.flat import flat_launches, with_flat_launches
from gpuprof.model.table import column


def with_counters(run: Run, suite: str, progress: Callable[[str], None]) -> Run:
    """Where ncu is missing or refused, the run keeps its timings and gains a warning with the remedy."""
    # ncu serialises launches, which undoes what a wall-timed family is there to show.
    problems = [
        (family.name, problem.name, problem.sizes, names)
        for family in run.families
        if family.timing == "kernel" and families_of(suite)[family.name].counters
        for problem in family.problems
        if (names := [v.name for v in problem.variants if v.status == "ok" and v.role != "sweep"])
    ]
    if not problems:
        return run
    progress("Collecting counters")
    with tempfile.TemporaryDirectory(prefix="gpuprof-") as folder:
        request = Path(folder, "request.json")
        request.write_text(json.dumps([suite, problems]), encoding="utf-8")
        try:
            profiled = ncu.collect(
                [sys.executable, "-m", "gpuprof.capture.replay", str(request)],
                ncu.Options(from_start=False),
                lambda kernel: progress(f"Collecting counters: {kernel}"),
            )
        except GpuprofError as error:
            return without_counters(run, str(error))
    return joined(run, profiled)


def joined(run: Run, profiled: Run) -> Run:
    """The suite's timings with the profile of its variants, less what names this machine."""
    files = [file and Path(file).name for file in profiled.instructions.values("file")]
    run = replace(
        run,
        provenance=replace(
            run.provenance,
            versions=run.provenance.versions | profiled.provenance.versions,
            cache_control=profiled.provenance.cache_control,
        ),
        counters=profiled.counters,
        instructions=profiled.instructions.with_columns(file=column(files)),
        warnings=run.warnings + profiled.warnings,
    )
    launches = [msgspec.structs.replace(launch, device=0, process=None) for launch in flat_launches(profiled)]
    return with_flat_launches(run, launches)


def without_counters(run: Run, remedy: str) -> Run:
    missing = (
        "This run has timings, declared work and computed occupancy, but no counters: so no achieved "
        "occupancy, stalls, advice or inferred causes."
    )
    return replace(run, warnings=(*run.warnings, f"{missing} {remedy}"))
