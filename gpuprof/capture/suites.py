"""Finds the families that a suite declares. Needs no GPU."""

import importlib
import runpy
import sys
import traceback
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gpuprof.errors import GpuprofError
from gpuprof.suite import Family


@cache
def families_of(suite: str) -> dict[str, Family]:
    """The families of a .py file or a named module: its list FAMILIES, or else all at its top level."""
    namespace = _run_file(Path(suite)) if suite.endswith(".py") else vars(importlib.import_module(suite))
    families: dict[str, Family] = {}
    for family in namespace.get("FAMILIES", namespace.values()):
        if isinstance(family, Family) and families.setdefault(family.name, family) is not family:
            raise GpuprofError(f"{suite} has two families named {family.name!r}. Rename one.")
    if not families:
        raise GpuprofError(f"{suite} declares no family. Assign a gpuprof.suite.Family at its top level.")
    return families


def select_families(suite: str, names: Sequence[str]) -> list[Family]:
    """The named families, or else those that run by default."""
    families = families_of(suite)
    for name in names:
        if name not in families:
            raise GpuprofError(f"There is no family {name!r}. Choose from: {', '.join(families)}.")
    if not (chosen := names or [name for name, family in families.items() if family.default]):
        raise GpuprofError(f"No family runs by default. Name some of: {', '.join(families)}.")
    return [families[name] for name in dict.fromkeys(chosen)]


def describe_error(error: BaseException) -> str:
    """An exception from a suite's code in one line, with the place in that code where it arose."""
    ours = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.endswith(".py")
        and not frame.filename.startswith((ours, sys.prefix, sys.base_prefix))
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _run_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise GpuprofError(f"There is no suite file {path}. Check the path given to --suite.")
    sys.path.insert(0, str(path.resolve().parent))  # as `python FILE` does, for the file's own imports
    try:
        return runpy.run_path(str(path.resolve()), run_name=path.stem)
    except GpuprofError:
        raise
    except Exception as error:
        raise GpuprofError(f"Cannot load the suite {path}: {describe_error(error)}") from None
