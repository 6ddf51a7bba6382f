"""Fair pairs, sustained ratios, tokens and losses of accuracy, on constructed runs."""

from dataclasses import replace

import pytest

import gpuprof
from gpuprof.analysis.changes.accuracy import AccuracyLoss, accuracy_loss
from gpuprof.analysis.overview import analyze
from gpuprof.analysis.suites.family import analyze_families
from tests.constructed import suite, variant
from tests.fair_suite import constructed_suite, shapes, stretches

approx = pytest.approx


@pytest.fixture(scope="module")
def report():
    return gpuprof.analyze(constructed_suite()).to_dict()


def family(report, name, problem):
    return next(found for found in report["families"] if (found["name"], found["problem"]) == (name, problem))


def variants(found):
    return {each["name"]: each for each in found["variants"]}


def test_each_arithmetic_is_held_against_its_own_vendor(report):
    gemm = family(report, "gemm", "square")
    assert [(p["numerics"], p["step"], p["vendor"], p["ratio"]) for p in gemm["fair_pairs"]] == [
        ([], "BF16", "vendor BF16", approx(0.95)),
        (["precision"], "FP8", "vendor FP8", approx(1.1)),
        (["precision", "block_scales"], "scaled", "vendor scaled", approx(0.8)),
    ]
    assert (gemm["vendor"], gemm["best_vs_vendor"]) == ("vendor FP8", approx(1.1))
    assert [(v["vendor"], v["same_numerics"], v["ratio"]) for v in variants(gemm)["FP8"]["vs_vendors"]] == [
        ("vendor FP8", True, approx(1.1)),
        ("vendor scaled", False, approx(1)),
        ("vendor BF16", False, approx(1.9)),  # of times, though the bytes differ
    ]


def test_a_step_with_no_like_vendor_does_not_give_the_familys_ratio(report):
    layer = family(report, "layer", "decode")
    assert (layer["best"], layer["best_vs_vendor_variant"]) == ("FP8 cache", "graph")
    assert (layer["best_vs_vendor"], layer["sustained_vs_vendor"]) == (approx(1.2), approx(1.1))
    assert "2.40x" not in layer["headline"]
    assert (
        "At equal numerics, graph has 1.20x the speed of torch.compile (1.10x sustained)" in layer["headline"]
    )


def test_a_narrower_cache_is_still_held_against_a_copy_per_byte():
    steps = variant("BF16", 2, bytes=2e9), variant("FP8", 1.25, "precision", bytes=1e9)
    copy = variant("copy", 2.2, role="vendor", bytes=2e9)
    [found] = analyze_families(suite(*steps, copy, numerics=("precision",)))
    assert "0.880x the bytes per second of copy. At equal numerics, BF16 has 1.10x" in found.headline


def test_the_sustained_ratio_comes_with_each_sides_clock_and_power(report):
    gemm = family(report, "gemm", "square")
    assert [pair["sustained_ratio"] for pair in gemm["fair_pairs"]] == [None, approx(0.96), None]
    assert variants(gemm)["vendor FP8"]["sustained"] == {
        "seconds": approx(1.2),
        "duration_ns": approx(1.2e6),
        "sm_clock_hz": 1.6e9,
        "watts": 700,
        "throttle_reasons": ["power cap"],
    }


def sustained_pair(ours, theirs):
    pair = variant("ours", 1, sustained=ours), variant("theirs", 1, role="vendor", sustained=theirs)
    return analyze_families(suite(*pair))[0]


def test_stretches_that_disagree_widen_the_interval_as_two_samples_should():
    steady = sustained_pair(stretches(1, 1), stretches(1.03, 1.03)).best_vs_vendor.sustained
    assert 1.02 < steady.low < 1.03 < steady.high < 1.04
    uneven = sustained_pair(stretches(0.99, 1.01), stretches(1.02, 1.04)).best_vs_vendor.sustained
    # Each mean has a standard error of 1%, and Student's t for two degrees of freedom is 4.3.
    assert (uneven.value, uneven.high) == (approx(1.03), approx(1.03 * (1 + 4.3 * 0.0141), abs=0.005))


def test_a_starved_queue_gives_no_ratio():
    found = sustained_pair(stretches(1, 1), stretches(2, 2, starved=True))
    assert found.best_vs_vendor.sustained is None
    assert found.notes == ("There is no sustained ratio for theirs: the host could not keep the GPU busy.",)


def test_tokens_a_second_and_joules_a_token(report):
    def rates(problem):
        fastest = variants(family(report, "layer", problem))["FP8 cache"]
        return fastest["tokens_per_second"], fastest["joules_per_token"]

    assert rates("decode") == (approx(8000), approx(0.08))
    assert rates("prompt") == (approx(512_000), approx(0.00125))
    assert rates("minor") == (None, None)


@pytest.mark.parametrize(
    ("before", "after", "is_lost"),
    [
        (1e-7, 4e-2, True),
        (6e-3, 3e-2, True),
        (0, 3e-4, True),
        (1.7e-3, 2.1e-3, False),
        (1e-8, 1e-6, False),
        (4e-2, 1e-7, False),
        (None, 4e-2, False),
    ],
)
def test_accuracy_is_lost_where_the_error_grows_severalfold_and_matters(before, after, is_lost):
    loss = accuracy_loss(variant("a", 1, error=before), variant("b", 1, error=after))
    assert loss == (AccuracyLoss(before, after) if is_lost else None)


def test_the_loss_goes_to_the_factor_that_caused_it(report):
    layer, loss = family(report, "layer", "decode"), {"before": 6e-3, "after": 3e-2}
    assert layer["accuracy_loss"] == loss
    assert [(f["optimizations"], f["accuracy_loss"]) for f in layer["factors"]] == [
        (["launch_overhead"], None),
        (["precision"], loss),
    ]


def test_a_variant_that_turns_lossy_between_two_runs_is_named():
    before = suite(variant("a", 2, error=1e-6), variant("b", 1, error=1e-6))
    after = suite(variant("a", 2, error=1e-6), variant("b", 0.5, error=1e-3))
    assert (
        "In b, the error is up from 1.0e-06 to 1.0e-03."
        in gpuprof.compare(before, after).to_dict()["headline"]
    )


def test_many_problems_have_a_geometric_mean_and_a_worst(report):
    [many] = report["many_problems"]
    assert (many["family"], len(many["problems"]), many["geometric_mean"]) == ("shapes", 12, approx(2))
    assert (many["worst"], many["worst_problem"]) == (approx(0.5), "shape 1")


def test_a_problem_without_a_ratio_is_left_out_of_the_mean_and_counted():
    *kept, last = shapes().problems
    failed = replace(last, variants=(variant("tuned", [], status="wrong"), last.variants[1]))
    run = replace(suite(), families=(replace(shapes(), problems=(*kept, failed)),))
    [many] = analyze(run).many_problems
    assert many.geometric_mean.value == approx(2 ** (5 / 11))
    assert many.headline.startswith("Over 11 of its 12 problems")


def test_the_mma_sync_roof_is_listed_and_replaces_nothing(report):
    roofs = {roof["resource"]: roof["per_second"] for roof in report["ceilings"]}
    assert (roofs["tensor_bf16"], roofs["tensor_bf16_mma_sync"]) == (9e14, 6e14)
