"""Sustained load on a real card."""

from contextlib import nullcontext

import pytest

from tests.constructed import variant

pytestmark = pytest.mark.gpu


def test_a_matrix_product_is_timed_back_to_back_with_its_clock_and_power():
    from gpuprof.capture.gpu import CupyGpu
    from gpuprof.capture.libraries import loaded_versions
    from gpuprof.capture.sustained import SustainedLoad
    from gpuprof.capture.timing import stopwatch, time_step

    a = CupyGpu().random((4096, 4096), "float16")
    steps = {"once": lambda: a @ a, "twice": lambda: (a @ a, a @ a)}
    bursts = [variant(name, min(time_step(step, 3)) / 1e6) for name, step in steps.items()]
    monitor = stopwatch().monitor
    found = SustainedLoad(steps, monitor, nullcontext, wall=False).alternate(*bursts)
    assert found["twice"][1].duration_ns / found["once"][1].duration_ns == pytest.approx(2, rel=0.1)
    for stretch in (*found["once"], *found["twice"]):
        assert 0.45e9 < stretch.steps * stretch.duration_ns < 0.8e9
        assert not stretch.starved
        assert 1e8 < stretch.sm_clock_hz < 5e9
        assert not monitor.counts_energy or 20 < stretch.watts < 1500
    assert int(loaded_versions()["cublas"].partition(".")[0]) >= 12
