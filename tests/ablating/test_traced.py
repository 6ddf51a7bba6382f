"""Timing with the tracer: on recordings of real programs, and with the recorder on a stand-in for CUDA."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import gpuprof
from gpuprof.ablating.experiment import Experiment
from gpuprof.ablating.plan import Setting
from gpuprof.ablating.readings import NotTimedError
from gpuprof.ablating.traced import TracedStep
from gpuprof.store import Store
from tests.ablations import recorded_ablation
from tests.recordings import recording
from tests.stand_in_cuda import PROGRAM
from tests.traces import Recorder

# As much of PyTorch as the hooks of `ablate` touch.
TORCH = """
from types import SimpleNamespace as _Of
backends = _Of(cudnn=_Of(benchmark=False))
cuda = _Of(is_initialized=lambda: True, max_memory_allocated=lambda: 123456)
"""


@pytest.fixture
def torch_stand_in(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(TORCH)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))


def family_of(run):
    return gpuprof.analyze(run).to_dict()["families"][0]


@pytest.mark.parametrize(
    ("before", "after", "cause", "bound"),
    [
        ("09_before", "09_after", "tensor_cores", None),
        ("09_after", "09_before", "tensor_cores", None),
        ("06_before", "06_after", "launch_overhead", "GPU"),
        ("06_after", "06_before", "launch_overhead", "host"),
        ("03_before", "03_after", "transfers", None),
    ],
)
def test_a_factor_has_its_inferred_reason(tmp_path, before, after, cause, bound):
    run = recorded_ablation(tmp_path, "switch", f"programs/{before}", f"programs/{after}")
    reason = family_of(run)["factors"][0]["reason"]
    assert (reason["cause"], reason["now_bound_by"]) == (cause, bound)


def test_the_drift_between_two_traces_of_one_program_is_given_no_cause(tmp_path):
    (factor,) = family_of(recorded_ablation(tmp_path, "idle", "programs/15_before", "programs/15_after"))[
        "factors"
    ]
    assert (factor["factor"], factor["reason"]["cause"]) == (pytest.approx(0.965, abs=0.001), None)


def test_the_predicted_gain_stands_beside_the_measured_one(tmp_path, gpuprof_cli):
    Store().save(recorded_ablation(tmp_path / "traces", "tf32", "programs/09_before", "programs/09_after"))
    tf32, cudnn, allocator = family_of(Store().latest())["tried_advice"]
    assert tf32["speedup"] > 2
    assert tf32["predicted_speedup"] == pytest.approx(tf32["speedup"], rel=0.3)
    assert (tf32["changes_numerics"], allocator["changes_numerics"]) == (True, False)
    assert (cudnn["predicted_speedup"], allocator["predicted_speedup"]) == (None, 1)
    assert "From tensor cores (high confidence)" in gpuprof_cli("report").out


@pytest.mark.parametrize("slowed_rounds", [1, 5])
def test_the_tracer_is_blamed_only_where_it_slows_most_rounds(tmp_path, monkeypatch, slowed_rounds):
    """The host bounds one program's step, and the GPU the other's."""
    timer = TracedStep(SimpleNamespace(duration_seconds=None), tmp_path)
    slowed = iter(range(slowed_rounds, -50, -1))

    def measure(combination):
        file = "06_before" if combination.values and next(slowed) > 0 else "06_after"
        return timer.reading(combination.name, recording(f"programs/{file}.json"))

    monkeypatch.setattr("gpuprof.ablating.experiment._MOST_ROUNDS", 5)
    experiment = Experiment([Setting("eager", {"on": 1})], measure, 1e6)
    experiment.conduct()
    assert any("tracer slows" in text for text in timer.run_of(experiment, "").warnings) == (
        slowed_rounds > 2
    )


def test_a_trace_with_no_steps_gives_no_time(tmp_path):
    with pytest.raises(NotTimedError, match="no steady steps"):
        TracedStep(None, tmp_path).reading("once", Recorder().launch(50).synchronize().read())


@pytest.mark.usefixtures("cuda_stand_in", "torch_stand_in")
def test_the_recorder_gives_time_energy_and_memory():
    """The baseline's 2.5 s of sleep outlast the budget, so it runs once, whatever the machine's speed."""
    code = "import torch\nfor _ in range(50): launch('a'); launch('b', pause=0.05)"
    arguments = ["ablate", "--switch", "idle=", "--budget", "2", "--", *PROGRAM, code]
    result = subprocess.run([sys.executable, "-m", "gpuprof", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    baseline = family_of(Store().latest())["variants"][0]
    assert baseline["duration_ns"] > 40e6
    assert baseline["energy_joules"] == pytest.approx(250 * baseline["duration_ns"] / 1e9)
    assert (baseline["peak_memory_bytes"], baseline["throttling"]) == (123456, {"power cap": 1})


@pytest.mark.usefixtures("torch_stand_in")
def test_the_advice_reaches_the_program(gpuprof_cli, monkeypatch):
    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", "max_split_size_mb:64")
    code = """import os, torch
tf32 = os.environ.get("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE") == "1"
segments = os.environ["PYTORCH_CUDA_ALLOC_CONF"] == "max_split_size_mb:64,expandable_segments:True"
print(f"{60 / (1 + tf32) / (1 + 2 * torch.backends.cudnn.benchmark) / (1 + 3 * segments):.4f} ms")"""
    assert (
        gpuprof_cli("ablate", "--try-advice", "--time", r"(\S+) ms", "--", sys.executable, "-c", code).status
        == 0
    )
    assert [tried["speedup"] for tried in family_of(Store().latest())["tried_advice"]] == pytest.approx(
        [2, 3, 4]
    )


def test_advice_that_cannot_reach_the_program_is_skipped(gpuprof_cli):
    assert gpuprof_cli("ablate", "--try-advice", "--time", r"(\S+) ms", "--", "echo", "5.000 ms").status == 0
    assert family_of(Store().latest())["tried_advice"][1]["speedup"] is None
