"""`gpuprof.ablate`, with a clock that only the steps move."""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gpuprof
from gpuprof.model import Device
from tests.gpu.running import needs

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(ms=0.0)
    monkeypatch.setattr("gpuprof.ablating.function.perf_counter_ns", lambda: 1e6 * clock.ms)

    def step_of(ms, output=1.0):
        def step():
            clock.ms += ms
            return output

        return step

    return step_of


def family_of(result):
    return result.to_dict()["families"][0]


def factors(result):
    return {each["optimizations"][0]: each["factor"] for each in family_of(result)["factors"]}


def variants(result):
    return {variant["name"]: variant for variant in family_of(result)["variants"]}


def test_each_keyword_gets_its_factor_and_the_result_displays(clock):
    result = gpuprof.ablate(lambda fast, idle: clock(2 if fast else 6), switches=["fast", "idle"])
    assert factors(result) == pytest.approx({"fast": 3, "idle": 1})
    assert all("3.00x" in shown for shown in (repr(result), result._repr_html_()))


def test_values_make_a_switch_or_a_sweep(clock):
    switches = {"width": (32, 16), "parts": [1, 2, 4]}
    result = gpuprof.ablate(lambda width, parts: clock(width / parts), switches=switches)
    assert (factors(result), family_of(result)["best"]) == (pytest.approx({"width": 2}), "parts=4")


def test_state_that_all_steps_share_is_set_again_for_each_timing(clock):
    state = {}

    def make_step(tf32):
        state["ms"] = 1 if tf32 else 4
        return lambda: clock(state["ms"])()

    assert factors(gpuprof.ablate(make_step, switches=["tf32"])) == pytest.approx({"tf32": 4})


@pytest.mark.parametrize("other", [[1, 2.5], [1, np.nan], [1, 2, 3]])
def test_a_step_with_another_output_earns_nothing(clock, other):
    shared = {}

    def make_step(cheat):
        shared["scores"] = np.array(other if cheat else [1, 2])
        return clock(1 if cheat else 9, (shared, -np.inf))

    result = gpuprof.ablate(make_step, switches=["cheat"])
    assert (variants(result)["cheat"]["status"], family_of(result)["best"]) == ("wrong", "baseline")
    assert factors(gpuprof.ablate(make_step, switches=["cheat"], tolerance=None)) == pytest.approx(
        {"cheat": 9}
    )


@pytest.mark.parametrize("outputs", [[None] * 99, range(1, 99)], ids=["none", "changing"])
def test_outputs_that_cannot_be_checked_are_said_to_be_unchecked(clock, outputs):
    remaining = iter(outputs)
    result = gpuprof.ablate(lambda a: clock(5, next(remaining)), switches=["a"])
    assert result.to_dict()["warnings"][0].startswith("The outputs were not checked")
    assert variants(result)["a"]["status"] == "ok"


def test_an_exception_fails_only_its_combinations(clock):
    result = gpuprof.ablate(lambda a, b: clock(4 / (1 + a) / (not b)), switches=["a", "b"])
    assert variants(result)["b"]["reason"].startswith("ZeroDivisionError")
    assert factors(result) == pytest.approx({"a": 2})


@pytest.mark.parametrize(
    ("make_step", "switches", "message"),
    [
        (lambda a: 3, ["a"], "Return a function"),
        (lambda: print, ["a"], "unexpected keyword"),
        (print, "amp", "must list the keywords"),
        (print, {"amp": True}, "two values or more"),
        (3, ["a"], "Give a function"),
    ],
)
def test_bad_input_is_refused(make_step, switches, message):
    with pytest.raises(gpuprof.GpuprofError, match=message):
        gpuprof.ablate(make_step, switches=switches)


class Autotuner:
    """As much of Triton's as gpuprof touches. Its kernels and their times are made up."""

    arg_names = ("size",)
    base_fn = SimpleNamespace(__name__="matmul")

    def __init__(self, kernels):
        self.configs = [
            SimpleNamespace(all_kwargs=lambda tile=tile: {"TILE": tile, "num_warps": 4}, **facts)
            for tile, facts in kernels.items()
        ]

    def run(self, size, grid):
        (config,) = self.configs
        metadata = SimpleNamespace(num_warps=4, num_ctas=1, shared=getattr(config, "shared", 0))
        return SimpleNamespace(name="k", metadata=metadata, n_regs=32, n_spills=getattr(config, "spills", 0))

    def do_bench(self, step, quantiles):
        step()
        return [self.configs[0].ms] * len(quantiles)


