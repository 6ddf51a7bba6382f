"""Answers from a details page or ncu's default sections, and what is left unexplained with every counter."""

import math
from dataclasses import replace

import pytest

import gpuprof
from gpuprof.analysis.performance import inference
from gpuprof.analysis.performance.change import Change
from gpuprof.analysis.performance.diagnosis import diagnose
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.inference import infer
from gpuprof.analysis.performance.likeliest.candidates import DECIDED_BY, NEEDS
from gpuprof.analysis.performance.likeliest.fixes import likeliest_fixes
from gpuprof.analysis.performance.likeliest.guess import signs_in
from gpuprof.analysis.performance.likeliest.model import examples_in
from gpuprof.analysis.performance.likeliest.signs import SIGNS
from gpuprof.analysis.performance.likeliest.telling import MOVES
from gpuprof.causes import Cause
from gpuprof.libraries.kernels import kind_of
from tests import corpus
from tests.changes import only, versions
from tests.labelled import (
    EXAMPLES,
    FIELD,
    corpus_pairs,
    field_pair,
    labelled,
    leading,
    stalled,
    stalled_pairs,
)
from tests.listings import LOSSES, recorded_kernel
from tests.recordings import DATA, recording


def compared(case, page, order=1):
    runs = [recording(f"field/{case}_{side}.{page}.csv") for side in ("before", "after")]
    return gpuprof.compare(*runs[::order]).to_dict()


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_the_shipped_examples_are_those_that_the_recordings_give(file):
    assert examples_in(file) == EXAMPLES[file](), "run python -m tests.benchmarks.likeliest_causes"


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_no_example_is_of_a_frozen_kernel(file):
    of_the_corpus = {each.kernel for each in examples_in(file) if "." in each.kernel}
    assert of_the_corpus <= {each.kernel for each in (*corpus.pairs(False), *corpus.cubes(False))}


def test_causes_need_only_signs_that_exist():
    assert {sign for signs in (*NEEDS.values(), *MOVES.values()) for sign in signs} <= SIGNS.keys()
    assert MOVES.keys() == DECIDED_BY.keys()


@pytest.mark.parametrize(
    ("fall", "sign"), [(1 / 1.5, -0.76), (1, 0), (1.1, 0.23), (1.5, 0.76), (math.inf, 1)]
)
def test_a_sign_is_the_fall_of_a_count_squashed_to_between_minus_one_and_one(fall, sign):
    """Derived: a recorded kernel, with this many times its instructions."""
    (kernel,) = field_pair("21").before
    after = replace(kernel, metrics={**kernel.metrics, "instructions": kernel["instructions"] / fall})
    assert signs_in(Change(Facts([kernel]), Facts([after])))["instructions"] == sign


@pytest.mark.parametrize("case", FIELD)
def test_every_counter_names_an_engineers_change(case):
    found = compared(case, "raw")
    assert (
        found["causes"][0]["cause"] in FIELD[case]["causes"] if FIELD[case]["causes"] else not found["causes"]
    )


@pytest.mark.parametrize("page", ["details", "basic"])
@pytest.mark.parametrize("case", [case for case in FIELD if not FIELD[case]["causes"]])
def test_nothing_is_guessed_where_the_time_stayed(case, page):
    assert compared(case, page)["causes"] == []


def test_a_guess_is_marked_with_its_rivals_and_the_metrics_that_decide(gpuprof_cli):
    found = compared("14", "basic")
    (cause,) = found["causes"]
    assert (cause["cause"], cause["counted"], cause["rivals"][0]) == ("precision", 1, "cheaper_math")
    assert cause["factor_interval"] == pytest.approx([1, found["speedup"]])
    assert "smsp__inst_executed.sum" in cause["deciding_metrics"]
    files = (DATA / f"field/14_{side}.basic.csv.gz" for side in ("before", "after"))
    text = " ".join(gpuprof_cli("compare", *files).out.split())
    assert "The likeliest cause is lower precision, though these counters cannot prove it." in text
    assert f"--metrics {','.join(cause['deciding_metrics'])}" in text


