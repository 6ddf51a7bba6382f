import pytest

from gpuprof.analysis.instructions.change import code_change
from gpuprof.analysis.kernels import kernels_of
from tests.listings import (
    BASKET,
    BIQUAD,
    COMPOSITE,
    ENTROPY,
    EXPERTS,
    GRADIENT,
    LOSSES,
    MINHASH,
    RESAMPLER,
    SPHERES,
    derived_kernel,
    recorded_kernel,
)
from tests.recordings import recording


def transposes():
    return kernels_of(recording("reports/slow_kernels.source.csv"))


def test_tiling_a_recorded_transpose_adds_shared_memory_and_a_barrier():
    naive, tiled, _ = transposes()
    summary = code_change(naive, tiled).summary
    assert summary.startswith(
        "In the kernel, for each warp: four LDS.32 are new; four STS.32 are new; one barrier"
    )
    assert summary.endswith("53. The excess in its global sectors fell from 78% to 0%.")


def test_padding_a_recorded_transpose_changes_no_load_or_store():
    _, unpadded, padded = transposes()
    change = code_change(unpadded, padded)
    assert {count.kind for count in change.counts if count.moved} <= {"integer", "move"}
    assert "LDS" not in change.summary
    assert code_change(padded, padded).summary == "The kernel has the same instructions."


def to_defaults(kernel, settings):
    return code_change(recorded_kernel(f"{kernel} {settings}"), recorded_kernel(f"{kernel} defaults"))


def changed_lines(diff):
    return [" ".join(line.split()[:3]) for line in diff.splitlines() if line[0] in "+-"]


@pytest.mark.parametrize(
    ("kernel", "settings", "words"),
    [
        (COMPOSITE, "pixels=1", "four warps before and one now: eight LDG.32 became two LDG.128;"),
        (GRADIENT, "registers=80", "90 spill stores are gone; 91 spill loads are gone"),
        (GRADIENT, "stages=3", "two LDGSTS.128 became two LDG.128; two STS.128 are new"),
        (LOSSES, "total=double", "eight DADD are gone; eight conversions are gone"),
        (LOSSES, "debug=True", "Gone from the kernel: the signs of a debug build."),
        (MINHASH, "mersenne=False", "four MUFU.RCP are gone"),  # of a subroutine, for each of four hashes
        (RESAMPLER, "staged=False", "eight LDS.128 are new; 16 indexed constant loads are gone"),
        (RESAMPLER, "pad=0", "The excess in its shared wavefronts fell from 75% to 0%."),
        (
            SPHERES,
            "ordered=False",
            "It makes 37% as many passes. Its active threads a warp rose from 10 to 26.",
        ),
        (EXPERTS, "tile=32", "128 HMMA became eight HGMMA"),
        (EXPERTS, "tile=32", "Gone from the kernel: mma.sync. New in the kernel: wgmma."),
    ],
)
def test_changes_in_words(kernel, settings, words):
    assert words in to_defaults(kernel, settings).summary


@pytest.mark.parametrize(
    ("kernel", "settings", "scope", "words"),
    [
        (
            BASKET,
            "rolled=True",
            "the loop nest",
            "each pass: 18 local stores are gone; 30 local loads are gone;",
        ),
        (BIQUAD, "stages=1", "the loop nest", "32 LDG.32 became 32 LDGSTS.32; 32 STS.32 are gone"),
        (ENTROPY, "online=False", "the kernel", "LDG.128 fell from 104 to 52"),
    ],
)
def test_a_change_beyond_the_hot_loop_widens_the_comparison(kernel, settings, scope, words):
    change = to_defaults(kernel, settings)
    assert change.scope == scope
    assert words in change.summary
    assert "MUFU" not in change.summary  # each version computes the same functions


def test_the_brief_diff_leaves_out_what_was_only_reordered():
    change = to_defaults(GRADIENT, "registers=80")
    assert len(changed_lines(change.diff)) > 100
    assert changed_lines(change.diff_of_work) == ["- 3x LDL", "- 90x STL", "- 88x LDL.LU"]


def test_derived_polling_of_mbarriers_hides_no_change():
    summary = code_change(derived_kernel("bf16 TMA"), derived_kernel("bf16 wgmma")).summary
    assert "128 HMMA became four HGMMA" in summary


def test_a_loop_is_not_set_against_a_whole_kernel():
    change = code_change(derived_kernel("sum_scalars"), transposes()[0])
    assert (change.is_loop, change.before.share, change.after.share) == (False, 1, 1)


def test_nothing_is_said_unless_both_sides_have_instructions():
    assert code_change(derived_kernel("damp"), kernels_of(recording("pairs/02_after.raw.csv"))[0]) is None
