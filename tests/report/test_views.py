"""The figures behind a page's listing and its table of origins."""

import pytest

from gpuprof.analysis.instructions.annotation import Annotation
from gpuprof.analysis.instructions.change import code_change
from gpuprof.analysis.instructions.diff import side_by_side
from gpuprof.analysis.origins import origins_of
from gpuprof.analysis.overview import analyze
from tests.listings import GRADIENT, recorded_kernel
from tests.recordings import recording


def test_lines_have_the_stalls_of_the_hot_lines_and_all_add_up():
    for entry in analyze(recording("reports/slow_kernels.source.csv")).kernels:
        found = Annotation(entry.code)
        caused = {ops[0].line: found.costs(ops).caused_stalls for ops in found.lines}
        assert sum(caused.values()) == pytest.approx(1)
        hot = [line for line in entry.hot_lines if line.measure == "stall_samples"]
        assert hot
        for number in {line.line for line in hot}:
            assert caused[number] >= sum(line.share for line in hot if line.line == number) - 1e-9


def test_two_versions_side_by_side_lose_no_instruction():
    change = code_change(recorded_kernel(f"{GRADIENT} defaults"), recorded_kernel(f"{GRADIENT} stages=3"))
    rows = side_by_side(change.before.ops, change.after.ops)
    assert tuple(op for row in rows for op in row.before) == change.before.ops
    assert tuple(op for row in rows for op in row.after) == change.after.ops
    assert all([op.name for op in r.before] == [op.name for op in r.after] for r in rows if not r.changed)


@pytest.mark.parametrize("file", ["models/prefill_eager_rich.json", "recordings/llama.recording"])
def test_a_kernels_places_add_up_to_its_time_in_a_step_or_outside(file):
    analysis = analyze(recording(file))
    for entry in analysis.kernels:
        found = origins_of(analysis, entry)
        expected = analysis.portions.of(entry).time_ns if found.per_step else entry.kernel.total_ns
        assert sum(part.duration_ns for part in found.places or [found.whole]) == pytest.approx(expected)


def test_a_kernel_that_only_ncu_saw_has_no_origins():
    analysis = analyze(recording("pairs/02_before.raw.csv"))
    assert origins_of(analysis, analysis.kernels[0]) is None