@pytest.mark.parametrize("case", ["02", "11", "15", "21"])
def test_a_slowdown_is_guessed_as_the_mirror_of_the_speedup(case):
    forwards, backwards = (compared(case, "basic", order)["causes"][0] for order in (1, -1))
    assert (backwards["cause"], backwards["factor"]) == (
        forwards["cause"],
        pytest.approx(1 / forwards["factor"]),
    )


def test_times_and_launch_shapes_alone_are_no_ground_for_a_guess():
    pair = field_pair("15").seen_as(lambda kernel: only(kernel, "grid_size", "block_size", "registers"))
    assert pair.inferred().effects == ()


def test_the_memory_systems_counters_alone_are_no_ground_for_a_guess():
    pair = field_pair("04").seen_as(lambda kernel: only(kernel, "dram_busy", "l1_hit_rate", "l2_hit_rate"))
    assert pair.inferred().effects == ()


@pytest.mark.parametrize(
    ("case", "page", "signs"),
    [
        ("09", "basic", "the busy time of L2 fell from 124 us to 51.8 us"),
        ("14", "basic", "the busy time of the SMs fell from 183 us to 92.2 us"),
        ("15", "basic", "shared memory a block rose from 49.2 kB to 98.3 kB"),
        ("23", "details", "instructions fell from 161 M to 6.85 M"),
    ],
)
def test_a_guess_quotes_the_signs_that_bear_on_its_cause(case, page, signs):
    assert compared(case, page)["causes"][0]["evidence"].startswith(f"The signs: {signs}")


def test_a_block_of_one_thread_is_no_sign_of_divergence():
    """Derived: a recorded kernel, in blocks of one thread."""
    (kernel,) = field_pair("21").before
    alone = replace(kernel, block=(1, 1, 1), metrics={**kernel.metrics, "block_size": 1, "active_lanes": 1})
    seen = signs_in(Change(Facts([alone]), Facts([kernel])))
    assert (seen["lanes"], seen["idle lanes"]) == pytest.approx((0, 0), abs=0.02)


def test_a_doubted_cause_on_a_details_page_has_the_metrics_that_decide(gpuprof_cli):
    cause = compared("22", "details")["causes"][0]
    assert (cause["cause"], cause["confidence"], cause["rivals"]) == ("problem_size", "low", ["precision"])
    files = (DATA / f"field/22_{side}.details.csv.gz" for side in ("before", "after"))
    text = " ".join(gpuprof_cli("compare", *files).out.split())
    assert "more like precision. A smaller problem is no change in the code's efficiency." in text
    assert f"--metrics {cause['deciding_metrics'][0]}" in text


def test_a_change_that_no_rule_counts_gets_a_guess_though_every_counter_is_there(monkeypatch):
    """Derived: without the rules, as for a form of the change that they miss."""
    monkeypatch.setattr(inference, "MECHANISMS", ())
    (cause,) = field_pair("04").inferred().effects
    assert (cause.cause, cause.is_guess, cause.confidence) == ("coalescing", True, "low")
    assert str(cause.evidence).endswith("Timing each change on its own would decide.")


def test_a_kernel_that_only_waited_longer_gets_no_guess():
    """Derived: each kernel against itself at twice the time."""
    for case in FIELD:
        kernels = field_pair(case).before
        assert not any(each.is_guess for each in infer(list(map(stalled, kernels)), kernels).effects), case


def test_ncus_remarks_give_the_leading_stall_and_the_busiest_pipe():
    for case, key in (
        ("07", "stall_barrier"),
        ("09", "stall_membar"),
        ("08", "tensor_busy"),
        ("21", "fma_busy"),
    ):
        remarked, counted = (field_pair(case, page).before[-1][key] for page in ("details", "raw"))
        assert remarked == pytest.approx(counted, rel=0.15)


def test_time_that_no_count_accounts_for_mostly_stays_unexplained():
    """Derived: each slow kernel takes twice as long, in memory stalls alone."""
    absorbed = [pair.name for pair, _, share in stalled_pairs() if share > 0.5]
    assert len(stalled_pairs()) > 400
    assert len(absorbed) < 0.2 * len(stalled_pairs()), absorbed


