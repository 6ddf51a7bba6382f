"""Ablations of examples/train.py on an H200."""

import json
import re

import pytest

from tests.ablations import STORE


@pytest.fixture
def printed(gpuprof_cli):
    return lambda *arguments: gpuprof_cli(*arguments, "--store", str(STORE)).out


@pytest.fixture
def family(printed):
    return lambda name: json.loads(printed("report", name, "--format", "json"))["families"][0]


def factors(family):
    return {each["optimizations"][0]: each for each in family["factors"]}


def test_two_ablations_agree_within_their_intervals(family):
    first, second = factors(family("first")), factors(family("second"))
    for name, gain in {"amp": 2.68, "sdpa": 1.74, "fused": 1.05, "title": 1, "tf32": 1.69}.items():
        low, high = first[name]["factor_interval"]
        assert low < second[name]["factor"] < high
        assert [first[name]["factor"], second[name]["factor"]] == pytest.approx([gain, gain], rel=0.005)
    assert (first["title"]["verdict"], second["title"]["verdict"]) == ("same", "same")


def test_each_switch_that_pays_has_its_reason(family):
    found = family("second")
    causes = {name: each["reason"] and each["reason"]["cause"] for name, each in factors(found).items()}
    assert causes == {
        "amp": "tensor_cores",
        "sdpa": "fusion",
        "fused": "fusion",
        "title": None,
        "tf32": "tensor_cores",
    }
    assert found["interactions"][0]["sentence"] == "tf32 pays only without amp: 1.00x with it, 2.92x without."


def test_the_notes_drop_idle_switches_and_name_the_disturbed_combination(family):
    first, second = family("first")["notes"], family("second")["notes"]
    assert first[0].endswith(": amp+sdpa+fused, at 10.4 ms.")
    assert second[0] == first[0]
    assert first[1].startswith("amp+sdpa+fused+title+tf32 took from 10.3 ms to 12.1 ms")
    assert not any("widens" in note for note in second)


def test_tf32_gains_what_was_predicted(family):
    tf32, cudnn, allocator = family("advice")["tried_advice"]
    assert [tf32["predicted_speedup"], tf32["speedup"]] == pytest.approx([3.13, 3.04], abs=0.005)
    assert [cudnn["speedup"], allocator["speedup"]] == pytest.approx([1, 1], abs=0.01)


def test_the_report_says_each_thing_once_and_explains_its_blanks(printed):
    text = printed("report", "second")
    assert (text.count("From fusion"), text.count("\nbaseline ")) == (2, 1)
    assert "Medians of 2 to 3 shuffled rounds" in text
    assert "Energy is blank where" in text
    assert "1.046 to 1.055" in text


def test_compare_sets_the_factors_side_by_side(printed):
    text = printed("compare", "first", "second")
    assert "No measurable change: 1.00x" in text
    assert re.findall(r"(?m)^(\w+) .*\) +same$", text) == ["amp", "sdpa", "fused", "title", "tf32"]


@pytest.mark.parametrize("form", ["text", "html"])
@pytest.mark.parametrize(
    "command", ["report advice", "compare advice::train/baseline advice::train/tf32+cudnn_benchmark"]
)
def test_a_switch_is_named_as_it_was_typed(printed, command, form):
    text = printed(*command.split(), "--format", form)
    assert "cudnn_benchmark" in text
    assert not re.search("Tf32|cudnn benchmark|Cudnn", text)
    assert text.count("The budget of 140 s") == 1


def test_prometheus_gets_the_factors(printed):
    text = printed("report", "second", "--format", "openmetrics")
    assert 'gpuprof_run_info{gpu="NVIDIA H200",timer="ablate"}' in text
    assert re.search(r'factor_ratio\{family="train",optimization="amp",problem="settings"\} 2\.69', text)
