"""A step's sentences give the figures of its tables."""

import pytest

from gpuprof.analysis.changes.comparison import compare
from gpuprof.analysis.overview import analyze
from gpuprof.report.markdown import to_markdown
from gpuprof.report.sections.step import activity_table, step_split
from gpuprof.report.sections.timeline import mean_step_answer
from gpuprof.store.samples import model_recordings
from tests.recordings import recording


def test_the_gaps_after_a_wait_are_that_waits_in_the_sentence_as_in_the_table():
    step = analyze(recording("nsys/read_back_before.sqlite")).step
    shares = {row.name: row.time_ns / step.timeline.per_step.wall_ns for row in activity_table(step).items}
    assert shares["Idle: blocking reads and waits"] == pytest.approx(0.49, abs=0.005)
    assert "idle for blocking reads and waits 49%" in mean_step_answer(step)


def test_a_utilization_says_when_it_is_of_the_untraced_step():
    step = analyze(model_recordings()[-1]).step
    assert "22% of the peak without the tracer" in to_markdown(step_split(step))


def test_kernels_whose_clipped_names_are_alike_are_all_counted():
    fusion = next(effect for effect in compare(*model_recordings()[:2]).causes if effect.cause == "fusion")
    assert "and 13 more (28 launches)" in str(fusion.evidence)
