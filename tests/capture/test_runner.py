"""Whole runs on a simulated card."""

import os
import time
from types import SimpleNamespace

import pytest

from gpuprof.model import Device
from gpuprof.store.folder import read_run, write_run
from gpuprof.suite import Family, Problem, Variant, Workload

if not os.environ.get("CI"):
    pytest.importorskip("cupy", reason="the harness imports CuPy")

from gpuprof.capture import ceilings, monitor, runner, sustained, tasks, trial
from tests.capture.simulated_card import CAPPED_HZ, WATTS, Card

FLOP_HEAVY, MEMORY_BOUND = {"flops": 1000, "bytes": 1}, {"flops": 1, "bytes": 1}


class InProcess:
    """A worker that keeps what was announced."""

    def __init__(self):
        self.announced = []

    def call(self, task, *args, **kwargs):
        return task(lambda name, compiling=False: self.announced.append((name, compiling)), *args, **kwargs)


@pytest.fixture
def card(monkeypatch):
    card = Card()
    monkeypatch.setattr(sustained, "cupy", card)
    monkeypatch.setattr(trial, "stopwatch", lambda: card)
    monkeypatch.setattr(trial, "_allocated_bytes", lambda: 0)
    monkeypatch.setattr(trial, "fresh_output", lambda *_: None)
    monkeypatch.setattr(trial, "checked_error", lambda *_: 0.0)
    monkeypatch.setattr(runner, "precompile", lambda *_: None)
    monkeypatch.setattr(tasks, "_gpu", lambda: SimpleNamespace(shapes=[]))
    monkeypatch.setattr(tasks, "release_memory", lambda: None)
    monkeypatch.setattr(tasks, "gc", SimpleNamespace(freeze=lambda: None))
    monkeypatch.setattr(tasks, "describe_gpu", lambda _: (Device(cc="9.0"), {"cupy": "14"}))
    monkeypatch.setattr(tasks, "measure_ceilings", lambda _: ())
    monkeypatch.setattr(tasks, "measure_launch_costs", lambda *_: None)
    return card


@pytest.fixture
def run(card, monkeypatch):
    def run(*variants, problems=None, quick=False, worker=None, **facts):
        def prepare(_gpu, **work):
            return Workload(output=None, expected=lambda: None, **work)

        family = Family("f", prepare, problems or [Problem("first", FLOP_HEAVY)], variants, **facts)
        monkeypatch.setattr(tasks, "families_of", lambda _: {"f": family})
        return runner.run_suite(worker or InProcess(), "", [family], quick=quick, progress=print)

    return run


@pytest.fixture
def variant(card):
    def variant(name, *timing, **facts):
        role = "vendor" if name.startswith("vendor") else "step"
        return Variant(name, lambda _gpu, _work: card.step(name, *timing), role=role, **facts)

    return variant


def results(run, problem=0):
    return {variant.name: variant for variant in run.families[0].problems[problem].variants}


@pytest.mark.parametrize("microseconds", [20, 200, 300_000])
def test_a_pair_takes_turns_for_a_second_each(run, variant, card, microseconds):
    found = results(run(variant("ours", microseconds, 1.25), variant("vendor", microseconds, 1.1)))
    turns = card.stretches[2:]
    assert [name for name, _ in turns] == ["ours", "vendor", "vendor", "ours"]
    assert all(0.5 <= seconds < 0.8 for _, seconds in turns)
    for name, slowdown in (("ours", 1.25), ("vendor", 1.1)):
        first, second = found[name].sustained
        assert first.duration_ns == pytest.approx(1e3 * microseconds * slowdown, rel=1e-4)
        assert (second.sm_clock_hz, second.throttle_reasons) == (CAPPED_HZ, ("power cap",))
        assert found[name].energy_joules == pytest.approx(WATTS * microseconds * slowdown / 1e6, rel=1e-4)


def test_each_arithmetic_has_its_own_pair_of_the_fastest(run, variant, card):
    fp8 = {"optimizations": ["precision"]}
    variants = [
        variant("slow", 900),
        variant("fast", 500),
        variant("vendor", 400),
        variant("vendor, slow", 600),
        variant("FP8", 200, **fp8),
        variant("vendor, FP8", 250, **fp8),
        variant("scaled", 150, optimizations=["precision", "scales"]),
    ]
    found = results(run(*variants, numerics=["precision", "scales"]))
    assert [name for name in found if found[name].sustained] == ["fast", "vendor", "FP8", "vendor, FP8"]
    assert found["scaled"].energy_joules == pytest.approx(WATTS * 150e-6, rel=1e-3)
    assert sum(seconds for _, seconds in card.stretches) == pytest.approx(3 * 0.35 + 2 * 2.58, abs=0.02)


def test_only_headline_problems_with_many_flops_or_tokens_are_sustained(run, variant):
    problems = [
        Problem("stream", MEMORY_BOUND),
        Problem("minor", FLOP_HEAVY),
        Problem("headline", FLOP_HEAVY, headline=True),
        Problem("decode", MEMORY_BOUND, headline=True, tokens=8),
    ]
    variants = variant("slow", 400), variant("ours", 200), variant("vendor", 200)
    measured = run(*variants, problems=problems)
    assert [len(results(measured, n)["ours"].sustained) for n in range(4)] == [0, 0, 2, 2]
    assert [bool(results(measured, n)["slow"].energy_joules) for n in range(4)] == [True, False, False, True]
    [hurried] = run(*variants, problems=problems[2:], quick=True).families[0].problems
    assert {(variant.sustained, variant.energy_joules) for variant in hurried.variants} == {((), None)}


