"""A renamed variant, in constructed runs."""

import pytest

from gpuprof import GpuprofError
from gpuprof.analysis.changes.comparison import compare
from gpuprof.analysis.selection import select
from gpuprof.analysis.suites.family import analyze_families
from tests.constructed import suite, variant

OLD = suite(variant("async loads", 4), variant("tma", 2, "tma"), variant("TMA store", 1, "tma", "store"))
NEW = suite(
    variant("async loads", 4),
    variant("TMA loads", 1, "TMA", aliases=("tma",)),
    variant("TMA store", 1, "TMA", "store"),
)


@pytest.mark.parametrize("pattern", ["tma", "family/tma", "family/problem/tma", "TMA loads", "TMA l"])
def test_an_alias_selects_its_variant_alone(pattern):
    assert [each.name for each in select(NEW, pattern).families[0].problems[0].variants] == ["TMA loads"]


def test_a_part_of_two_names_is_still_ambiguous():
    with pytest.raises(GpuprofError, match=r"several things in suite: TMA loads, TMA store\."):
        select(NEW, "tm")


@pytest.mark.parametrize(("runs", "speedup"), [((OLD, NEW), 2), ((NEW, OLD), 0.5)])
def test_runs_on_either_side_of_a_renaming_are_paired(runs, speedup):
    pairs = compare(*runs).pairs
    assert [pair.kind for pair in pairs] == ["paired"] * 3
    assert [pair.speedup.value for pair in pairs] == pytest.approx([1, speedup, 1])


def test_an_older_runs_tma_is_labelled_as_a_newer_ones():
    [found] = analyze_families(OLD)
    assert [found.label(factor.name) for factor in found.factors] == ["TMA", "store"]
