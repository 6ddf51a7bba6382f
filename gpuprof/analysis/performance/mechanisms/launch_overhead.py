"""Work cut into more launches than it needs."""

from gpuprof.analysis.evidence import Amount, Evidence, Unit
from gpuprof.analysis.performance import quantities as q
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.mechanisms.fusion import has_less_traffic, traffic_of
from gpuprof.analysis.performance.mechanisms.mechanism import Claim, Mechanism, Remedy, cut
from gpuprof.analysis.performance.terms import CLAIMABLE_TERMS, Term
from gpuprof.causes import Cause

_BATCH = 8  # launches whose work one could do
_SHORT = 3  # times a launch's fixed cost: a longer kernel has little to gain
_LEAST_LEFT = 0.25  # of a short kernel's time, once that cost is gone
_LEAST_SHARE = 0.25  # of the time gained, that the fixed cost of the launches that went must make up


class LaunchOverhead(Mechanism):
    cause = Cause.LAUNCH_OVERHEAD
    as_gain = "less launch overhead"
    as_loss = "more launch overhead"
    as_optimization = "cutting launch overhead"
    order = 50
    brings = (Cause.GRID_SIZE, Cause.OCCUPANCY, Cause.INSTRUCTION_PARALLELISM, Cause.CACHE_LOCALITY)
    shown_by = (q.LAUNCHES,)

    def advise(self, kernel: Facts) -> Remedy | None:
        each, fixed = q.LAUNCH_TIME(kernel), kernel.architecture.launch_ns
        if kernel.launches < _BATCH or not 0 < each < _SHORT * fixed:
            return None
        return Remedy(
            cut(_BATCH, Term.LAUNCH) | cut(1 / max(1 - fixed / each, _LEAST_LEFT), Term.IDLE_SMS),
            Evidence(
                "{} launches take {} each, and an empty kernel takes about {}.",
                q.LAUNCHES.of(kernel),
                q.LAUNCH_TIME.of(kernel),
                Amount("Time of an empty kernel", fixed, Unit.NANOSECONDS),
            ),
            "Do the work of several launches in one. A CUDA graph shortens only the gaps between them.",
            "medium",
        )

    def explain(self, change: Change) -> Claim | None:
        worse, better = change.worse, change.better
        saved = (worse.launches - change.work * better.launches) * worse.architecture.launch_ns
        gained = worse.time_ns - change.work * better.time_ns
        fewer = worse.launches > better.launches
        if has_less_traffic(change) or not (fewer and 0 < _LEAST_SHARE * gained < saved):
            return None
        evidence = Evidence(
            "Launches {}, and the time of each {}.", change.moved(q.LAUNCHES), change.moved(q.LAUNCH_TIME)
        )
        sure = change.fall(traffic_of) > 0
        return Claim(self, evidence, owns=CLAIMABLE_TERMS, confidence="high" if sure else "low")
