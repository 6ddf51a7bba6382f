"""Where a trace's wall time goes."""

from collections.abc import Sequence

from gpuprof.analysis.evidence import Unit
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.traces.spans import WAITS, Activity
from gpuprof.analysis.traces.steps import ProgramStep
from gpuprof.analysis.traces.timeline import Timeline, leading
from gpuprof.report.blocks import Block, Chapter, Paragraph
from gpuprof.report.sections.step import activity_sentence, step_split
from gpuprof.report.tables import Column, TableBlock, table


def typical_step(timeline: Timeline) -> ProgramStep:
    steps = sorted(timeline.steady_steps, key=lambda step: step.duration_ns)
    return steps[len(steps) // 2]


def mean_step_answer(step: Step) -> str:
    """In the figures of `time_split`."""
    timeline = step.timeline
    if not step.run.has_wall_time:
        return timeline.summary
    subject = "The trace" if timeline.step_source == "none" else "A step"
    return " ".join([activity_sentence(subject, step), timeline.method, *timeline.remarks])


def time_split(timelines: Sequence[Timeline], step: Step) -> list[Block]:
    """Of every GPU, and then in full of the step's."""
    shown = step.timeline
    content: list[Block]
    content = list(step_split(step)) if step.run.has_wall_time else [Paragraph(shown.summary)]
    if len(timelines) == 1:
        return content
    reason = ", which has the least exposed communication" * bool(
        shown.nccl_ns and shown is leading(timelines)
    )
    return [_by_gpu(timelines), Chapter(f"{shown.label}{reason}", content)]


def _by_gpu(timelines: Sequence[Timeline]) -> TableBlock:
    def share(title: str, *activities: Activity) -> Column:
        return Column(title, lambda timeline: timeline.per_step.share(*activities) or None, Unit.SHARE)

    return table(
        timelines,
        Column("GPU", lambda timeline: timeline.label),
        Column("Step", lambda timeline: timeline.per_step.wall_ns, Unit.NANOSECONDS),
        share("Kernels", Activity.KERNELS),
        share("Comm. overlapped", Activity.OVERLAPPED_COMMUNICATION),
        share("Comm. exposed", Activity.EXPOSED_COMMUNICATION),
        share("Copies", Activity.COPIES),
        share("Idle", Activity.LAUNCH_GAP, *WAITS, Activity.UNKNOWN_GAP),
    )
