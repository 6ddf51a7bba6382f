"""What to try next."""

from collections.abc import Iterable

from gpuprof import units
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.performance.advice import Advice, predicted_bounds
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.programs.tally import listing
from gpuprof.analysis.resources.hot_lines import HotLine
from gpuprof.analysis.run_advice import RunAdvice
from gpuprof.causes import label
from gpuprof.report.blocks import Block, Bullet, Bullets, Code, Detail, Paragraph, Section
from gpuprof.report.sections.common import PROFILE_COMMAND, Links

_TITLE = "What to try next"
_ONE_RANK = "A job waits for its slowest rank, so it may gain less than one rank does, or nothing."
_MOST_ADVICE = 5
_WORTH_PROFILING = 0.1  # of a step


def run_advice(analysis: Analysis, links: Links, *, scope: str = "") -> Section:
    """`scope` says where the advice was looked for, if not in the whole run."""

    def bullet(advice: RunAdvice) -> Bullet:
        href = next((links.kernel(each.kernels[0]) for each in advice.opportunities), links.to("launches"))
        return _bullet(
            advice, advice.predicted_speedup, advice.scope or analysis.portions.whole, advice.lines, href
        )

    content: list[Block] = [Bullets(list(map(bullet, analysis.advice[:_MOST_ADVICE])))]
    if analysis.one_rank and analysis.advice:
        content.append(Detail(lambda: [Paragraph(_ONE_RANK, "note")]))
    if analysis.run.counters.columns and not analysis.advice and not analysis.missing:
        content.append(Paragraph(f"The counters show no waste{scope} that would pay to remove."))
    if analysis.step and analysis.run.has_wall_time and not analysis.advice:
        content.append(Paragraph(_health(analysis.step)))
    if analysis.step and not analysis.run.counters.columns:
        return Section(_TITLE, ["inferred"], [*content, *_for_own_kernels(analysis.step)])
    return Section(_TITLE, ["inferred"], [*content, *missing_counters(analysis.command)])


def _health(step: Step) -> str:
    busy = units.percent(min(step.gpu_ns / step.untraced_ns, 1))
    if not len(step.host.calls):
        return "The trace has no calls into CUDA, so it does not show what the host could do better."
    if held := step.held_share:
        return (
            f"Launched work is held for {units.percent(held)} of the time, by an event, another process or "
            "work that the trace lacks. The trace does not show which."
        )
    fills = f"{'without the tracer, ' * step.is_slowed_by_tracing}the GPU's work fills {busy} of the time"
    if not step.is_gpu_bound:
        return f"The trace shows no single change that would pay, though {fills}."
    if slow := step.breakdown.far_below_roofs:
        names = listing(list(dict.fromkeys(part.name for part in slow))[:3])
        return f"The host is no limit: {fills}. But most of that is far below its roof, in {names}."
    return f"The timeline is healthy: {fills}, with no waste worth removing."


def _for_own_kernels(step: Step) -> list[Block]:
    """Counters lead to changes in a kernel's code, which only its author can make."""
    own = step.kernels.where(lambda job: not job.named.library)
    whole_ns = step.untraced_ns if step.run.has_wall_time else step.kernels.time_ns
    if not own or own.time_ns < _WORTH_PROFILING * whole_ns:
        return []
    return [
        Paragraph(f"A trace does not show what limits {own.names()}. This collects the counters:"),
        Code(PROFILE_COMMAND),
    ]


def kernel_advice(entry: KernelAnalysis) -> Section:
    bullets = [
        _bullet(advice, advice.speedup, "this kernel", entry.lines_for(advice.cause))
        for advice in entry.diagnosis.advice
    ]
    command = Detail(lambda: missing_counters(entry.diagnosis.command))  # the run's collects them too
    return Section(_TITLE, ["inferred"], [Bullets(bullets), command], headed=False)


def missing_counters(command: str | None) -> list[Block]:
    reason = Paragraph("Some counters that would tell more are missing. This collects them:")
    return [reason, Code(command)] if command else []


def _bullet(
    advice: Advice | RunAdvice, speedup: float, scope: str, lines: Iterable[HotLine], href: str | None = None
) -> Bullet:
    bounds = " to ".join(map(units.figures, predicted_bounds(speedup)))
    basis = "guessed" if advice.is_guess else "predicted"
    prediction = f"{units.factor(speedup)} {basis} for {scope} ({bounds}, {advice.confidence} confidence)"
    places = (f"{line.summary}: {line.text.strip()}" if line.text else f"{line.summary}." for line in lines)
    details = [str(advice.evidence), advice.change, *places]
    return Bullet(f"{label(advice.cause).capitalize()}: {prediction}", details, href)
