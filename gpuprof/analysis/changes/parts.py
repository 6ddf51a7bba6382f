"""Two runs' kernel time side by side: by operator, module or category."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gpuprof.analysis.changes.outcome import Comparison
from gpuprof.analysis.programs.breakdown import Breakdown, Part
from gpuprof.analysis.programs.tally import Tally

_PARTS: dict[str, Callable[[Breakdown], list[Part]]] = {
    "operator": lambda parts: parts.operator_names,
    "module": lambda parts: parts.innermost_modules,
    "category": lambda parts: parts.categories,
}


@dataclass(frozen=True)
class PartChange:
    name: str
    before: Tally
    after: Tally
    shaped: Part | None = None  # where it is an operator on one set of shapes

    @property
    def saved_ns(self) -> float:
        return self.before.time_ns - self.after.time_ns


def changes_by(comparison: Comparison, by: str) -> list[PartChange]:
    """The largest change first. Empty unless both runs tell their parts."""
    old, new = ({part.name: part.work for part in _PARTS[by](side)} for side in _breakdowns(comparison))
    names = old | new if old and new else {}
    return _largest_first(PartChange(name, old.get(name, Tally()), new.get(name, Tally())) for name in names)


def changes_by_shape(comparison: Comparison) -> list[PartChange]:
    """By operator, and apart for each set of shapes that both runs have."""
    old, new = (
        {(part.name, part.shapes): part for part in side.operators if part.tensors}
        for side in _breakdowns(comparison)
    )
    apart = [PartChange(p.name, p.work, new[key].work, p) for key, p in old.items() if key in new]
    taken = {job for change in apart for job in (*change.before.jobs, *change.after.jobs)}

    def left(work: Tally) -> Tally:
        return work.where(lambda job: job not in taken)

    rest = (PartChange(c.name, left(c.before), left(c.after)) for c in changes_by(comparison, "operator"))
    return _largest_first([*apart, *(change for change in rest if change.before or change.after)])


def _largest_first(changes: Iterable[PartChange]) -> list[PartChange]:
    return sorted(changes, key=lambda change: -abs(change.saved_ns))


def _breakdowns(comparison: Comparison) -> list[Breakdown]:
    if change := comparison.step_change:
        return [Breakdown(step.kernels.times(steps), {}) for step, steps in change.versions]
    sides = [pair.before for pair in comparison.pairs], [pair.after for pair in comparison.pairs]
    return [Breakdown.of_kernels(k for side in own if side for k in side.kernels) for own in sides]
