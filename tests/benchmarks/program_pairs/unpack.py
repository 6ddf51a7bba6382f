"""Makes test data of record.py's archive. Needs no GPU.

    python tests/benchmarks/program_pairs/unpack.py ARCHIVE FOLDER --nsys NSYS

Nsight Systems' recordings become databases with no environment, paths or other processes. NSYS must be of
the version that recorded them, with its QdstrmImporter. The archive's pairs replace their namesakes in
FOLDER, and the others stay.
"""

import argparse
import contextlib
import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from results import write_cases

KEPT_FACTS = "CpuCores", "CpuArchitecture", "NvDriverVersion", "CudaDriverVersion"
PRIVATE_ROWS = {
    "ANALYSIS_FILE": "true",
    "ProcessStreams": "true",
    "META_DATA_CAPTURE": "true",
    "META_DATA_EXPORT": "value LIKE '%/%' OR name IN ('EXPORT_HOST', 'EXPORT_USER')",
    "DIAGNOSTIC_EVENT": "text LIKE '%/%'",
    "TARGET_INFO_SYSTEM_ENV": f"name NOT IN {KEPT_FACTS}",
    "PROCESSES": "globalPid NOT IN (SELECT globalPid FROM CUPTI_ACTIVITY_KIND_KERNEL)",
    "ThreadNames": "globalTid >> 24 NOT IN (SELECT globalPid >> 24 FROM CUPTI_ACTIVITY_KIND_KERNEL)",
}
STRING_COLUMNS = {"nameId", "shortName", "demangledName", "mangledName", "textId"}


def export(nsys, stem):
    """The database of the recording whose path is `stem` and a suffix."""
    stream, report, database = map(stem.with_suffix, (".qdstrm", ".nsys-rep", ".sqlite"))
    if stream.exists():
        importer = next(nsys.resolve().parents[1].glob("*/QdstrmImporter"))
        subprocess.run([importer, "-i", stream], capture_output=True)  # a mere warning fails it too
    command = [nsys, "export", "-t", "sqlite", "-o", database.name, report.name]
    subprocess.run(command, cwd=stem.parent, capture_output=True, check=True)
    return database


def strip(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        for table in PRIVATE_ROWS.keys() & tables:
            database.execute(f"DELETE FROM {table} WHERE {PRIVATE_ROWS[table]}")
        used = " UNION ".join(
            f"SELECT {column} FROM {table} WHERE {column} NOT NULL"
            for table in tables
            for _, column, *_ in database.execute(f"PRAGMA table_info({table})").fetchall()
            if column in STRING_COLUMNS
        )
        database.execute(f"DELETE FROM StringIds WHERE id NOT IN ({used})")
        if "TARGET_INFO_GPU" in tables:
            database.execute("UPDATE TARGET_INFO_GPU SET uuid = '00000000-0000-0000-0000-000000000000'")
        if "PROCESSES" in tables:
            database.create_function("file_name", 1, lambda name: Path(name).name)
            database.execute("UPDATE PROCESSES SET name = file_name(name)")
        database.execute("VACUUM")


def contents(case, name, scratch, nsys):
    if case["kind"] == "torch":
        trace = gzip.decompress((scratch / name).read_bytes())
        return json.dumps(json.loads(trace, strict=False), separators=(",", ":")).encode()
    strip(database := export(nsys, scratch / name.partition(".")[0]))
    return database.read_bytes()


def main(archive, folder, nsys):
    folder.mkdir(parents=True, exist_ok=True)
    listed, failed = folder / "cases.json", []
    cases = {case["case"]: case for case in json.loads(listed.read_text())} if listed.exists() else {}
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive) as packed:
        packed.extractall(scratch, filter="data")
        for inner in Path(scratch).glob("*.tar.xz"):
            with tarfile.open(inner) as recordings:
                recordings.extractall(scratch, filter="data")
        for case in json.loads(Path(scratch, "cases.json").read_text()):
            try:
                files = {name: contents(case, name, Path(scratch), nsys) for name in case["files"]}
            except (OSError, ValueError, sqlite3.Error, subprocess.CalledProcessError) as error:
                failed.append(f"{case['case']} is left out: {error!r}")
                continue
            for name, data in files.items():
                (folder / name).write_bytes(gzip.compress(data, mtime=0))
            cases[case["case"]] = case
    write_cases(folder, cases)
    print(f"{len(cases)} pairs in {folder}")
    sys.exit("\n".join(failed) or None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archive", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--nsys", type=lambda name: Path(shutil.which(name) or name).absolute(), default="nsys"
    )
    main(**vars(parser.parse_args()))
