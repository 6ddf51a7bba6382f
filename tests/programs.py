"""Whole programs before and after a known change. `step_us` was timed with no tracer.

The changes' causes are model-labelled. `causes` lists the accepted ones, and is empty where nothing changed.
"""

import json
import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import gpuprof
from tests.recordings import DATA

NO_FIX = {"problem_size", "less_work"}  # these change what the program computes


@dataclass
class Pair:
    folder: Path
    case: str
    causes: list[str]
    files: list[str]
    step_us: list[float]

    @cached_property
    def runs(self):
        return [gpuprof.load(self.folder / name) for name in self.files]

    @cached_property
    def comparisons(self):
        """Forwards and backwards."""
        return [gpuprof.compare(*runs).to_dict() for runs in (self.runs, self.runs[::-1])]

    @cached_property
    def reports(self):
        return [gpuprof.analyze(run).to_dict() for run in self.runs]

    @property
    def leading_causes(self):
        return [_leading(comparison) for comparison in self.comparisons]

    @property
    def is_right(self):
        return set(self.leading_causes) <= set(self.causes or [None])

    @property
    def is_wrong(self):
        return not set(self.leading_causes) <= {*self.causes, None}

    @property
    def has_a_fix(self):
        return bool(self.causes) and self.causes[0] not in NO_FIX

    @property
    def is_advised_first(self):
        return any(advice["cause"] in self.causes for advice in self.reports[0]["advice"][:1])

    @property
    def error_of_the_gain(self):
        """As a factor of 1 or more. Without the advice, no gain was foreseen."""
        offered = (a["predicted_speedup"] for a in self.reports[0]["advice"] if a["cause"] in self.causes)
        return math.exp(abs(math.log(next(offered, 1) * self.step_us[1] / self.step_us[0])))


def _leading(comparison):
    """None where the verdict is open, or more is unexplained than any cause explains."""
    way = {"faster": 1, "slower": -1}.get(comparison["verdict"])
    if not way:
        return None
    parts = [*comparison["causes"], {"cause": None, "factor": comparison["unexplained"]}]
    return max(parts, key=lambda part: part["factor"] ** way)["cause"]


@cache
def pairs_in(folder=DATA / "programs"):
    cases = json.loads((folder / "cases.json").read_text())
    return [Pair(folder, c["case"], c["causes"], c["files"], c["step_us"]) for c in cases]