def test_only_what_hides_or_removes_the_loads_takes_a_longer_wait_for_them():
    """Derived in the same way. Atomics wait for each other, which no count of them bounds."""
    hiding = ("instruction_parallelism", "async_pipelining", "occupancy", "grid_size", "load_balance")
    taken = {
        pair.kernel.partition(".")[2]: Facts(pair.before).awaited_loads / Facts(pair.after).awaited_loads
        for pair, cause, share in stalled_pairs()
        if share > 0.5 and cause not in (*hiding, "atomics") and Facts(pair.after).awaited_loads
    }
    # The first relieves a pipe, which the added wait makes look busier in bursts. The others are unexplained.
    others = [kernel for kernel, fewer_loads in taken.items() if fewer_loads < 1.9]
    assert others == ["patch_areas", "longwave_flux", "huffman_offsets"]


@pytest.mark.parametrize("pair", labelled()[::7], ids=lambda pair: pair.name)
def test_a_factor_lies_in_its_interval_and_is_at_least_what_was_counted(pair):
    for effect in pair.inferred().effects:
        assert effect.bounds[0] <= effect.factor <= effect.bounds[1]
        assert 0 <= math.log(effect.counted) / math.log(effect.factor) <= 1


def test_barriers_that_go_with_their_threads_are_no_change_in_synchronization():
    pair = next(pair for pair in labelled() if pair.name.endswith("vector loads to grid stride"))
    assert leading(pair.inferred()).cause == "instruction_parallelism"


def test_a_debug_build_is_known_by_its_opcodes():
    unoptimized, optimized = (
        recorded_kernel(f"{LOSSES} {version}") for version in ("debug=True", "defaults")
    )
    advice = diagnose(unoptimized).advice
    assert leading(infer([unoptimized], [optimized])).cause == advice[0].cause == "debug_build"
    assert [(each.confidence, "moves registers" in str(each.evidence)) for each in advice] == [("high", True)]


def guesses_for(kernel):
    return [advice for advice in diagnose(kernel).advice if advice.is_guess]


def test_default_sections_get_the_likeliest_fix_with_the_metrics_that_decide():
    pair = field_pair("21", "basic")
    advice, *_ = guesses_for(pair.before[0])
    assert (advice.cause, advice.confidence) == ("cheaper_math", "low")
    assert advice.speedup == pytest.approx(pair.speedup, rel=0.25)
    assert "--metrics smsp__inst_executed.sum," in str(advice.evidence)


@pytest.mark.parametrize("page", corpus.PAGES)
def test_a_fix_is_guessed_only_for_a_users_kernel_with_counters_missing_and_comes_last(page):
    guessed = 0
    for kernel in (pair.before[0] for pair in corpus_pairs(page)):
        guesses, advice = guesses_for(kernel), diagnose(kernel).advice
        guessed += bool(guesses)
        assert not (guesses and kind_of(kernel.name).library)
        assert list(advice[len(advice) - len(guesses) :]) == sorted(guesses, key=lambda each: -each.chance)
        if not Facts([kernel]).shared_bytes_per_block:
            assert "bank_conflicts" not in [each.cause for each in guesses]
    assert guessed == 0 if page == "raw" else guessed > 100


def test_a_guessed_fix_is_marked_in_text_and_in_json(gpuprof_cli):
    file = DATA / "field/21_before.basic.csv.gz"
    assert "x guessed for the run" in gpuprof_cli("report", file).out
    for page, is_guess in (("basic", True), ("raw", False)):
        report = gpuprof.analyze(recording(f"field/21_before.{page}.csv")).to_dict()
        assert report["advice"][0]["is_guess"] is is_guess


def test_a_guessed_fix_that_saves_no_bytes_gains_at_most_what_dram_has_left():
    (kernel,) = field_pair("20", "details").after
    wider, narrower = likeliest_fixes(Facts([kernel]), {Cause.VECTORIZATION: 1, Cause.PRECISION: 1})
    assert wider.speedup == pytest.approx(100 / kernel["dram_busy"])
    assert narrower.speedup > 1.5


def test_advice_is_ranked_by_the_gain_to_expect():
    """Narrower data would gain as much here, but kernels like this one mostly needed another order."""
    (kernel,) = versions("17")["before"]
    first, second = diagnose(kernel).advice
    assert (first.cause, second.cause) == ("cache_locality", "precision")
    assert first.chance > 2 * second.chance
