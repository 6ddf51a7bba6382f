"""slow_kernels.source.csv and .details.txt are what ncu 2026.1 prints of slow_kernels.ncu-rep."""

import random

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpuprof.ingest import read_profile
from gpuprof.store import read_run
from tests.ingest.inputs import as_csv, counter, read, rows_of, text_of, totals
from tests.listings import ENTROPY, recorded_run
from tests.recordings import DATA, recording

WITH_LINES, SASS = "reports/slow_kernels.source.csv", "exports/transpose.source.csv"
DETAILS, RAW = "reports/slow_kernels.details.txt", "exports/transpose.raw.txt"
QUICK = settings(
    derandomize=True,
    max_examples=40,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def together(*names):
    return read_profile([DATA / f"{name}.gz" for name in names])


def test_it_gives_the_instructions_of_the_report_that_it_was_printed_from():
    pytest.importorskip("ncu_report")
    page, report = recording(WITH_LINES), recording("reports/slow_kernels.ncu-rep")
    rows = [row for row in page.instructions if row.sass != "NOP"]
    # The page has no columns of shared memory for a kernel that uses none.
    zeros = {"shared_wavefronts": 0, "excess_shared_wavefronts": 0}
    rows = [msgspec.structs.replace(row, **zeros) if row.launch == 0 else row for row in rows]
    assert rows == list(report.instructions)
    assert page.warnings == ()


def test_its_sums_are_the_counters_of_the_raw_page():
    page, raw = recording(SASS), recording(RAW)
    assert len(page.counters.columns) == 5
    for column in page.counters.columns:
        assert counter(page, column.name) == counter(raw, column.name)
    assert totals(page) == (1, None)


def test_addresses_and_branch_targets_count_from_the_entry():
    rows = list(recording(SASS).instructions)
    assert [row.address for row in rows] == list(range(0, 16 * 64, 16))
    (last_branch,) = (row for row in rows if row.sass.startswith("BRA"))
    assert last_branch.sass == f"BRA {last_branch.address:#x}"


@pytest.mark.parametrize("names", [(DETAILS, WITH_LINES), (WITH_LINES, DETAILS)])
def test_beside_counters_it_adds_instructions_and_no_launches(tmp_path, names):
    for run in (together(*names), read(tmp_path, "".join(map(text_of, names)))):
        assert totals(run) == totals(recording(DETAILS))
        assert run.instructions == recording(WITH_LINES).instructions
        assert run.warnings == ()


def test_it_may_follow_a_table_in_one_file(tmp_path):
    table = '"ID","Kernel Name","gpu__time_duration.sum"\n"","","ns"\n'
    names = ("transpose_naive", "void transpose_tiled<0>()", "void transpose_tiled<1>()")
    table += "".join(f'"{index}","{name}","1000"\n' for index, name in enumerate(names))
    assert read(tmp_path, table + text_of(WITH_LINES)).instructions == recording(WITH_LINES).instructions


def test_a_page_of_some_launches_goes_to_those(tmp_path):
    (tmp_path / "last.csv").write_text('"File Path"' + text_of(WITH_LINES).rpartition('"File Path"')[2])
    run = read_profile([DATA / f"{DETAILS}.gz", tmp_path / "last.csv"])
    assert set(run.instructions.values("launch")) == {2}


@pytest.mark.parametrize("other", [DETAILS, "pairs/01_before.raw.csv"])
def test_a_page_of_another_kernel_is_left_out_even_if_its_name_fits(other):
    run = together(other, SASS)
    assert (totals(run), len(run.instructions)) == (totals(recording(other)), 0)
    assert "Left out: 1 launch of the source page" in run.warnings[0]


def test_a_stored_report_keeps_its_own_instructions():
    run = read_profile([DATA / "store/v2_report", DATA / f"{WITH_LINES}.gz"])
    assert run.instructions == read_run(DATA / "store/v2_report").instructions


def test_a_kernel_that_comes_again_is_another_launch_and_another_file_is_not(tmp_path):
    first = text_of(WITH_LINES).split('"File Path"')[1]
    assert len(read(tmp_path, f'"File Path"{first}' * 2).launches) == 2
    titles, rest = first.split("\n", 3)[:3], first.split("\n", 3)[3]
    start, end = rest.split('\n"15",')
    header_file = "\n".join(titles).replace("slow_kernels.cu", "inlined.cuh")
    run = read(
        tmp_path, '"File Path"' + "\n".join([*titles, start, f'"File Path"{header_file}', f'"15",{end}'])
    )
    assert len(run.launches) == 1
    assert {row.file.rpartition("/")[2] for row in run.instructions if "LDG" in row.sass} == {"inlined.cuh"}


@pytest.mark.parametrize(
    "source",
    ['asm("ld.global.f32 %0, [%1];" : "=f"(v) : "l"(p), "r"(0));', "total_time += t;", "f(address, source);"],
)
def test_any_source_is_kept_as_written(tmp_path, source):
    """ncu does not double the quotes in a line of source."""
    run = read(tmp_path, text_of(WITH_LINES).replace("out[x * N + y + row] = value;", source))
    assert {row.text for row in run.instructions if row.line == 16} == {source}
    assert (len(run.launches), len(run.instructions), run.warnings) == (3, 160, ())


def test_a_name_may_be_cut_short(tmp_path):
    run = read(tmp_path, text_of(SASS).replace('"kernel"', '"void scale<float, (int)4>(const T1 *, T1"'))
    assert run.kernels.values("name") == ["void scale<float, (int)4>(const T1 *, T1"]


def test_a_cut_is_reported(tmp_path):
    text = text_of(SASS)
    assert "cut off or damaged" in read(tmp_path, text[: len(text) // 2]).incomplete[0]
    assert "only some of the instructions" in read(tmp_path, "".join(text.splitlines(True)[:30])).warnings[0]


@QUICK
@given(st.sampled_from(",;\t"), st.sampled_from(["", ",", ".", " ", "'"]), st.randoms(use_true_random=True))
def test_a_spreadsheet_changes_no_count(tmp_path, delimiter, thousands, chance):
    title, header, *rows = rows_of(SASS)
    order = chance.sample(range(len(header)), len(header))
    chance.shuffle(rows)

    def saved(row):
        return [
            f"{int(row[at]):,}".replace(",", thousands) if row[at].isdecimal() else row[at] for at in order
        ]

    run = read(tmp_path, as_csv([title, *map(saved, [header, *rows])], delimiter=delimiter))
    assert run.instructions == recording(SASS).instructions


@QUICK
@given(st.integers(0, 10**6))
def test_damage_loses_rows_but_alters_none(tmp_path, seed):
    chance, lines = random.Random(seed), text_of(SASS).splitlines()
    for at in chance.sample(range(3, len(lines)), 5):
        cut = lines[at][: chance.randrange(len(lines[at]))]
        lines[at] = chance.choice(
            [cut, "", lines[at].replace('"131072"', chance.choice(['"-1"', '"1e400"', '"x"']))]
        )
    whole = set(map(msgspec.structs.astuple, recording(SASS).instructions))
    run = read(tmp_path, "\n".join(lines))
    assert set(map(msgspec.structs.astuple, run.instructions)) <= whole
    assert run.warnings or len(run.instructions) >= len(whole) - 5


def test_a_source_file_that_ncu_could_not_open_has_no_text():
    rows = recorded_run(f"{ENTROPY} defaults").instructions
    assert {row.text for row in rows if row.file.endswith("standard.py")} == {""}


def test_a_page_without_a_called_function_warns_and_still_finds_its_launch():
    run = recorded_run("cuda_signals.running_totals debug=True")
    assert len(run.instructions) == 824
    assert "only some of the instructions of running_totals" in run.warnings[0]
