"""Runs of `ablate` whose times a formula or recorded traces give, and a store of real ones."""

from types import SimpleNamespace

from gpuprof.ablating.advice import with_predictions
from gpuprof.ablating.experiment import Experiment
from gpuprof.ablating.plan import Setting
from gpuprof.ablating.readings import Reading
from gpuprof.ablating.traced import TracedStep
from tests.recordings import DATA, recording

STORE = DATA / "ablations"  # real runs


def recorded_ablation(scratch, switch, before, after):
    """Of one switch, as if every process had left the same trace."""
    timer, traces = (
        TracedStep(SimpleNamespace(duration_seconds=None), scratch),
        {"baseline": before, switch: after},
    )
    readings = {name: timer.reading(name, recording(f"{file}.json")) for name, file in traces.items()}
    experiment = Experiment([Setting(switch, {"on": 1})], lambda each: readings[each.name], 1e6)
    experiment.conduct()
    return with_predictions(timer.run_of(experiment, "recorded"), timer.trace("baseline"))


def ablation_run():
    def measure(combination):
        on = combination.values
        return Reading(
            1e6 * (0.5 if "amp" in on else 1) * (1.25 if "debug" in on else 1) / on.get("workers", 1)
        )

    settings = [Setting("amp", {"on": 1}), Setting("debug", {"on": 1}), Setting("workers", {"2": 2, "4": 4})]
    experiment = Experiment(settings, measure, 1e6)
    experiment.conduct()
    return experiment.run("formula", "Times are a formula's.")
