import importlib
import os
import time
from contextlib import closing

import pytest

from gpuprof.capture.worker import Worker, WorkerFailure
from tests import worker_tasks


@pytest.fixture
def worker():
    with closing(Worker(patience_seconds=0.5)) as worker:
        yield worker


@pytest.mark.parametrize(
    ("trouble", "argument", "reason"),
    [(os._exit, 1, "crashed the process"), (time.sleep, 60, "within 0.5 s"), (int, "x", "ValueError")],
)
def test_trouble_is_pinned_on_the_announced_variant_and_the_worker_recovers(
    worker, trouble, argument, reason
):
    with pytest.raises(WorkerFailure, match=reason) as failure:
        worker.call(worker_tasks.as_variant, "tiled", trouble, argument)
    assert failure.value.variant == "tiled"
    assert worker.call(worker_tasks.as_variant, "naive", abs, -3) == 3


def test_compiling_may_take_longer_than_a_kernel(worker):
    worker.call(worker_tasks.compile_then_run, 1, 0)
    with pytest.raises(WorkerFailure, match=r"within 0\.5 s"):
        worker.call(worker_tasks.compile_then_run, 0, 5)


def test_a_started_worker_has_imported_what_it_was_given(worker):
    worker.start(preload="colorsys")
    assert worker.call(worker_tasks.has_imported, "colorsys")
    assert not worker.call(worker_tasks.has_imported, "wave")


def test_a_module_that_cannot_be_preloaded_is_reported_by_the_task_that_needs_it(worker):
    worker.start(preload="no_such_module")
    with pytest.raises(WorkerFailure, match="No module named 'no_such_module'"):
        worker.call(worker_tasks.as_variant, None, importlib.import_module, "no_such_module")
