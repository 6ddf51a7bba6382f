import errno
import json
import math
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpuprof import GpuprofError
from gpuprof.model import (
    Counter,
    CounterTable,
    FamilyResult,
    Instruction,
    ProblemResult,
    Provenance,
    Run,
    Sample,
    Table,
    VariantResult,
)
from gpuprof.model.flat import FlatLaunch, with_flat_launches
from gpuprof.store import Store, read_run, tables, write_run
from gpuprof.store.tables import write_columns
from tests.recordings import DATA, recording

PROVENANCE = Provenance("run", "2026-01-01T00:00:00+00:00", versions={"ncu": "2025.3"})
DETAILS = "exports/sdpa.details.csv"


def small(name):
    return with_flat_launches(Run(name, PROVENANCE), [FlatLaunch("k", 5.0, count=2)])


def suite_run():
    samples = (Sample(0, 10.0, 1.9e9, throttle_reasons=("power",)), Sample(1, np.float64(11.5)))
    variants = (
        VariantResult("wrong", "wrong", error=math.inf),
        VariantResult(
            "tiled", "ok", optimizations=("tiling",), setting={"tile": np.int64(32)}, samples=samples
        ),
        VariantResult("vendor", "ok", role="vendor", samples=samples[:1]),
    )
    family = FamilyResult("gemm", (ProblemResult("4096", {"n": 4096}, variants),), sources={"a.cu": "// é\n"})
    return Run("suite", PROVENANCE, families=(family,))


@pytest.fixture
def store():
    return Store()


@pytest.mark.parametrize("name", [DETAILS, "exports/block_fp32.raw.csv", "models/prefill_eager_rich.json"])
def test_a_recording_comes_back_equal(store, name):
    assert store.load(store.save(recording(name)).name) == recording(name)


def test_a_suite_comes_back_equal(store):
    store.save(suite_run())
    assert store.load("suite") == suite_run()


whole = st.integers(-(2**63), 2**63 - 1)
real = st.floats(allow_nan=False)
text = st.text(st.characters(codec="utf-8"), max_size=8)
launches = st.builds(
    FlatLaunch,
    text,
    st.none() | real,
    grid=st.none() | st.tuples(whole, whole, whole),
    ranges=st.lists(text).map(tuple),
)
folders = count()


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(launches, st.floats(), st.floats()), min_size=1, max_size=12),
    lines=st.lists(
        st.builds(Instruction, whole, file=text, line=whole, samples=st.none() | real), max_size=3
    ),
    name=text,
)
def test_any_run_comes_back_equal(tmp_path, rows, lines, name):
    counters = CounterTable(
        (Counter(name, "%"), Counter(name, "ns", name)), np.array([row[1:] for row in rows])
    )
    run = Run(f"r{next(folders)}", PROVENANCE, counters=counters, warnings=(name,))
    run = replace(with_flat_launches(run, [row[0] for row in rows]), instructions=Table(Instruction, lines))
    write_run(run, tmp_path / run.name)
    assert read_run(tmp_path / run.name) == run


def test_pandas_reads_the_tables_as_they_are(tmp_path):
    write_run(recording(DETAILS), tmp_path / "a")
    write_run(suite_run(), tmp_path / "b")
    launches, counters = (
        pd.read_parquet(tmp_path / f"a/{name}.parquet") for name in ("launches", "counters")
    )
    joined = launches.merge(counters, on="launch")
    assert joined["Duration"].sum() == joined["duration_ns"].sum() == pytest.approx(1462930)
    samples = pd.read_parquet(tmp_path / "b/samples.parquet")
    assert samples.groupby("variant")["duration_ns"].sum().to_dict() == {"tiled": 21.5, "vendor": 10}


def edit_manifest(store, name, change):
    path = store.path / "runs" / name / "manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_missing_fields_take_defaults_and_unknown_ones_are_ignored(store):
    store.save(small("a"))
    edit_manifest(store, "a", lambda m: m["run"].update(later=1, provenance={"origin": "run", "created": ""}))
    assert store.load("a").provenance == Provenance("run", "")


def test_a_column_that_an_older_table_lacks_takes_its_default(tmp_path):
    pd.DataFrame({"name": ["k"], "later": [1]}).to_parquet(tmp_path / "table")
    columns = tables.read_columns((tmp_path / "table").read_bytes())
    assert list(Table.of_columns(FlatLaunch, columns)) == [FlatLaunch("k")]


def test_a_newer_format_is_refused(store):
    store.save(small("a"))
    edit_manifest(store, "a", lambda manifest: manifest.update(version=3, run=None))
    with pytest.raises(GpuprofError, match=r"format version 3.*Upgrade"):
        store.load("a")
    assert "newer" in store.listing()[0].problem


