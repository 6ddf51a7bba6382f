"""Makes test data of record.py's archives: python tests/benchmarks/kernel_pairs/unpack.py FOLDER ARCHIVE...

The archives must be of one kind of GPU. The pages keep ncu's rows, less the process and the ranges.
cases.json lists each version's launches, and whether the outputs of a pair or a cube agreed. A kernel is
taken from the last archive that has all its versions.
"""

import json
import sys
import tarfile
import tempfile
from itertools import combinations
from pathlib import Path

import pandas as pd
from labels import kernels

NOT_IN_THE_FULL_SET = "Command line profiler metrics"


def page(scratch, kind):
    """Of all languages, with IDs that go on counting."""
    parts, first = [], 0
    for path in sorted(scratch.glob(f"*/*.{kind}.csv")):
        rows = pd.read_csv(path, dtype=str, keep_default_na=False).assign(archive=path.parent.name)
        rows["ID"] = pd.to_numeric(rows["ID"]).astype("Int64") + first  # a raw page's units have none
        first = rows["ID"].max() + 1
        parts.append(rows)
    rows = pd.concat(parts, ignore_index=True)
    rows = rows[rows["ID"].notna() | ~rows["ID"].duplicated()]
    return rows[rows["Section Name"] != NOT_IN_THE_FULL_SET] if kind == "details" else rows


def described(kernel, launches, differences):
    def agree(versions, tolerance):
        found = (differences[one][other] for one, other in combinations(versions, 2))
        return tolerance is None or all(difference <= tolerance for difference in found)

    pairs = [
        {
            "causes": pair.causes,
            "change": pair.change,
            "versions": sides,
            "agree": agree(sides, pair.tolerance),
        }
        for pair in kernel.pairs
        for sides in [[kernel.version(pair.before), kernel.version(pair.after)]]
    ]
    cubes = [
        {"causes": list(cube.changes), "versions": corners, "agree": agree(corners.values(), cube.tolerance)}
        for cube in kernel.cubes
        for corners in [{bits: kernel.version(settings) for bits, settings in cube.corners.items()}]
    ]
    return {"kernel": kernel.name, "launches": launches, "pairs": pairs, "cubes": cubes}


def cases_in(scratch, raw):
    ranges = raw.filter(like="Push/Pop_Range").squeeze().str.extract(">:([^:]*)")[0]
    launches = {place: ids.tolist() for place, ids in raw["ID"].groupby([raw["archive"], ranges])}
    for kernel in kernels():
        for check in sorted(scratch.glob(f"*/{kernel.name}.json"), reverse=True):
            own = {
                name: launches.get((check.parent.name, f"{kernel.name} {name}")) for name in kernel.versions
            }
            if all(own.values()):
                yield described(kernel, own, json.loads(check.read_text())["differences"])
                break


def main(folder, *archives):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for number, archive in enumerate(archives):
            with tarfile.open(archive) as packed:
                packed.extractall(scratch / f"{number:03}", filter="data")
        pages = {kind: page(scratch, kind) for kind in ("raw", "details")}
        cases = list(cases_in(scratch, pages["raw"]))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cases.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
    kept = [launch for case in cases for own in case["launches"].values() for launch in own]
    for kind, rows in pages.items():
        rows = rows[rows["ID"].isna() | rows["ID"].isin(kept)]
        private = rows.filter(regex="^Process |^Host |_Range:|^archive$").columns
        compression = {"method": "gzip", "mtime": 0}
        rows.drop(columns=private).to_csv(folder / f"{kind}.csv.gz", index=False, compression=compression)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
