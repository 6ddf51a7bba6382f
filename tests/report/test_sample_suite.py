"""What a sceptic looks for in the report of the reference suite."""

from dataclasses import replace
from functools import cache

import pytest

from docs.suite_results import headline_results
from gpuprof import GpuprofError
from gpuprof.analysis.overview import analyze
from gpuprof.analysis.selection import select
from gpuprof.report.markdown import to_markdown
from gpuprof.report.sections.common import NO_LINKS, Links, family_key, longest_kernels
from gpuprof.report.sections.family import family_answer
from gpuprof.report.sections.roofline import PlottedRun, family_arrows, roofline_charts
from gpuprof.store.samples import suite_recording


@cache
def sample():
    return analyze(suite_recording())


def problem(key):
    return next(found for found in sample().families if family_key(found) == key)


def answer(key):
    return to_markdown(family_answer(sample(), problem(key), NO_LINKS))


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("8192 tokens", ["8192 tokens, trained logits"]),
        ("8192 tokens, trained logits", ["8192 tokens"]),
        ("8192 tokens, causal", ["8192 tokens, trained logits, causal"]),
        ("512 tokens", []),
    ],
)
def test_an_attention_ratio_comes_with_that_on_the_other_logits(name, others):
    ratios = {other: problem(f"attention: {other}").best_vs_vendor for other in others}
    assert [line for line in answer(f"attention: {name}").splitlines() if line.startswith("On ")] == [
        f"On {other}: {versus.variant} has {versus.in_words}." for other, versus in ratios.items()
    ]


def test_a_slower_step_says_what_accuracy_it_buys():
    text = answer("gemm_fp8: outliers")
    assert (
        "promoted to per block is 0.923x (0.918 to 0.927). The error falls from 1.5e-01 to 3.9e-02." in text
    )
    assert text.count("The error falls") == 1


def test_a_sustained_lead_within_its_noise_is_marked():
    assert "(1.03x sustained, too close to call)" in problem("gemm_fp8: square").headline
    assert "(1.08x sustained)" in problem("attention: 8192 tokens, trained logits").headline
    note = list(headline_results(sample()))[-1].text
    assert "gemm_fp8's per tensor" in note
    assert "per block" not in note


def test_a_family_without_counters_is_placed_by_its_declared_work():
    found = problem("decoder_layer: decode")
    entry = longest_kernels(sample(), found)["CUDA graph"]
    assert entry.roofline.share_of_roof == pytest.approx(3.94 / 4.63, abs=0.005)
    assert Links("run").kernel(entry) is None
    plotted = [PlottedRun.of(sample(), NO_LINKS, found)]
    with_arrows, without = (
        roofline_charts(plotted, arrows)[0].content[0].draw()
        for arrows in (family_arrows(sample(), found), [])
    )
    assert with_arrows != without


def test_a_family_that_is_timed_with_its_launching_is_not_placed():
    assert not longest_kernels(sample(), problem("launches: 100 short kernels"))


@pytest.mark.parametrize(
    ("pattern", "choices"),
    [
        ("decode/async pipelining", "gemm_bf16/decode/async pipelining, twin/decode/async pipelining"),
        ("async pipelining", "gemm_bf16/async pipelining, twin/async pipelining"),
    ],
)
def test_the_choices_for_a_name_in_two_families_keep_its_problem(pattern, choices):
    """Derived: the sample with one family in it twice."""
    run = sample().run
    run = replace(run, families=(*run.families, replace(run.families[1], name="twin")))
    with pytest.raises(GpuprofError, match=f"Use one of: {choices}\\."):
        select(run, pattern)
