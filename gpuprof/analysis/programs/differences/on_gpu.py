"""Pairs two steps' kernels and copies by what they are for, and finds how each group differs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter

from gpuprof.analysis.evidence import Evidence, Unit
from gpuprof.analysis.programs.differences import reasons
from gpuprof.analysis.programs.differences.difference import Both, Difference, Reason, differs, moved, ratio
from gpuprof.analysis.programs.differences.signs import OVERLAPPING, SAME_WORK, Signs, function_of, size_ratio
from gpuprof.analysis.programs.differences.work import Work, launches_of, times_of
from gpuprof.analysis.programs.job import Job
from gpuprof.analysis.programs.replay import Plan
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.programs.tally import Tally
from gpuprof.causes import Cause
from gpuprof.libraries.kernels import MATRIX_CATEGORIES, Category

_OWN_GROUPS = {
    Category.TRANSFERS: reasons.of_transfers,
    Category.COMMUNICATION: reasons.of_collectives,
    Category.LAYOUT: reasons.of_layout,
    Category.OPTIMIZER: reasons.of_optimizer,
}
_MOST_KEPT_APART = 6
_MOST, _MUCH = 0.8, 1.5


def gpu_differences(signs: Signs) -> Iterator[Difference]:
    # Kernels in a graph have no operators, so shapes count only where both versions have them.
    shaped = set.intersection(*({job.name for job in side.jobs if _shapes(job)} for side in signs.work))
    identical, rest = _equally_often(
        signs.work, lambda job: (job.name, job.kernel or job.bytes, job.name in shaped and _shapes(job))
    )
    copies, kernels = _split(
        identical, lambda job: job.category in (Category.TRANSFERS, Category.COMMUNICATION)
    )
    yield from _identical(signs, kernels)
    rest = Both(*(Tally(ours.entries + theirs.entries) for ours, theirs in zip(rest, copies, strict=True)))
    for category in MATRIX_CATEGORIES:
        own, rest = _take(rest, attrgetter("category"), category)
        yield from _matrix(signs, own, category)
    for category, reason in _OWN_GROUPS.items():
        own, rest = _take(rest, attrgetter("category"), category)
        yield from _group(signs, own, category, reason)
    if signs.retyped:
        casts, rest = _split(rest, lambda job: job.is_cast)
        yield from _group(signs, casts, "casts", reasons.of_casts)
    kept, rest = _equally_often(rest, function_of)
    for name in list(kept.before.by(function_of))[:_MOST_KEPT_APART]:
        own, kept = _take(kept, function_of, name)
        yield from _group(signs, own, str(name), reasons.of_kept)
    yield from _group(signs, kept, "the smaller operators", reasons.of_kept)
    if rewritten := _rewritten(rest):
        own, rest = _split(rest, lambda job: function_of(job) in rewritten)
        yield from _group(signs, own, rewritten.before, reasons.unexplained)
    yield from _group(signs, rest, "the remaining kernels", reasons.of_replaced)
    yield from (_overlap(signs, name) for name in signs.overlaps)


def _rewritten(work: Work) -> Both[str] | None:
    """One of the user's kernels that fills the time, and another that takes its place launch for launch.

    Fusing the small kernels around it cannot have made it much faster or slower.
    """
    if not all(work):
        return None
    names = work.each(lambda side: str(next(iter(side.by(function_of)))))
    leaders = Both(*(side.by(function_of)[name] for side, name in zip(work, names, strict=True)))
    own = not any(job.named.library or job.operator_name for side in leaders for job in side.jobs)
    fills = all(leader.time_ns > _MOST * side.time_ns for leader, side in zip(leaders, work, strict=True))
    in_its_place = not differs(launches_of(leaders), SAME_WORK)
    return names if own and fills and in_its_place and differs(times_of(leaders), _MUCH) else None


def _overlap(signs: Signs, name: str) -> Difference:
    hidden, work = signs.overlaps[name], signs.work.each(lambda side: side.where(OVERLAPPING[name]))
    words = "The share of the {}' time that passes beside other work {}."
    reason = Reason(Cause.OVERLAP, Evidence(words, name, moved("Share", hidden, Unit.SHARE)), "high")
    exposed = hidden.each(lambda share: 1 - share)
    return replace(_in_time(reason, work, ratio(exposed), name), size_ns=max(times_of(work)))


def _identical(signs: Signs, work: Work) -> Iterator[Difference]:
    """Where no reason holds for them all, they are told apart, so that what changed can be named."""
    subject = "the kernels that both launch alike"
    if not any(work) or reasons.of_identical(signs, work, subject).cause:
        yield from _group(signs, work, subject, reasons.of_identical)
        return
    groups = {job.name: job.category if job.named.library else job.label for job in work.before.jobs}
    for name in list(work.before.by(lambda job: groups[job.name]))[:_MOST_KEPT_APART]:
        own, work = _take(work, lambda job: groups.get(job.name), name)
        yield from _group(signs, own, str(name), reasons.unexplained)
    yield from _group(signs, work, subject, reasons.unexplained)


def _matrix(signs: Signs, work: Work, category: Category) -> Iterator[Difference]:
    """Their time is an amount of work over a rate, and each of the two may have its own cause."""
    if not any(work):
        return
    subject, times = str(category), ratio(times_of(work))
    rate = reasons.of_matrix_rate(signs, work, subject)
    names = work.each(lambda side: {job.name for job in side.jobs})
    launches = ratio(launches_of(work))
    amount = (
        size_ratio(work) or signs.resized or (launches if names.before == names.after or not all(work) else 1)
    )
    other_size = reasons.of_other_size(signs, work, subject) if differs(Both(amount, 1), SAME_WORK) else None
    if rate and other_size and all(work) and rate.cause != Cause.FUSION:
        yield _in_time(other_size, work, amount, subject)
        yield from _in_time_and_launches(rate, work, times / amount, subject)
    else:
        unexplained = reasons.unexplained(signs, work, subject)
        yield from _in_time_and_launches(rate or other_size or unexplained, work, times, subject)


def _group(
    signs: Signs, work: Work, subject: str, reason: Callable[[Signs, Work, str], Reason]
) -> Iterator[Difference]:
    if any(work):
        times = ratio(times_of(work))
        yield from _in_time_and_launches(reason(signs, work, subject), work, times, subject)


def _in_time_and_launches(reason: Reason, work: Work, times: float, subject: str) -> Iterator[Difference]:
    yield _in_time(reason, work, times, subject)
    launches, jobs = launches_of(work), {*work.before.jobs, *work.after.jobs}

    def edit(step: Step, plan: Plan, share: float) -> Plan:
        return plan.with_launches(step.launches(jobs.__contains__), share)

    # Fusion saves passes over memory. The launches that go with them are a gain of another kind.
    if reason.cause == Cause.FUSION:
        reason = reason._replace(cause=Cause.LAUNCH_OVERHEAD)
    if differs(launches, SAME_WORK):
        yield Difference(reason, ratio(launches), edit, 0, launches=abs(launches.before - launches.after))


def _in_time(reason: Reason, work: Work, times: float, subject: str) -> Difference:
    jobs = {*work.before.jobs, *work.after.jobs}

    def edit(step: Step, plan: Plan, share: float) -> Plan:
        return plan.with_durations(step.launches(jobs.__contains__), share)

    return Difference(reason, times, edit, abs(work.before.time_ns - work.after.time_ns), subject, work)


def _equally_often(work: Work, key: Callable[[Job], object]) -> tuple[Work, Work]:
    """The jobs whose key has as many launches in both versions, and the others."""
    old, new = work.each(lambda side: side.by(key))
    alike = {
        k for k in old.keys() & new.keys() if not differs(Both(old[k].launches, new[k].launches), SAME_WORK)
    }
    return _split(work, lambda job: key(job) in alike)


def _take(work: Work, key: Callable[[Job], object], value: object) -> tuple[Work, Work]:
    return _split(work, lambda job: key(job) == value)


def _split(work: Work, test: Callable[[Job], bool]) -> tuple[Work, Work]:
    return work.each(lambda side: side.where(test)), work.each(
        lambda side: side.where(lambda job: not test(job))
    )


def _shapes(job: Job) -> object:
    return job.place.operator and job.place.operator.shapes
