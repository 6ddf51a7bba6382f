import math
import random
from dataclasses import replace

import pytest

from gpuprof.analysis.kernels import kernels_of
from gpuprof.analysis.performance.inference import infer
from gpuprof.analysis.selection import select
from gpuprof.causes import Cause
from gpuprof.metrics import CATALOGUE
from tests.changes import CUBES, PAIRS, kernels, misplaced, only, versions
from tests.recordings import recording


def factors(inference):
    return {entry.cause: entry.factor for entry in inference.effects}


@pytest.mark.parametrize("name", PAIRS)
def test_the_known_change_leads_in_both_directions(name):
    before, after = versions(name).values()
    forward, backward = infer(before, after), infer(after, before)
    assert [entry.cause for entry in forward.effects[:1]] == list(PAIRS[name])
    assert math.prod(factors(forward).values()) * forward.unexplained == pytest.approx(forward.speedup)
    assert factors(backward) == pytest.approx({cause: 1 / f for cause, f in factors(forward).items()})
    assert not any("n/a" in str(entry.evidence) for entry in forward.effects + backward.effects)


@pytest.mark.parametrize("name", CUBES)
def test_three_changes_get_about_their_measured_shares(name):
    assert misplaced(name) <= 0.25


def test_evidence_and_limiters_read_in_the_order_of_time():
    before, after = versions("02").values()
    forward, backward = infer(before, after), infer(after, before)
    assert "fell from 16.5x the ideal to 1.00x" in str(forward.effects[0].evidence)
    assert "rose from 1.00x the ideal to 16.5x" in str(backward.effects[0].evidence)
    assert (forward.limiter_before.bound, forward.limiter_after.bound) == ("shared", "dram")
    assert forward.effects[0].confidence == "high"
    assert (forward.moved[0].before, forward.moved[0].after) == (16.5, 1)
    assert forward.command is None


def test_a_change_that_helps_one_thing_and_hurts_another_shows_both():
    found = versions("21")
    # Padding is added (1.5x to 2.5x by itself) and occupancy is lost (0.5x to 0.8x by itself).
    split = factors(infer(found["011"], found["110"]))
    assert split.keys() == {Cause.BANK_CONFLICTS, Cause.OCCUPANCY}
    assert 1.9 < split[Cause.BANK_CONFLICTS] < 2.6
    assert 0.6 < split[Cause.OCCUPANCY] < 0.85


@pytest.mark.parametrize("name", [name for name in PAIRS if name.isdigit()])
def test_a_details_page_gives_the_right_cause_or_none(name):
    inference = infer(*(kernels(f"pairs/{name}_{side}.details.csv") for side in ("before", "after")))
    assert factors(inference).keys() <= set(PAIRS[name])
    assert all(entry.confidence != "high" for entry in inference.effects)
    assert "--set full" in inference.command


def test_a_raw_page_compares_with_a_details_page():
    inference = infer(kernels("pairs/10_before.raw.csv"), kernels("pairs/10_after.details.csv"))
    assert factors(inference) == pytest.approx({Cause.DIVERGENCE: 3.59}, rel=0.1)


def test_durations_alone_explain_nothing():
    inference = infer(*([only(side[0])] for side in versions("02").values()))
    assert inference.effects == ()
    assert inference.unexplained == inference.speedup == pytest.approx(2.54, abs=0.01)


def test_a_side_with_no_time_has_no_speedup():
    before, (after,) = versions("02").values()
    inference = infer(before, [replace(after, duration_ns=None)])
    assert (inference.speedup, inference.effects, inference.unexplained) == (None, (), 1)


def test_more_launches_of_the_same_kernel_are_more_work():
    (kernel,) = versions("19")["before"]
    assert factors(infer([replace(kernel, launches=3)], [kernel])) == pytest.approx({Cause.PROBLEM_SIZE: 3})


def test_a_slower_clock_is_not_taken_for_slower_code():
    (kernel,) = versions("10")["before"]
    slowed = {"sm_clock": kernel["sm_clock"] / 1.3, "dram_busy": kernel["dram_busy"] / 1.3}
    throttled = replace(kernel, duration_ns=kernel.duration_ns * 1.3, metrics={**kernel.metrics, **slowed})
    assert factors(infer([kernel], [throttled])) == pytest.approx({Cause.CLOCK: 1 / 1.3}, rel=0.01)


def test_a_smaller_problem_is_told_from_the_optimization_made_with_it():
    # Less shared memory gains 1.67x by itself, and the second profile has half the elements.
    split = factors(infer(versions("08")["before"], versions("20")["after"]))
    assert split == pytest.approx({Cause.PROBLEM_SIZE: 2, Cause.OCCUPANCY: 1.67}, rel=0.15)


