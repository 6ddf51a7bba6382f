"""What `gpuprof run` does with its timings, here taken from the recording."""

import pytest

from gpuprof.store import Store
from gpuprof.store.samples import suite_recording
from tests.constructed import without_counters


@pytest.fixture
def timings(monkeypatch):
    timed = without_counters(suite_recording(), "transpose")
    monkeypatch.setattr("gpuprof.capture.driver.require_gpu", lambda: None)
    monkeypatch.setattr("gpuprof.cli.run._time", lambda *_arguments: timed)
    return timed


def test_ctrl_c_during_the_counters_keeps_the_timings(gpuprof_cli, timings, monkeypatch):
    def interrupt(*_arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("gpuprof.capture.ncu.collect", interrupt)
    assert gpuprof_cli("run", "transpose").status == 130
    stored = Store().load("transpose")
    assert stored.families == timings.families
    assert stored.warnings[-1].endswith("Collecting them was interrupted.")


def test_a_run_is_stored_and_reported(gpuprof_cli, timings):
    outcome = gpuprof_cli("run", "transpose", "--no-counters", "--name", "mine")
    assert outcome.status == 0
    assert "The fastest is padded" in outcome.out
    assert Store().load("mine").families == timings.families


@pytest.mark.parametrize(("options", "has_shapes"), [([], False), (["--all"], True)])
def test_the_twelve_shapes_run_only_with_all(gpuprof_cli, timings, monkeypatch, options, has_shapes):
    chosen = []
    monkeypatch.setattr("gpuprof.cli.run._time", lambda _, families, __: chosen.extend(families) or timings)
    assert gpuprof_cli("run", "--no-counters", *options).status == 0
    names = {family.name for family in chosen}
    assert ("decoder_layer" in names, "gemm_bf16_shapes" in names) == (True, has_shapes)
