"""Makes a run of the reference suite the sample: python -m docs.keep_sample RUN"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import gpuprof
from gpuprof.model import Run
from gpuprof.store.folder import write_run

SAMPLE = Path(__file__).resolve().parents[1] / "samples" / "reference-suite"


def with_less_sass(run: Run) -> Run:
    """A vendor's code is not ours to hand on, and later problems mostly run the first one's code."""
    wanted = {
        (family.name, family.problems[0].name, variant.name)
        for family in run.families
        for variant in family.problems[0].variants
        if variant.role != "vendor"
    }
    is_wanted = np.array([run.variant_paths[scope] in wanted for scope in run.launches.values("scope")])
    kept = np.flatnonzero(is_wanted[run.instructions.numbers("launch")])
    return replace(run, instructions=run.instructions.take(kept))


if __name__ == "__main__":
    sample = with_less_sass(gpuprof.load(sys.argv[1]))
    shutil.rmtree(SAMPLE, ignore_errors=True)
    write_run(sample, SAMPLE)