def test_another_gpu_is_told_from_the_optimization_made_with_it():
    (before,), (after,) = versions("02").values()
    # The same counts and loads in twice the time, as on a GPU with half the clocks.
    halved = {key: before[key] / 2 for key in ("sm_clock", "dram_clock")}
    device = replace(before.device, name="another GPU")
    slower = replace(
        before, device=device, duration_ns=2 * before.duration_ns, metrics=before.metrics | halved
    )
    split = factors(infer([slower], [after]))
    assert split == pytest.approx({Cause.HARDWARE: 2, Cause.BANK_CONFLICTS: 2.54}, rel=0.25)


def test_names_play_no_part():
    before, after = versions("04").values()
    renamed = infer([replace(before[0], name="coalesced_tensor")], [replace(after[0], name="naive")])
    assert renamed == infer(before, after)


def test_bf16_gains_come_from_tensor_cores_and_precision():
    pairs = zip(kernels("exports/block_fp32.raw.csv"), kernels("exports/block_bf16.raw.csv"), strict=True)
    for before, after in pairs:
        inference = infer([before], [after])
        if inference.speedup > 1.1:
            expected = Cause.TENSOR_CORES if "gemm" in before.name else Cause.PRECISION
            assert inference.effects[0].cause == expected


def test_fused_attention_is_fusion():
    sides = [kernels(f"exports/block_{name}.raw.csv") for name in ("bf16", "bf16_sdpa")]
    inference = infer(*([kernel for kernel in side if "scores" in kernel.ranges] for side in sides))
    assert inference.effects[0].cause == Cause.FUSION
    assert factors(inference).keys() <= {Cause.FUSION, Cause.CLOCK}  # the clock fell by a tenth
    assert inference.unexplained == pytest.approx(1, abs=0.02)


def test_missing_and_zero_counters_never_break_the_arithmetic():
    draw = random.Random(0)
    names = list(PAIRS)

    def damaged(kernel):
        keep, zero = draw.random(), draw.choice([0, 0.05, 0.5])
        kept = (key for key in CATALOGUE if key in kernel.metrics and draw.random() < keep**0.3)
        return replace(kernel, metrics={k: 0 if draw.random() < zero else kernel[k] for k in kept})

    for _ in range(400):
        before, after = ([damaged(k) for k in versions(draw.choice(names))[s]] for s in ("before", "after"))
        forward, backward = infer(before, after), infer(after, before)
        assert all(0 < f < math.inf for f in (*factors(forward).values(), forward.unexplained))
        assert factors(backward) == pytest.approx({cause: 1 / f for cause, f in factors(forward).items()})
        assert not any(
            word in str(entry.evidence) for entry in forward.effects for word in ("n/a", "nan", "inf ")
        )


def test_a_restructuring_that_loses_says_that_its_saving_did_not_pay():
    before, [after] = versions("03").values()
    assert "slower one" not in str(infer(before, [after]).effects[0].evidence)
    tiling = infer(before, [replace(after, duration_ns=1.3 * before[0].duration_ns)]).effects[0]
    assert (tiling.cause, tiling.factor < 1) == (Cause.SHARED_MEMORY_TILING, True)
    assert "slower one" in str(tiling.evidence)


def test_a_percentage_that_stays_near_zero_has_not_moved():
    [kernel] = versions("02")["before"]
    before, after = (replace(kernel, metrics={**kernel.metrics, "l1_hit_rate": rate}) for rate in (0, 0.7))
    assert infer([before], [after]).moved == ()


def launches_of_one_product(*places):
    block = recording("exports/block_bf16.raw.csv")
    return [kernels_of(select(block, f"{place}/nvjet*256x128*")) for place in places]


def test_one_library_kernel_on_two_shapes_has_one_precision_and_one_algorithm():
    causes = [effect.cause for effect in infer(*launches_of_one_product("scores", "project")).effects]
    assert "precision" not in causes
    assert infer(*launches_of_one_product("project", "mlp")).effects[0].cause == "problem_size"


def test_a_smaller_grid_of_the_same_code_is_a_smaller_problem_without_a_count_of_instructions():
    """Derived: the count is left out, and the load that estimates it is off, as it is in a short kernel."""
    (before,), (after,) = versions("20").values()
    before, after = (only(k, *k.metrics.keys() - {"instructions"}) for k in (before, after))
    after = replace(after, metrics=after.metrics | {"issue_busy": 0.75 * after["issue_busy"]})
    assert infer([before], [after]).effects[0].cause == "problem_size"
