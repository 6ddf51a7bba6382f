"""Sixty more programs before and after a change, recorded on an H100 from tests/benchmarks/program_pairs."""

import csv
import gzip
import re
import statistics

import pytest

from tests.programs import pairs_in
from tests.recordings import DATA

PAIRS = {pair.case: pair for pair in pairs_in(DATA / "program_pairs")}
FIXED = [pair for pair in PAIRS.values() if pair.has_a_fix]
CONTROLS = [pair for pair in PAIRS.values() if not pair.causes]
# 35's traced gain is within what hosts differ by, and 48's loader stalls one step of the three.
TOO_CLOSE = {"35", "48"}
# With no addresses, 54's round trips look like the chunks of a pipeline, whose copies could overlap.
ADVISED_SECOND = {"54"}
# Where the change made is not the one that is predicted.
OTHER_GAINS = {
    "21": "a quarter of the bytes, and not half",
    "23": "BF16 and SDPA, and not TF32",
    "31": "one launch, and not a graph of 128",
    "37": "BF16 and a fusion, and not TF32",
    "47": "the checks' kernels go with their waits",
    "54": "a quarter of the copies, and not half their bytes",
}


def each(pairs):
    return pytest.mark.parametrize("pair", pairs, ids=lambda pair: pair.case)


def advice(case, side=0):
    return PAIRS[case].reports[side]["advice"]


@each(PAIRS.values())
def test_the_change_is_named_in_both_directions(pair):
    if pair.case in TOO_CLOSE:
        assert [(c["verdict"], c["causes"][0]["cause"]) for c in pair.comparisons] == [
            ("inconclusive", pair.causes[0])
        ] * 2
    else:
        assert pair.is_right, pair.leading_causes


@each(CONTROLS)
def test_a_control_has_no_verdict_and_no_cause_but_the_tracer(pair):
    for found in pair.comparisons:
        assert found["verdict"] in ("same", "inconclusive")
        assert {cause["cause"] for cause in found["causes"]} <= {"tracing"}
        assert "1.00x" not in found["headline"]


@each(FIXED)
def test_the_fix_that_was_made_is_advised(pair):
    assert advice(pair.case)[pair.case in ADVISED_SECOND]["cause"] in pair.causes


def test_predicted_gains_are_near_those_measured_without_a_tracer():
    assert statistics.median(pair.error_of_the_gain for pair in FIXED) < 1.2
    assert {pair.case for pair in FIXED if pair.error_of_the_gain > 1.6} <= {*OTHER_GAINS, "19", "38"}


def test_the_untraced_step_is_estimated():
    """The tracer slowed the hosts of 20 and 38 the most."""
    errors = {
        (pair.case, side): max(ratio := report["step"]["untraced_ns"] / (1000 * measured_us), 1 / ratio)
        for pair in PAIRS.values()
        for side, (report, measured_us) in enumerate(zip(pair.reports, pair.step_us, strict=True))
    }
    assert statistics.median(errors.values()) < 1.05
    assert {case for (case, _), error in errors.items() if error > 1.5} <= {"20", "38"}


@pytest.mark.parametrize(
    ("case", "words", "within"),
    [
        ("43", "batch norm has a block for each channel", 1.3),
        ("45", "FP64 takes 2.75 ms (100% of the GPU's time)", 1.05),
        ("57", "unaligned", 1.35),
        ("60", "cudaMemPoolAttrReleaseThreshold", 1.05),
    ],
)
def test_advice_says_what_the_time_goes_to(case, words, within):
    first = advice(case)[0]
    assert words in f"{first['evidence']} {first['change']}"
    assert PAIRS[case].error_of_the_gain < within


def test_a_convolution_that_cudnn_runs_badly_is_not_the_users_to_edit():
    causes = {entry["cause"]: entry["change"] for entry in advice("43", side=1)}
    assert "grid_size" not in causes
    assert "cudnn.benchmark = True" in causes["tensor_cores"]


def test_the_copy_that_an_fft_makes_for_itself_is_not_advised_against():
    assert advice("45", side=1) == []


def test_only_uneven_steps_call_for_more_of_them():
    asking = {case for case, pair in PAIRS.items() if "trace more" in pair.comparisons[0]["headline"]}
    assert asking == {"48"}


def test_operators_are_compared_shape_by_shape(gpuprof_cli):
    """Only the head's product went from FP32 to BF16."""
    files = (PAIRS["37"].folder / name for name in PAIRS["37"].files)
    output = gpuprof_cli("compare", *files, "--by", "operator", "--format", "csv").out
    rows = [row for row in csv.reader(output.splitlines()) if row[0] == "aten::addmm"]
    assert {row[1]: float(row[-1]) for row in rows} == pytest.approx(
        {
            "4096, 16384x1024, 1024x4096": 2746 / 184,
            "6144, 16384x1024, 1024x6144": 1,
            "1024, 16384x6144, 6144x1024": 1,
        },
        rel=0.02,
    )


def test_the_databases_hold_no_paths():
    files = list((DATA / "program_pairs").glob("*.sqlite.gz"))
    assert len(files) == 18
    assert not [
        f.name for f in files if re.search(rb"/(tmp|home|root|usr)/", gzip.decompress(f.read_bytes()))
    ]