@pytest.mark.parametrize(("timing", "starved"), [("kernel", True), ("wall", False)])
def test_a_slow_host_spoils_a_kernel_time_and_is_part_of_a_wall_time(run, variant, timing, starved):
    found = results(run(variant("ours", 20), variant("vendor", 20, 1, 25), timing=timing))
    assert [stretch.starved for stretch in found["ours"].sustained] == [False, False]
    assert [stretch.starved for stretch in found["vendor"].sustained] == [starved, starved]
    assert found["vendor"].energy_joules == (None if starved else pytest.approx(WATTS * 25e-6, rel=1e-3))


@pytest.mark.parametrize("timing", ["kernel", "wall"])
def test_energy_survives_a_step_that_is_faster_back_to_back(run, variant, timing):
    problems = [Problem("prompt", FLOP_HEAVY, tokens=512)]
    found = results(run(variant("ours", 400, 0.5), problems=problems, timing=timing))
    assert found["ours"].energy_joules == pytest.approx(WATTS * 200e-6, rel=1e-3)


def test_a_vendor_may_compile_and_is_bound_only_where_it_is_timed(run, variant):
    worker = InProcess()
    run(variant("ours", 1), variant("vendor", 1), checks=[Problem("odd", {})], quick=True, worker=worker)
    assert [name for name, compiling in worker.announced if compiling] == ["vendor"]
    assert worker.announced[worker.announced.index(("vendor", True)) + 1] == ("vendor", False)


def test_a_vendor_on_quantised_inputs_has_their_error_as_a_step_does(run, variant, monkeypatch):
    monkeypatch.setattr(trial, "checked_error", lambda _output, expected, *_: 0.0 if expected else 0.04)
    own = {"expected": lambda _work: "its own"}
    fp8 = {"optimizations": ["precision"], **own}
    variants = variant("ours", 1, **fp8), variant("vendor", 1, **fp8), variant("vendor's copy", 1, **own)
    found = results(run(*variants, numerics=["precision"], quick=True))
    assert [result.error for result in found.values()] == [0.04, 0.04, 0]


def test_versions_outlive_the_worker_that_loaded_them(run, variant, monkeypatch):
    answers = iter([{"pytorch": "2.9"}, {"cublas": "13.1.0"}])
    monkeypatch.setattr(tasks.libraries, "loaded_versions", lambda: next(answers))
    measured = run(variant("ours", 1), problems=[Problem("first", {}), Problem("second", {})])
    assert measured.provenance.versions == {"cupy": "14", "pytorch": "2.9", "cublas": "13.1.0"}


def test_all_of_it_is_stored(run, variant, tmp_path):
    fp8 = {"optimizations": ["precision"]}
    variants = variant("ours", 200, aliases=["old"], **fp8), variant("vendor", 200, **fp8)
    problems = [Problem("prompt", FLOP_HEAVY, headline=True, tokens=512)]
    measured = run(*variants, problems=problems, numerics=["precision"])
    write_run(measured, tmp_path / "run")
    [family] = read_run(tmp_path / "run").families
    assert family == measured.families[0]
    [problem] = family.problems
    assert (family.numerics, problem.headline, problem.tokens) == (("precision",), True, 512)
    assert (problem.variants[0].aliases, len(problem.variants[0].sustained)) == (("old",), 2)


def test_the_monitor_reads_while_the_work_runs(monkeypatch):
    state = SimpleNamespace(megahertz=1980, reasons=0)
    nvml = SimpleNamespace(
        NVML_CLOCK_SM=1,
        NVMLError=OSError,
        nvmlInit=lambda: None,
        nvmlDeviceGetHandleByPciBusId=lambda _bus: "handle",
        nvmlDeviceGetClockInfo=lambda _handle, _clock: state.megahertz,
        nvmlDeviceGetCurrentClocksEventReasons=lambda _handle: state.reasons,
        nvmlDeviceGetTotalEnergyConsumption=lambda _handle: 70_000 * int(10 * time.perf_counter()),
    )
    monkeypatch.setattr(monitor, "pynvml", nvml)
    monkeypatch.setattr(monitor.cupy.cuda, "Device", lambda: SimpleNamespace(pci_bus_id=""))
    with monitor.Monitor().watching() as load:
        state.megahertz, state.reasons = 1500, 0x04
        time.sleep(0.8)
    assert (load.sm_clock_hz, load.throttle_reasons) == (1.5e9, ("power cap",))
    assert load.watts == pytest.approx(700, rel=0.2)


@pytest.mark.parametrize(
    ("cc", "expected"),
    [
        ("8.0", {"tensor_bf16": "mma.sync"}),
        ("9.0", {"tensor_bf16": "wgmma", "tensor_bf16_mma_sync": "mma.sync"}),
    ],
)
def test_mma_sync_keeps_a_roof_of_its_own_beside_wgmma(monkeypatch, cc, expected):
    def measure(_gpu, benchmark, _zeros):
        if benchmark.kernel.needs == "9.0a" and cc != "9.0":
            raise ceilings.Unsupported
        return ceilings.MeasuredCeiling(benchmark.resource, 1, benchmark.method)

    monkeypatch.setattr(ceilings, "_measure", measure)
    gpu = SimpleNamespace(device=Device(cc=cc), xp=SimpleNamespace(zeros=lambda *_: None))
    measured = ceilings.measure_ceilings(gpu)
    assert {c.resource: c.method.split()[0] for c in measured if "bf16" in c.resource} == expected
