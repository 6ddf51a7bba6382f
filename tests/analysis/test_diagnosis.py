import math
import random
from dataclasses import replace

import pytest

from gpuprof.analysis.performance import limits
from gpuprof.analysis.performance.account import account_of, time_of
from gpuprof.analysis.performance.advice import sequence_advice
from gpuprof.analysis.performance.diagnosis import Efficiency, diagnose
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.suites.family import analyze_families
from gpuprof.causes import Cause
from gpuprof.store.samples import suite_recording
from tests.changes import FIXES, PAIRS, advice_score, kernels, names_in, only, versions
from tests.data.changes.cases import SETS


def kernel(name, version="before"):
    return versions(name)[version][0]


@pytest.mark.parametrize("name", PAIRS)
def test_the_account_adds_up_to_the_measured_time(name):
    for side in versions(name).values():
        facts = Facts(side)
        assert time_of(account_of(facts, limits.utilization(facts))) == pytest.approx(facts.time_ns)


@pytest.mark.parametrize(
    ("name", "version", "resource", "bound"),
    [
        ("01", "before", "l2", "l2"),
        ("02", "before", "l1", "shared"),
        ("02", "after", "dram", "dram"),
        ("03", "before", "l1", "l1"),
        ("07", "before", "issue", "compute"),
        ("11", "after", "fma", "compute"),
        ("09", "before", "latency", "latency"),
        ("12", "before", "atomic", "l2"),
        ("13", "before", "special", "compute"),
        ("14", "before", "issue", "compute"),
        ("16", "before", "latency", "latency"),
        ("17", "before", "dram", "dram"),
        ("17", "after", "l2", "l2"),
        ("larger_blocks", "before", "block_starts", "latency"),
    ],
)
def test_the_limiter(name, version, resource, bound):
    limiter = diagnose(kernel(name, version)).limiter
    assert (limiter.resource, limiter.bound) == (resource, bound)
    facts = Facts([kernel(name, version)])
    assert limiter == limits.limiter(facts, limits.utilization(facts))


@pytest.mark.parametrize("label", ["pairs", *SETS])
def test_advice_foresees_the_fixes_that_were_made(label):
    names = [name for name in names_in(label) if name in FIXES]
    first, top_three, error = advice_score(names)
    assert first >= 0.6 * len(names)
    assert top_three >= 0.8 * len(names)
    assert error <= 1.35


def test_advice_respects_the_next_limit():
    # Conflicts make shared memory 16.5 times slower, but DRAM allows only about 2.5x.
    (advice,) = diagnose(kernel("02")).advice
    assert "16.5x" in str(advice.evidence)
    assert advice.speedup == pytest.approx(2.54, rel=0.15)


def test_waste_that_costs_no_time_is_flagged_but_not_advised():
    diagnosis = diagnose(kernel("10", "after"))
    assert diagnosis.global_efficiency == Efficiency(0.25, flagged=True)
    assert diagnosis.advice == ()


def test_efficiency_and_stalls():
    diagnosis = diagnose(kernel("02"))
    assert diagnosis.global_efficiency == Efficiency(1, flagged=False)
    assert diagnosis.shared_efficiency == Efficiency(pytest.approx(1 / 16.5), flagged=True)
    assert diagnosis.stalls[0].label == "Queueing for shared memory or special units"
    assert diagnosis.stalls[0].share == pytest.approx(86.9 / 198.9, abs=0.001)
    assert sum(stall.share for stall in diagnosis.stalls) == pytest.approx(1, abs=0.04)
    assert diagnose(kernel("01")).shared_efficiency is None


def test_tensor_use():
    assert diagnose(kernel("07")).tensor_use.of_flops == 0
    use = diagnose(kernel("07", "after")).tensor_use
    assert (use.of_flops, use.of_peak) == pytest.approx((1, 0.17), abs=0.01)


def test_a_kernel_at_its_roof_is_told_so_and_left_alone():
    gemms = [k for k in kernels("exports/block_bf16_sdpa.raw.csv") if "nvjet" in k.name]
    for diagnosis in map(diagnose, [*gemms, kernel("18", "after"), kernel("11", "after")]):
        assert diagnosis.at_roof
        assert diagnosis.verdict.startswith("At its roof")
        assert [advice for advice in diagnosis.advice if not advice.removes_no_waste] == []


def test_a_roof_that_is_not_quite_reached_says_what_is_left():
    verdict = diagnose(kernel("18", "after")).verdict
    assert "(83% of peak). Full use of memory bandwidth would gain at most 1.20x." in verdict


def test_a_limiter_that_is_often_idle_shares_the_blame_with_latency():
    assert diagnose(kernel("fused_square", "after")).verdict == (
        "Limited by memory bandwidth (75% of peak), and in part by latency. No waste is found whose removal "
        "would gain 10%. Full use of memory bandwidth would gain at most 1.34x."
    )
    assert "latency" not in diagnose(kernel("02")).verdict


