"""What each pair changes in its kernel. Causes are model-labelled, before any counter was read.

A kernel is a function of its settings. It makes its inputs and returns a step, which launches the work and
returns the output. A version is a set of settings, and pairs that share a version share its recording.
"""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path


@dataclass(frozen=True)
class Pair:
    causes: list[str]  # the accepted leading causes, the likeliest first. A control has none
    change: str
    before: dict
    after: dict
    tolerance: float | None  # of the outputs' relative difference. None if they are not meant to agree


@dataclass(frozen=True)
class Cube:
    changes: dict[str, dict]  # three causes, and the settings that undo each
    tolerance: float | None

    @property
    def corners(self):
        """By their bits, where 1 is a change that is made."""
        return {
            "".join(bits): {
                key: value
                for bit, undone in zip(bits, self.changes.values(), strict=True)
                for key, value in undone.items()
                if bit == "0"
            }
            for bits in product("01", repeat=3)
        }


def pair(causes, change, before=None, after=None, tolerance=1e-3):
    """Settings that are not given keep the kernel's defaults. Several causes are separated by spaces."""
    return Pair(causes.split(), change, before or {}, after or {}, tolerance)


def cube(tolerance=1e-3, **changes):
    """The defaults have all three changes."""
    return Cube(changes, tolerance)


@dataclass(frozen=True)
class Kernel:
    build: Callable
    pairs: list[Pair]
    cubes: list[Cube]

    @property
    def name(self):
        return f"{self.build.__module__}.{self.build.__name__}"

    def version(self, settings):
        """Its name: the settings that are not the defaults."""
        defaults = inspect.signature(self.build).parameters
        changed = (f"{key}={value}" for key, value in settings.items() if value != defaults[key].default)
        return " ".join(sorted(changed)) or "defaults"

    @property
    def versions(self):
        sides = [side for each in self.pairs for side in (each.before, each.after)]
        corners = [corner for each in self.cubes for corner in each.corners.values()]
        return {self.version(settings): settings for settings in (*sides, *corners)}


KERNELS: list[Kernel] = []


def kernel(*changes):
    def register(build):
        pairs, cubes = ([each for each in changes if isinstance(each, kind)] for kind in (Pair, Cube))
        KERNELS.append(Kernel(build, pairs, cubes))
        return build

    return register


def kernels(only=()):
    """Those whose names start with one of `only`, or all."""
    for path in sorted(Path(__file__).parent.glob("*.py")):
        is_wanted = not only or any(path.stem.startswith(name.partition(".")[0]) for name in only)
        if path.stem.startswith(("cuda_", "triton_", "torch_")) and is_wanted:
            importlib.import_module(path.stem)
    return [each for each in KERNELS if not only or each.name.startswith(tuple(only))]
