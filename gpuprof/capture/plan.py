"""What a run is to measure, and the record of each variant before it is measured. Needs no GPU."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gpuprof.capture.compiler import CompileError, sources
from gpuprof.model import FamilyResult, ProblemResult, VariantResult
from gpuprof.suite import Family, Problem, Variant


@dataclass(frozen=True)
class Plan:
    """One family's part in a run."""

    family: Family
    quick: bool = False

    @property
    def problems(self) -> list[Problem]:
        return list(self.family.problems[:1] if self.quick else self.family.problems)

    @property
    def variants(self) -> list[Variant]:
        """Those that are timed on some problem."""
        timed = {variant.name for problem in self.problems for variant in self.variants_on(problem)}
        return [variant for variant in self.family.variants if variant.name in timed]

    def variants_on(self, problem: Problem) -> list[Variant]:
        return [
            variant
            for variant in self.family.variants
            if (variant.problems is None or problem.name in variant.problems)
            and not (self.quick and variant.role == "sweep")
        ]

    def is_sustained(self, problem: Problem) -> bool:
        """Whether its fair pairs are also timed under sustained load."""
        return not self.quick and (problem.headline or problem is self.family.problems[0])

    def has_energy(self, problem: Problem) -> bool:
        is_first_of_kernels = problem is self.family.problems[0] and self.family.timing == "kernel"
        return not self.quick and (is_first_of_kernels or bool(problem.tokens))

    def declaration(self) -> tuple[FamilyResult, dict[str, VariantResult]]:
        """The family and its variants as declared, with their source and no measurements."""
        family = self.family
        files = {variant.name: dict(_sources_of(variant)) for variant in self.variants}
        texts = {path: text for found in files.values() for path, text in found.items()}
        # Relative names keep the machine's own paths out of a run that is passed around.
        root = os.path.commonpath([path.parent for path in texts]) if texts else ""
        names = {path: path.relative_to(root).as_posix() for path in texts}
        variants = {
            variant.name: VariantResult(
                variant.name,
                "ok",
                role=variant.role,
                optimizations=tuple(map(str, variant.optimizations)),
                summary=variant.summary,
                sweep=variant.sweep,
                setting=dict(variant.setting),
                source_files=tuple(names[path] for path in files[variant.name]),
                defines={k: str(v) for kernel in variant.kernels for k, v in kernel.defines.items()},
                precision=variant.precision or family.precision,
                aliases=tuple(variant.aliases),
            )
            for variant in self.variants
        }
        causes = {str(name): str(cause) for name, cause in family.causes.items()}
        source_texts = {names[path]: text for path, text in texts.items()}
        record = FamilyResult(
            family.name,
            (),
            family.summary,
            family.cache,
            family.timing,
            causes,
            source_texts,
            numerics=tuple(map(str, family.numerics)),
        )
        return record, variants


def result_of(problem: Problem, variants: Iterable[VariantResult]) -> ProblemResult:
    return ProblemResult(
        problem.name, dict(problem.sizes), tuple(variants), headline=problem.headline, tokens=problem.tokens
    )


def _sources_of(variant: Variant) -> Iterator[tuple[Path, str]]:
    for kernel in variant.kernels:
        with suppress(CompileError):  # reported when the variant is compiled
            yield from sources(kernel).items()