def test_each_configuration_that_loses_has_its_likeliest_reason(monkeypatch):
    monkeypatch.setattr("gpuprof.ablating.pytorch.device", lambda: Device("H100", "9.0", 132))
    kernels = {
        16: {"ms": 3},
        64: {"ms": 1},
        65: {"ms": 1.01},
        66: {"ms": 2},
        96: {"ms": 2, "shared": 200_000},
    }
    tuner = Autotuner(kernels | {128: {"ms": 4, "spills": 10}, 4096: {"ms": 5}})
    configs = list(tuner.configs)

    def make_step():
        return lambda: tuner.run(65536, grid=lambda meta: (meta["size"] // meta["TILE"],)).n_regs

    result = gpuprof.ablate(make_step, switches=tuner)
    assert (str(result).split()[0], "Combinations" in str(result)) == ("matmul", False)
    (sweep,) = family_of(result)["sweeps"]
    assert sweep["best"] == "TILE=64"
    assert sweep["likeliest_reasons"] == {
        "TILE=16": "smaller tiles: 4,096 blocks share the work, against 1,024",
        "TILE=66": "not shown by its launch; `gpuprof profile` would tell",
        "TILE=96": "lower occupancy: 6.2%, against 100%, limited by shared memory",
        "TILE=128": "spills: 40 bytes of local memory a thread, against 0",
        "TILE=4096": "idle SMs: 16 blocks for 132 SMs, against 1,024",
    }
    assert vars(tuner) == {"configs": configs}
    with pytest.raises(gpuprof.GpuprofError, match="never launches"):
        gpuprof.ablate(lambda: lambda: 1, switches=tuner)


def test_pytorch_s_random_weights_agree_and_the_caller_s_generator_is_kept(clock):
    torch = pytest.importorskip("torch")
    state = torch.get_rng_state()

    def make_step(half):
        return clock(5, torch.randn(9, requires_grad=True).to(torch.bfloat16 if half else torch.float32))

    result = gpuprof.ablate(make_step, switches=["half"])
    assert 0 < variants(result)["half"]["error"] < 0.01
    assert torch.equal(state, torch.get_rng_state())


def test_every_combination_is_compiled_however_many_there_are(clock, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr("gpuprof.ablating.experiment._MOST_ROUNDS", 1)

    def is_compiled(tensor, size):
        return tensor + size * 0 + torch.compiler.is_compiling()

    def make_step(size):
        compiled = torch.compile(is_compiled, backend="eager", dynamic=False)
        return clock(5, compiled(torch.zeros(1), size))

    result = gpuprof.ablate(make_step, switches={"size": range(12)})
    assert {variant["error"] for variant in variants(result).values()} == {0}


def test_the_pytorch_example(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("gpuprof.ablating.experiment._MOST_ROUNDS", 1)
    result = runpy.run_path(str(EXAMPLES / "ablate_pytorch.py"))["result"]
    assert set(factors(result)) == {"amp", "tf32", "no_grad"}
    assert all(variant["error"] < 0.02 for variant in variants(result).values())


INTERPRETED = """
import json, runpy, sys, gpuprof
example = runpy.run_path(sys.argv[1])
tuner = example["matmul"]
tuner.do_bench = lambda step, quantiles: (step(), [1 / tuner.configs[0].kwargs["TILE"]] * 3)[1]
result = gpuprof.ablate(example["make_step"], switches=tuner)
print(json.dumps([result.to_dict()["families"][0], len(tuner.configs), len(tuner.cache)]))
"""


@needs("torch")
@needs("triton")
def test_the_triton_example_under_the_interpreter(monkeypatch):
    """In a process of its own, as Triton reads the variable when it is imported."""
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [sys.executable, "-c", INTERPRETED, EXAMPLES / "ablate_triton.py"]
    family, configs, cached = json.loads(subprocess.check_output(command))
    assert (family["best"], configs, cached) == ("TILE=128", 4, 0)
    assert all(variant["error"] < 1e-3 for variant in family["variants"])
