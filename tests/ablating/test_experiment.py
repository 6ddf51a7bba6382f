"""The rounds and the factors, on times that a formula gives."""

import math
import random
from itertools import combinations, count, permutations

import pytest

import gpuprof
from gpuprof.ablating.experiment import Experiment
from gpuprof.ablating.plan import Combination, Setting
from gpuprof.ablating.readings import NotTimedError, Reading, variant_of
from gpuprof.analysis.timing.ablation import factors_between
from gpuprof.analysis.timing.lattice import Lattice
from gpuprof.analysis.timing.noise import Timings


def ablated(names, time_of, budget=1e6, rounding=0):
    def measure(combination):
        return Reading(1e6 * time_of(set(combination.values)), rounding)

    experiment = Experiment([Setting(name, {"on": True}) for name in names], measure, budget)
    experiment.conduct()
    run = experiment.run("formula", "Times are a formula's.")
    return gpuprof.analyze(run).to_dict()["families"][0], run.warnings


def factors(family):
    return {"+".join(each["optimizations"]): each for each in family["factors"]}


def shapley(names, time_of, name):
    earlier = [set(order[: order.index(name)]) for order in permutations(names)]
    return math.exp(sum(math.log(time_of(on) / time_of(on | {name})) for on in earlier) / len(earlier))


def fail(reason):
    raise NotTimedError(reason)


def test_a_switch_that_pays_only_with_another_shares_the_gain():
    family, warnings = ablated("abc", lambda on: 0.25 if {"a", "b"} <= on else 1)
    assert {n: f["factor"] for n, f in factors(family).items()} == pytest.approx({"a": 2, "b": 2, "c": 1})
    assert "pays only with" in family["interactions"][0]["sentence"]
    assert ({variant["samples"] for variant in family["variants"]}, warnings) == ({5}, ())


def test_noise_takes_more_rounds_until_the_intervals_are_tight():
    chance = random.Random(1)
    family, warnings = ablated("ab", lambda on: (0.5 if "a" in on else 1) * chance.lognormvariate(0, 0.03))
    assert (family["variants"][0]["samples"] > 5, warnings) == (True, ())
    assert all(f["factor_interval"][1] <= 1.02 * f["factor"] for f in family["factors"])


def test_sampled_orders_are_exact_where_switches_interact_in_pairs():
    def time_of(on):
        return 0.9 ** len(on) * (0.5 if {"a", "f"} <= on else 1)

    family, _ = ablated("abcdefghij", time_of)
    assert len(family["variants"]) < 70
    expected = {name: (math.sqrt(2) if name in "af" else 1) / 0.9 for name in "abcdefghij"}
    assert {name: each["factor"] for name, each in factors(family).items()} == pytest.approx(expected)


def test_the_intervals_allow_for_the_orders_that_were_not_sampled():
    def time_of(on):
        return max(0.5 ** len(on & set("abc")), 0.6 * 0.7 ** len(on & set("def")))

    for name, found in factors(ablated("abcdef", time_of)[0]).items():
        low, high = found["factor_interval"]
        assert low <= shapley("abcdef", time_of, name) <= high


def test_a_broken_switch_is_left_out_of_the_sampled_orders():
    family, _ = ablated("abcdefg", lambda on: fail("Broken.") if "c" in on else 0.5 ** len(on))
    assert {n: f["factor"] for n, f in factors(family).items()} == pytest.approx(dict.fromkeys("abdefg", 2))


def test_two_switches_that_exclude_each_other_both_get_a_figure():
    family, _ = ablated(
        "ab", lambda on: fail("Not both.") if len(on) > 1 else 1 / (1 + len(on) + ("a" in on))
    )
    assert (family["factors_to"], factors(family)["a"]["factor"]) == ("a", pytest.approx(3))
    assert "b has no factor, as it has no time together with a. Alone it gives 2.00x" in family["notes"][0]


def test_without_a_baseline_no_switch_is_said_to_gain_alone():
    family, _ = ablated("ab", lambda on: 1 + ("b" in on) if len(on) == 1 else fail("No room."))
    assert family["notes"] == ["The baseline has no time, so speedups are against a."]


def test_one_failure_of_a_combination_that_has_run_costs_only_that_round():
    turns = count()
    family, warnings = ablated("a", lambda on: fail("Flaky.") if on and next(turns) == 2 else 1)
    assert [variant["samples"] for variant in family["variants"]] == [5, 4]
    assert warnings == ("a failed in 1 of 5 rounds, and its time is of the others. Flaky.",)


def test_the_budget_ends_it_and_names_what_was_not_reached(monkeypatch):
    monkeypatch.setattr(
        "gpuprof.ablating.experiment.time", type("Clock", (), {"monotonic": count().__next__})
    )
    family, warnings = ablated("ab", lambda _: 1, budget=3)
    assert [variant["status"] for variant in family["variants"]] == ["ok", "ok", "ok", "skipped"]
    assert warnings[0].startswith("The budget of 3 s ran out after 1 round")


@pytest.mark.parametrize("noise_with_both", [0.007, 0.05])
def test_the_intervals_of_two_rounds_hold_the_truth(noise_with_both):
    """Also where the fastest combinations are far noisier, as when the host bounds them."""
    chance, held = random.Random(0), []
    every = [on for size in range(5) for on in combinations("abcd", size)]

    def variant(on):
        noise = noise_with_both if {"a", "b"} <= set(on) else 0.007
        readings = {number: Reading(1e6 * chance.lognormvariate(0, noise)) for number in range(2)}
        return variant_of(Combination("".join(on), dict.fromkeys(on)), readings, None)

    lattice = Lattice(list(map(variant, every)))
    for _ in range(250):
        found = factors_between(lattice, Timings(list(map(variant, every))), "", "abcd")
        held += [factor.speedup.too_close_to_call for factor in found]
    assert 0.94 < sum(held) / len(held) < 0.99


def test_few_digits_widen_the_interval_and_take_no_more_rounds():
    family, _ = ablated("a", lambda _: 1, rounding=0.15)
    assert (family["factors"][0]["verdict"], family["variants"][0]["samples"]) == ("inconclusive", 5)