def test_listing_latest_and_remove(store):
    with pytest.raises(GpuprofError, match="no run in"):
        store.latest()
    for name in ("b", "a"):
        store.save(small(name))
    assert [(e.name, e.summary.launches, e.summary.duration_ns) for e in store.listing()] == [
        ("b", 2, 10),
        ("a", 2, 10),
    ]
    assert store.latest().name == "a"
    store.remove("a")
    assert [path.name for path in (store.path / "runs").iterdir()] == ["b"]


DAMAGE = {
    "no manifest": lambda folder: (folder / "manifest.json").unlink(),
    "cut manifest": lambda folder: (folder / "manifest.json").write_text('{"format": "gpu'),
    "odd manifest": lambda folder: (folder / "manifest.json").write_text(
        '{"format": "gpuprof run", "version": 1}'
    ),
    "no table": lambda folder: (folder / "launches.parquet").unlink(),
    "cut table": lambda folder: os.truncate(folder / "launches.parquet", 100),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_run_hides_no_other_and_can_be_removed(store, damage):
    for name in ("good", "bad"):
        store.save(small(name))
    DAMAGE[damage](store.path / "runs/bad")
    assert {entry.name: entry.summary is None for entry in store.listing()} == {"good": False, "bad": True}
    assert store.latest().name == "good"
    with pytest.raises(GpuprofError, match="is damaged"):
        store.load("bad")
    store.remove("bad")
    assert len(store.listing()) == 1


def test_a_flipped_bit_is_noticed(store):
    for name in ("good", "bad"):
        store.save(small(name))
    table = store.path / "runs/bad/launches.parquet"
    content = bytearray(table.read_bytes())
    content[40] ^= 1
    table.write_bytes(content)
    assert "bad was passed over" in store.latest().warnings[0]


def test_a_name_in_use_is_never_overwritten(store):
    store.save(small("a"))
    with pytest.raises(GpuprofError, match="already in"):
        store.save(replace(suite_run(), name="a"))
    assert store.save(small("a"), find_free_name=True).name == "a-2"
    assert store.load("a") == small("a")


@pytest.mark.parametrize(
    "name", ["", "..", "../out", "/abs", "a/b", "a\\b", "C:x", "nul", "-x", "a.", "a\n", "é" * 99]
)
def test_no_name_reaches_outside_the_store(store, tmp_path, name):
    write_run(small("out"), store.path / "out")
    for action in (lambda: store.save(small(name)), lambda: store.load(name), lambda: store.remove(name)):
        with pytest.raises(GpuprofError):
            action()
    assert store.load(store.save(small(name), find_free_name=True).name).launches
    assert sorted(path.name for path in store.path.iterdir()) == ["out", "runs"]
    assert list(tmp_path.iterdir()) == [store.path]


def test_remove_spares_a_folder_that_is_no_run(store):
    (store.path / "runs/training").mkdir(parents=True)
    (store.path / "runs/training/weights.pt").touch()
    with pytest.raises(GpuprofError, match="did not write"):
        store.remove("training")
    assert (store.path / "runs/training/weights.pt").exists()


def test_writers_at_once_each_get_a_name(store):
    runs = [replace(small("a"), warnings=(str(index),)) for index in range(8)]
    with ThreadPoolExecutor(8) as pool:
        saved = list(pool.map(lambda run: Store().save(run, find_free_name=True), runs))
    assert len(store.listing()) == 8
    assert [store.load(run.name) for run in saved] == saved


def test_the_loser_of_a_race_for_a_name_is_told(store, tmp_path, monkeypatch):
    write_run(small("a"), tmp_path / "rival")
    monkeypatch.setattr(
        tables, "write_counters", lambda *_, **__: shutil.move(tmp_path / "rival", store.path / "runs/a")
    )
    with pytest.raises(GpuprofError, match="already in"):
        store.save(replace(recording(DETAILS), name="a"))
    assert store.load("a") == small("a")


def test_a_full_disk_leaves_nothing(store, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(GpuprofError, match=r"No space left.*Free some space"):
        store.save(small("a"))
    assert not list((store.path / "runs").iterdir())


def test_a_killed_writer_leaves_no_run_and_its_remains_are_swept(store):
    script = f"""
import os, gpuprof
from gpuprof.store import Store
os.fsync = lambda _: os._exit(9)
Store().save(gpuprof.load({str(DATA / f"{DETAILS}.gz")!r}))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert store.listing() == []
    (remains,) = (store.path / "runs").iterdir()
    store.save(recording(DETAILS))
    assert remains.exists()  # it could still be a live writer's
    os.utime(remains, (0, 0))
    store.save(small("a"))
    assert not remains.exists()


def test_a_run_with_ten_times_the_sass_takes_about_ten_times_the_room(tmp_path):
    def stored_bytes(count):
        rows = (Instruction(0, 16 * i, f"IADD3 R1, R2, {i * 2654435761 % 2**32:#x}") for i in range(count))
        path = tmp_path / f"{count}.parquet"
        with path.open("wb") as file:
            write_columns(file, Table(Instruction, rows).columns)
        return path.stat().st_size

    assert stored_bytes(40_000) <= 10.5 * stored_bytes(4000)
