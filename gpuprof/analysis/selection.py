"""Part of a run as a run of its own: a kernel, a scope, some launches or a suite's variant."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from gpuprof.errors import GpuprofError
from gpuprof.kernel_names import short_name
from gpuprof.model import CounterTable, FamilyResult, ProblemResult, Run, Table
from gpuprof.model.flat import numbers_of
from gpuprof.model.scopes import NVTX_KINDS, paths_of
from gpuprof.model.suite import variants_of
from gpuprof.model.table import Indices

_LAUNCH_NUMBERS = re.compile(r"#(\d+)(?:-(\d+))?")
_CHOICES_SHOWN = 12

Path = tuple[str, ...]
Launched = tuple[int, int]  # a scope, and a kernel that was launched in it


@dataclass(frozen=True, repr=False)
class SelectedVariant(Run):
    """One variant of a suite. It remembers the others, which ablation needs."""

    among: ProblemResult | None = None


def select(run: Run, pattern: str) -> Run:
    """The part of the run that the pattern names.

    A pattern is a path of names, such as "mlp/gelu" or "gemm_fp32/tiled", with levels left out at will.
    It may hold `*` and `?`, or be a part of one name. "#4" and "#4-9" are launches, and `|` joins patterns.
    """
    name = f"{run.name}::{pattern}"
    require_launches(run)
    if run.is_suite and not (_LAUNCH_NUMBERS.match(pattern) or _names_only_a_kernel(run, pattern)):
        return _select_variants(run, pattern, name)
    return with_launches(run, matching_rows(run, pattern), name)


def require_launches(run: Run) -> None:
    if run.serving and not run.has_launches:
        raise GpuprofError(
            f"{run.name} is a server's benchmark with no kernels. Give it to `gpuprof ingest` together with "
            "a trace of the server."
        )


def matching_rows(run: Run, pattern: str) -> list[int]:
    """Indices into `run.timed`."""
    names, kernels = run.kernels.values("name"), run.timed.values("kernel")
    marked = {name for name, shown in run.short_names.items() if short_name(name) != shown == pattern}
    exact = marked or {pattern}
    if rows := [row for row, kernel in enumerate(kernels) if names[kernel] in exact]:
        return rows
    places = list(zip(run.timed.values("scope"), kernels, strict=True))
    paths = {
        (scope, kernel): (*run.ranges[scope], short_name(names[kernel]))
        for scope, kernel in dict.fromkeys(places)
    }
    for part in pattern.split("|"):
        if scopes := _in_module_or_operator(run, part, paths):
            rows += [row for row, place in enumerate(places) if place in scopes]
        elif numbers := _LAUNCH_NUMBERS.fullmatch(part):
            rows += _numbered_rows(run, int(numbers[1]), int(numbers[2] or numbers[1]))
        else:
            chosen = set(
                _matching_paths(list(dict.fromkeys(paths.values())), part, run, "kernel or NVTX range")
            )
            rows += [row for row, place in enumerate(places) if paths[place] in chosen]
    return sorted(set(rows))


def _in_module_or_operator(run: Run, pattern: str, paths: dict[Launched, Path]) -> set[Launched]:
    """Empty unless the pattern names one in full, and no range or kernel has that name."""
    wanted = [level for level in pattern.split("/") if level]
    known = run.scopes.take(run.scopes.where("kind", "module", "operator")).values("name")
    if set(known).isdisjoint(wanted) or any(_follow(path, wanted, str.__eq__) for path in paths.values()):
        return set()
    deep = paths_of(run.scopes, (*NVTX_KINDS, "module", "operator"))
    return {
        place for place, path in paths.items() if _follow((*deep[place[0]], path[-1]), wanted, fnmatchcase)
    }


def with_launches(run: Run, rows: Sequence[int], name: str) -> Run:
    """Only these launches of `run.timed`. A timeline stays whole, and marks which of its events they are."""
    part = replace(run, name=name, families=(), launch_costs=None, serving=(), copies=(), page_faults=None)
    if run.timed is run.launches:
        return with_counter_rows(part, np.array(rows, np.intp))
    chosen, traced = np.array(rows, np.intp), len(run.kernel_events)
    summarized = run.launches.where("timer", "trace")[chosen[chosen >= traced] - traced]
    part = with_counter_rows(part, np.union1d(run.launches.where("timer", "ncu"), summarized))
    return replace(part, part=_with_copies(run, run.kernel_events[chosen[chosen < traced]]))


def with_counter_rows(run: Run, rows: Indices) -> Run:
    new_rows = np.full(len(run.launches), -1)
    new_rows[rows] = np.arange(len(rows))

    def following(table: Table[Any]) -> Table[Any]:
        moved = new_rows[table.numbers("launch")]
        return table.with_columns(launch=moved).take(np.flatnonzero(moved >= 0))

    counters = run.counters
    return replace(
        run,
        launches=run.launches.take(rows),
        counters=CounterTable(counters.columns, counters.values[rows]) if counters.columns else counters,
        findings=following(run.findings),
        instructions=following(run.instructions),
    )


def _with_copies(run: Run, kernels: Indices) -> tuple[int, ...]:
    """These events, and the copies and whole graphs in each NVTX range whose kernels are all among them."""
    scopes = run.events.numbers("scope")

    def ranges_around(events: Indices) -> set[Path]:
        paths = {run.ranges[scope] for scope in np.unique(scopes[events]).tolist()}
        return {path[:depth] for path in paths for depth in range(len(path) + 1)}

    whole = ranges_around(kernels) - ranges_around(np.setdiff1d(run.events.where("kind", "kernel"), kernels))
    inside = np.array([any(path[:depth] in whole for depth in range(len(path) + 1)) for path in run.ranges])
    copies = run.events.where("kind", "copy", "graph")
    return tuple(np.union1d(kernels, copies[inside[scopes[copies]]]).tolist())


def _names_only_a_kernel(run: Run, pattern: str) -> bool:
    """In a suite, a family, problem or variant comes before a kernel of the same name."""
    name = pattern.rpartition("/")[2]
    places = {place for path, variant in variants_of(run.families) for place in (*path, *variant.aliases)}
    kernels = set(run.kernels.values("name"))
    return name not in places and name in kernels | set(map(short_name, kernels))


def _select_variants(run: Run, pattern: str, name: str) -> Run:
    problems = {(f.name, p.name): p for f in run.families for p in f.problems}
    chosen = [path for part in pattern.split("|") for path in _matching_variants(run, part)]
    one_variant = len({variant for _, _, variant in chosen}) == 1
    if one_variant and len({family for family, _, _ in chosen}) > 1:
        firsts = {family.name: family.problems[0].name for family in run.families}
        meant = {path[0]: path for path in reversed(chosen)}
        families = [
            f"{family}/{variant}" if problem == firsts[family] else f"{family}/{problem}/{variant}"
            for family, problem, variant in sorted(meant.values(), key=chosen.index)
        ]
        raise GpuprofError(
            f"{pattern!r} is in several families of {run.name}. Use one of: {_list(families)}."
        )
    kept = set(chosen[:1] if one_variant else chosen)  # the headline problem comes first
    rows = [row for row, scope in enumerate(run.launches.values("scope")) if run.variant_paths[scope] in kept]
    families_left = tuple(left for family in run.families if (left := _narrowed(family, kept)).problems)
    part = replace(with_launches(run, rows, name), families=families_left)
    if not one_variant:
        return part
    parts = {field.name: getattr(part, field.name) for field in fields(Run)}
    return SelectedVariant(**parts, among=problems[chosen[0][0], chosen[0][1]])


def _matching_variants(run: Run, pattern: str) -> list[Path]:
    """An alias counts only in full, so that it never makes a part of a name ambiguous."""
    wanted = [level for level in pattern.split("/") if level]
    variants = dict(variants_of(run.families))
    named: list[Path] = [
        path
        for path, variant in variants.items()
        if any(_follow((*path[:2], name), wanted, str.__eq__) for name in (variant.name, *variant.aliases))
    ]
    return named or _matching_paths(list(variants), pattern, run, "variant")


def _narrowed(family: FamilyResult, kept: set[Path]) -> FamilyResult:
    problems = (
        replace(p, variants=tuple(v for v in p.variants if (family.name, p.name, v.name) in kept))
        for p in family.problems
    )
    return replace(family, problems=tuple(problem for problem in problems if problem.variants))


def _numbered_rows(run: Run, first: int, last: int) -> list[int]:
    numbers = [row if own is None else own for row, own in enumerate(numbers_of(run, run.timed).to_pylist())]
    if rows := [row for row, number in enumerate(numbers) if first <= number <= last]:
        return rows
    known = (
        f"Its launches are #{min(numbers)} to #{max(numbers)}." if numbers else "It has no profiled launches."
    )
    raise GpuprofError(f"{run.name} has no launch #{first}{f'-{last}' if last != first else ''}. {known}")


def _matching_paths(paths: Sequence[Path], pattern: str, run: Run, what: str) -> list[Path]:
    """By whole names if that finds any, then by wildcards, and last by a part of one name."""
    wanted = [level for level in pattern.split("/") if level]
    tests: list[Callable[[str, str], bool]] = [str.__eq__, fnmatchcase]
    for test in tests if wanted else ():
        if found := [path for path in paths if _follow(path, wanted, test)]:
            return found
    partial = {path: names for path in paths if (names := _follow(path, wanted, _contains))}
    meanings = dict.fromkeys("/".join(names) for names in partial.values())
    if len(meanings) == 1:
        return list(partial)
    if meanings:
        raise GpuprofError(
            f"{pattern!r} could mean several things in {run.name}: {_list(meanings)}. "
            "Give one in full, or use * to take them all."
        )
    modules = run.scopes.take(run.scopes.where("kind", "module")).values("name")
    known = dict.fromkeys([*modules, *(name for path in paths for name in path)])
    raise GpuprofError(f"{run.name} has no {what} that matches {pattern!r}. It has: {_list(known)}.")


def _follow(path: Path, wanted: Sequence[str], test: Callable[[str, str], bool]) -> list[str]:
    """The names along the path that answer to the wanted levels in turn; none unless all do."""
    names = (level for name in path for level in name.split("/"))
    found = [next((name for name in names if test(name, level)), "") for level in wanted]
    return found if all(found) else []


def _contains(name: str, part: str) -> bool:
    return part.casefold() in name.casefold()


def _list(names: Iterable[str]) -> str:
    listed = list(names)
    more = len(listed) - _CHOICES_SHOWN
    return ", ".join(listed[:_CHOICES_SHOWN]) + (f" and {more} more" if more > 0 else "")
