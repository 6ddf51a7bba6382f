"""The real recordings under tests/data."""

from functools import cache
from pathlib import Path

from gpuprof.ingest import read_profile
from gpuprof.model.flat import flat_launches
from gpuprof.store.folder import read_run

DATA = Path(__file__).parent / "data"


@cache
def recording(name):
    """The run in a file such as "pairs/02_before.raw.csv", which is kept compressed."""
    return read_profile([DATA / f"{name}.gz"])


def h200_suite():
    """An earlier reference suite, which the kernel model is tuned on."""
    return read_run(DATA / "suites/h200_suite")


def launches_of(run):
    """Each with its kernel and its ranges spelt out."""
    return list(flat_launches(run))
