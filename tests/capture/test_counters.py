import pytest

from gpuprof.analysis.overview import analyze
from gpuprof.capture.counters import with_counters
from gpuprof.store.samples import suite_recording
from tests import stand_in_ncu
from tests.constructed import without_counters

DENIED = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access the counters.\n"


@pytest.fixture
def timings():
    """The recorded transposes, as they are before ncu has run."""
    return without_counters(suite_recording(), "transpose")


def test_denied_counters_leave_the_timings_and_a_remedy(timings, tmp_path, monkeypatch):
    stand_in_ncu.install(tmp_path, monkeypatch, log=DENIED, report=False)
    run = with_counters(timings, "reference_kernels", print)
    assert run.families == timings.families
    assert "no counters" in run.warnings[-1]
    assert "ERR_NVGPUCTRPERM" in run.warnings[-1]


def test_without_counters_a_variant_has_declared_work_and_computed_occupancy(timings):
    padded = next(entry for entry in analyze(timings).kernels if entry.kernel.name == "padded")
    assert padded.dram_bytes == 2 * 4 * 8192**2
    assert (padded.occupancy.blocks_per_sm, padded.occupancy.achieved) == (4, None)
    assert padded.roofline.bound == "dram"
    assert len(timings.to_frame()) == sum(len(v.samples) for v in timings.families[0].problems[0].variants)


def test_a_family_that_wants_no_counters_does_not_start_ncu(tmp_path, monkeypatch):
    stand_in_ncu.install(tmp_path, monkeypatch, log=DENIED, report=False)
    timings = without_counters(suite_recording(), "decoder_layer")
    assert with_counters(timings, "reference_kernels", print).warnings == timings.warnings