@pytest.mark.parametrize(("name", "confidence"), [("10", "high"), ("15", "low")])
def test_threads_that_a_predicate_idles_may_not_have_diverged(name, confidence):
    (advice,) = (entry for entry in diagnose(kernel(name)).advice if entry.cause == Cause.DIVERGENCE)
    assert advice.confidence == confidence


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("register tiled", "vectorized"),
        ("padded", "padded + vectorized"),
        ("pipelined", "vectorized + pipelined"),
    ],
)
def test_a_large_register_tile_is_told_to_widen_its_loads(narrow, wide):
    ladder = analyze_families(suite_recording())[0]
    (before,), (after,) = ladder.variant(narrow).kernels, ladder.variant(wide).kernels
    predicted = {advice.cause: advice.speedup for advice in diagnose(before).advice}
    assert Cause.REGISTER_TILING not in predicted
    assert predicted[Cause.VECTORIZATION] == pytest.approx(before.duration_ns / after.duration_ns, rel=0.15)
    assert Cause.VECTORIZATION not in {advice.cause for advice in diagnose(after).advice}


def test_a_resource_that_is_busy_with_waste_is_no_roof():
    assert not diagnose(kernel("10")).at_roof
    assert not diagnose(kernels("pairs/13_before.details.csv")[0]).at_roof


def test_fused_attention_gets_no_advice():
    (attention,) = (k for k in kernels("exports/block_bf16_sdpa.raw.csv") if "scores" in k.ranges)
    assert diagnose(attention).advice == ()


def test_the_full_set_of_an_older_ncu_is_enough():
    newer = {"hottest_atomic_busy", "store_bytes_per_sector", "hfma_per_cycle", "hadd_per_cycle"}
    for name, cause in (("12", Cause.ATOMICS), ("07", Cause.TENSOR_CORES)):
        diagnosis = diagnose(only(kernel(name), *kernel(name).metrics.keys() - newer))
        assert (diagnosis.advice[0].cause, diagnosis.missing) == (cause, ())


def test_the_sm_figure_alone_is_not_taken_for_arithmetic():
    diagnosis = diagnose(only(kernel("03"), "sm_busy"))  # busy with loads
    assert diagnosis.limiter is None
    assert "78% of peak" in diagnosis.verdict


def test_a_details_page_gives_what_it_can_and_the_command():
    diagnosis = diagnose(kernels("pairs/02_before.details.csv")[0])
    assert diagnosis.advice[0].cause == Cause.BANK_CONFLICTS
    assert diagnosis.shared_efficiency.share == pytest.approx(1 / 16.5)
    assert [stall.key for stall in diagnosis.stalls] == ["stall_mio_throttle"]  # which ncu remarks on
    assert "stall_barrier" in diagnosis.missing
    assert diagnosis.command.startswith("ncu --set full")


def test_an_idle_resource_alone_does_not_mean_latency():
    diagnosis = diagnose(only(kernel("02"), "dram_busy"))
    assert (diagnosis.limiter, diagnosis.advice, diagnosis.at_roof) == (None, (), False)


def test_latency_needs_every_unit_accounted_for():
    memory = ("dram_busy", "l2_busy", "l1_busy")
    conversions = kernel("13")  # its special function pipe is at 92%
    assert diagnose(only(conversions, *memory, "issue_busy", "fma_busy")).limiter is None
    assert (
        diagnose(only(conversions, *memory, "issue_busy", "fma_busy", "sm_busy")).limiter.bound == "compute"
    )
    assert diagnose(only(kernel("16"), "memory_busy", "sm_busy")).limiter.bound == "latency"


def test_advice_is_unsure_where_the_next_limit_was_not_recorded():
    (advice,) = diagnose(only(kernel("02"), *kernel("02").metrics.keys() - {"dram_busy"})).advice
    assert advice.confidence == "low"


def test_sectors_per_request_alone_flag_only_certain_waste():
    keys = [f"global_{access}_{count}" for access in ("load", "store") for count in ("requests", "sectors")]
    assert diagnose(only(kernel("01"), *keys)).global_efficiency == Efficiency(pytest.approx(0.5, 0.01), True)
    assert diagnose(only(kernel("05", "after"), *keys)).global_efficiency is None


def test_only_neighbours_in_one_range_are_fused():
    first, second, third = versions("18")["before"]
    (whole,) = sequence_advice([first, second, third])
    assert whole.advice.speedup == pytest.approx(3.03, rel=0.1)
    (part,) = sequence_advice([first, second, replace(third, ranges=("elsewhere",))])
    assert part.kernels == (first, second)
    assert sequence_advice([first, third]) == []


def test_fusion_also_relieves_l1_in_a_kernel_that_stages_tiles():
    attention = next(found for found in analyze_families(suite_recording()) if found.name == "attention")
    (chain,) = sequence_advice(attention.variant("unfused").kernels)
    assert 1.4 < chain.advice.speedup < attention.variant("fused").speedup.value


def test_missing_and_zero_counters_never_break_a_diagnosis():
    draw = random.Random(0)
    for _ in range(1500):
        side = draw.choice(list(versions(draw.choice(list(PAIRS))).values()))
        keep, zero = draw.random() ** 0.3, draw.choice([0, 0.05, 0.5])
        damaged = [
            replace(
                k,
                duration_ns=draw.choice([None, 0, *8 * [k.duration_ns]]),
                metrics={
                    n: 0 if draw.random() < zero else v for n, v in k.metrics.items() if draw.random() < keep
                },
            )
            for k in side
        ]
        diagnosis = diagnose(damaged[0])
        for advice in (*diagnosis.advice, *(entry.advice for entry in sequence_advice(damaged))):
            assert 1 < advice.speedup < math.inf
            assert not any(word in str(advice.evidence) for word in ("n/a", "nan", "inf "))
        assert all(0 <= load.of_peak <= 1 for load in diagnosis.loads)
