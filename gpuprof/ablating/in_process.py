"""`gpuprof.ablate`."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

from gpuprof.ablating.autotuner import AutotunerTimer, configurations, is_autotuner
from gpuprof.ablating.experiment import Experiment
from gpuprof.ablating.function import FunctionTimer, Step, keywords_of
from gpuprof.errors import GpuprofError
from gpuprof.model import Run


def ablated(make_step: Callable[..., Step], switches: Any, tolerance: float | None, budget: float) -> Run:
    if not callable(make_step):
        raise GpuprofError(f"make_step is {type(make_step).__name__}. Give a function that returns the step.")
    if tolerance is not None and not (isinstance(tolerance, Real) and tolerance >= 0):
        raise GpuprofError(f"The tolerance is {tolerance!r}. Give a relative error from 0 up, or None.")
    timer: FunctionTimer
    named = getattr(switches, "base_fn", make_step)  # an autotuner's kernel
    if is_autotuner(switches):
        timer = AutotunerTimer(make_step, tolerance, switches)
        experiment = Experiment([configurations(switches)], timer.measure, budget, has_baseline=False)
    else:
        baseline, settings = keywords_of(switches)
        timer = FunctionTimer(partial(make_step, **baseline), tolerance)
        experiment = Experiment(settings, timer.measure, budget)
    experiment.conduct()
    return timer.run_of(experiment, getattr(named, "__name__", "step"))
