"""Made up, after a recording in which CUPTI had a copy of 2 MB end after 39 later graphs."""

import pytest

from gpuprof.analysis.traces.timeline import timelines_of
from gpuprof.ingest.timeline import Transfer
from tests.traces import Recorder


def copy_then_steps(stream=7, gpu=0, correlation=0):
    """The copy seems to last 1,950 us, and twenty steps of 100 us start 14 us after it."""
    program = Recorder()
    program.call("cudaMemcpyAsync", 0, 1000, 1, correlation)
    program.copy("Memcpy DtoD", 2000, 1_950_000, stream, gpu, correlation, Transfer())
    program.now = 12
    for _ in range(20):
        program.launch(100)
    return program.synchronize().read()


def copy_ns(run):
    return next(event.duration_ns for event in run.events if event.kind == "copy")


def test_a_copy_ends_where_the_next_kernel_of_its_stream_starts():
    run = copy_then_steps()
    assert copy_ns(run) == 14_000
    assert timelines_of(run)[0].per_step.wall_ns == pytest.approx(100_000, rel=0.01)
    assert "1 copy ending after later work" in run.warnings[0]
    assert not run.incomplete


@pytest.mark.parametrize(
    "elsewhere", [{"stream": 8}, {"gpu": 1}, {"correlation": 1}], ids=["stream", "GPU", "branch of a graph"]
)
def test_a_copy_that_can_run_beside_the_kernels_keeps_its_time(elsewhere):
    run = copy_then_steps(**elsewhere)
    assert (copy_ns(run), run.warnings) == (1_950_000, ())
