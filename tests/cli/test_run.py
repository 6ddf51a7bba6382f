"""What `gpuprof run` does with its timings, here taken from the recording."""

from dataclasses import replace

import pytest

from gpuprof.model import CounterTable
from gpuprof.store import Store
from gpuprof.store.samples import suite_recording


@pytest.fixture
def timings(monkeypatch):
    run = suite_recording()
    families = tuple(family for family in run.families if family.name == "transpose")
    timed = replace(run, families=families, launches=(), counters=CounterTable(), source_lines=())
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
