"""`gpuprof ablate` and the two examples on a real GPU. They take some minutes."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import gpuprof
from gpuprof.store import Store
from tests.gpu.running import GPUPROF, needs

pytestmark = [pytest.mark.gpu, needs("torch")]

EXAMPLES = Path(__file__).parents[2] / "examples"


def by_name(family):
    factors = {each["optimizations"][0]: each for each in family["factors"]}
    return factors, {variant["name"]: variant for variant in family["variants"]}


def ablated(*options):
    command = [*GPUPROF, "ablate", *options, "--", sys.executable, EXAMPLES / "train.py", "--sdpa"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return gpuprof.analyze(Store().latest()).to_dict()["families"][0]


def test_amp_pays_through_tensor_cores_and_an_idle_switch_does_not():
    factors, variants = by_name(ablated("--switch", "amp=--amp", "--switch", "idle=", "--budget", "70"))
    assert factors["amp"]["factor"] > 2
    assert factors["amp"]["reason"]["cause"] in ("tensor_cores", "precision")
    assert factors["idle"]["factor"] == pytest.approx(1, abs=0.05)
    baseline = variants["baseline"]
    assert 50 < baseline["energy_joules"] / baseline["duration_ns"] * 1e9 < 1500
    assert variants["amp"]["peak_memory_bytes"] < baseline["peak_memory_bytes"]


def test_tf32_gains_about_what_was_predicted():
    tf32, cudnn, allocator = ablated("--try-advice", "--budget", "140")["tried_advice"]
    assert tf32["speedup"] > 1.5
    assert tf32["speedup"] == pytest.approx(tf32["predicted_speedup"], rel=0.5)
    assert [cudnn["speedup"], allocator["speedup"]] == pytest.approx([1, 1], abs=0.1)


def test_the_pytorch_example():
    result = runpy.run_path(str(EXAMPLES / "ablate_pytorch.py"))["result"]
    factors, variants = by_name(result.to_dict()["families"][0])
    assert factors["amp"]["factor"] > 1.5
    assert variants["no_grad"]["peak_memory_bytes"] < variants["baseline"]["peak_memory_bytes"]


@needs("triton")
def test_the_triton_example():
    result = runpy.run_path(str(EXAMPLES / "ablate_triton.py"), run_name="__main__")["result"]
    (sweep,) = result.to_dict()["families"][0]["sweeps"]
    assert (len(sweep["timed"]), sweep["best"] in ("TILE=64", "TILE=128")) == (4, True)
    assert sweep["likeliest_reasons"]["TILE=16"].startswith("smaller tiles")
