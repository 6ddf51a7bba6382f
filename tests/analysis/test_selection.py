from collections import defaultdict
from dataclasses import replace

import pytest

from gpuprof import GpuprofError
from gpuprof.analysis.changes.versions import versions_in
from gpuprof.analysis.selection import select
from gpuprof.ingest import read_profile
from gpuprof.model.suite import variants_of
from gpuprof.store.samples import suite_recording
from tests.constructed import edited, program, suite, variant
from tests.recordings import DATA, h200_suite, launches_of, recording

BLOCK = "exports/block_bf16.raw.csv"


@pytest.mark.parametrize(
    ("pattern", "ids"),
    [
        ("mlp", [12, 13, 14, 15, 16]),
        ("block/project", [9, 10, 11]),
        ("mlp/nvjet*", [13, 15]),
        ("softmax", [6]),
        ("gelu|#0-1", [0, 1, 14]),
        ("#16", [16]),
    ],
)
def test_patterns_pick_launches_with_their_counters(pattern, ids):
    whole = recording(BLOCK)
    part = select(whole, pattern)
    assert [launch.id for launch in launches_of(part)] == ids
    assert list(part.counters.metric("instructions")) == list(whole.counters.metric("instructions")[ids])


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("nvjet", "could mean several"), ("conv", "It has: block"), ("#40", "#0 to #16"), ("", "no kernel")],
)
def test_a_pattern_that_is_unclear_gets_the_choices(pattern, message):
    with pytest.raises(GpuprofError, match=message):
        select(recording(BLOCK), pattern)


def test_a_variant_in_two_families_needs_its_family():
    run = suite(variant("naive", 2), variant("tiled", 1))
    run = replace(run, families=(*run.families, replace(run.families[0], name="other")))
    with pytest.raises(GpuprofError, match="family/naive, other/naive"):
        select(run, "naive")
    assert [family.name for family in select(run, "other/naive").families] == ["other"]


def test_a_suites_kernel_is_found_by_its_name_and_a_family_comes_first():
    kernel = select(suite_recording(), "transpose_tiled")
    assert {launch.ranges[-1] for launch in launches_of(kernel)} == {"tiled", "padded"}
    assert not kernel.families
    renamed = edited(suite_recording(), name=lambda launch: launch.ranges[0])
    assert [family.name for family in select(renamed, "transpose").families] == ["transpose"]


def one_file(*files, names):
    run = read_profile([DATA / f"pairs/{file}.raw.csv.gz" for file in files])
    renamed = iter(names)
    return edited(run, name=lambda _: next(renamed))


@pytest.mark.parametrize(
    "names",
    [
        ("sgemm_naive", "sgemm_smem", "sgemm_2d_blocktiling"),
        ("matmul_v1", "matmul_v2", "matmul_v3"),
        ("mm1", "mm2", "mm3"),
        ("naive", "tiled", "optimized"),
        ("void mm<1>()", "void mm<32>()", "void mm<64>()"),
    ],
)
def test_versions_of_a_kernel_in_one_file_form_a_ladder(names):
    run = one_file("03_before", "03_after", "04_after", names=names)
    assert [launches_of(version)[0].name for version in versions_in(run)] == list(names)


def test_one_name_compiled_in_two_ways_is_two_versions():
    run = one_file("04_before", "04_after", names=("gemm", "gemm"))
    assert [version.name.split("::")[1] for version in versions_in(run)] == ["gemm (1)", "gemm (2)"]


def test_set_up_kernels_and_warm_up_launches_stay_out_of_a_ladder():
    run = program(("fill", 3), ("copyNaive", 99), ("copyNaive", 50), ("copyTiled", 20))
    assert [[x.duration_ns for x in launches_of(version)] for version in versions_in(run)] == [[50e3], [20e3]]


@pytest.mark.parametrize("name", ["exports/block_fp32.raw.csv", BLOCK, "exports/sdpa.details.csv"])
def test_a_real_program_is_no_ladder(name):
    assert versions_in(recording(name)) == []


@pytest.mark.parametrize(
    "names",
    [
        ("first", "second", "third"),
        ("stage1", "stage2", "stage3"),
        ("sweep_x", "sweep_y", "sweep_z"),
        ("naive_scores", "naive_softmax", "naive_values"),
    ],
)
def test_parts_of_one_computation_are_no_ladder_though_their_work_is_equal(names):
    assert versions_in(edited(recording("pairs/18_before.raw.csv"), name=lambda x: names[x.id])) == []


def test_a_variants_name_that_was_enough_in_the_earlier_suite_still_is():
    earlier, sample = h200_suite(), suite_recording()
    families = defaultdict(set)
    for (family, _, name), _ in variants_of(earlier.families):
        families[name].add(family)
    alone = {name: found for name, found in families.items() if len(found) == 1}
    assert {"mma.sync", "async pipelining", "tma"} <= alone.keys()
    assert {name: {family.name for family in select(sample, name).families} for name in alone} == alone
