from pathlib import Path

import pytest

from gpuprof import GpuprofError
from gpuprof.capture.suites import families_of, select_families
from gpuprof.suite import Family, Kernel, Problem, Variant, sweep, switches

PROBLEMS = [Problem("small", {"n": 1})]
VARIANTS = [Variant("only", print)]


def test_switches_give_every_combination():
    variants = switches(print, Kernel("", "k", defines={"TILE": 32}), padding="PAD", fast_math="FAST")
    assert {variant.name: dict(variant.kernels[0].defines) for variant in variants} == {
        "baseline": {"TILE": 32, "PAD": 0, "FAST": 0},
        "fast_math": {"TILE": 32, "PAD": 0, "FAST": 1},
        "padding": {"TILE": 32, "PAD": 1, "FAST": 0},
        "padding+fast_math": {"TILE": 32, "PAD": 1, "FAST": 1},
    }
    assert variants[-1].optimizations == ["padding", "fast_math"]


def test_a_sweep_records_each_setting():
    variants = sweep("tiles", lambda rows, cols: Variant("", print), rows=[1, 2], cols=[8])
    assert [(variant.name, variant.role, variant.setting) for variant in variants] == [
        ("tiles rows=1 cols=8", "sweep", {"rows": 1, "cols": 8}),
        ("tiles rows=2 cols=8", "sweep", {"rows": 2, "cols": 8}),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variants": VARIANTS * 2}, "variants with distinct names"),
        ({"problems": []}, "problems with distinct names"),
        ({"precision": "float"}, "precision 'float'. Use one of: fp64, fp32"),
        ({"causes": {"padding": "banks"}}, "cause 'banks'"),
        ({"variants": [Variant("v", print, problems=["large"])]}, "problem 'large'. Use one of: small"),
        ({"numerics": ["precision"]}, "optimization 'precision'"),
        ({"variants": [*VARIANTS, Variant("new", print, aliases=["only"])]}, "variants with distinct names"),
        ({"cache": "hot"}, "cold, warm"),
    ],
)
def test_a_mistaken_declaration_is_explained(changes, message):
    with pytest.raises(GpuprofError, match=message):
        Family(**{"name": "f", "prepare": print, "problems": PROBLEMS, "variants": VARIANTS} | changes)


def test_the_example_declares_three_switches():
    [family] = select_families(str(Path(__file__).parents[1] / "examples" / "my_kernels.py"), [])
    assert len({frozenset(variant.optimizations) for variant in family.variants}) == 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "declares no family"),
        ("x = 1\ny = x / 0", r"ZeroDivisionError: division by zero \(suite.py, line 2\)"),
        ("def (", r"SyntaxError.*suite.py, line 1"),
        (None, "There is no suite file"),
    ],
)
def test_a_suite_that_does_not_load_is_explained(tmp_path, text, message):
    if text:
        (tmp_path / "suite.py").write_text(text)
    with pytest.raises(GpuprofError, match=message):
        families_of(str(tmp_path / "suite.py"))


def test_a_family_outside_the_default_run_is_listed_and_runs_when_named(tmp_path, gpuprof_cli):
    suite = tmp_path / "suite.py"
    suite.write_text(
        "from gpuprof.suite import *\n"
        "parts = print, [Problem('p', {})], [Variant('v', print)]\n"
        "FAMILIES = [Family('usual', *parts), Family('long', *parts, default=False)]"
    )
    assert [family.name for family in select_families(str(suite), [])] == ["usual"]
    assert [family.name for family in select_families(str(suite), ["long"])] == ["long"]
    *_, usual, long = gpuprof_cli("run", "--list", "--suite", suite).out.splitlines()
    assert ("only when named" in usual, "only when named" in long) == (False, True)


def test_an_unknown_family_lists_the_known_ones():
    with pytest.raises(GpuprofError, match=r"no family 'gemm'.*gemm_fp32"):
        select_families("reference_kernels", ["gemm"])


@pytest.mark.parametrize("family", families_of("reference_kernels").values(), ids=lambda family: family.name)
def test_each_reference_step_adds_one_optimization_to_another(family):
    for problem in family.problems:
        timed = [v for v in family.variants if v.problems is None or problem.name in v.problems]
        steps = [frozenset(variant.optimizations) for variant in timed if variant.role == "step"]
        assert len(set(steps)) == len(steps)
    steps = {frozenset(variant.optimizations) for variant in family.variants if variant.role == "step"}
    assert [step for step in steps if step and not any(step - {name} in steps for name in step)] == []
