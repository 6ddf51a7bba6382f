"""Makes test data of record.py's archive: python tests/benchmarks/kernel_pairs/unpack.py ARCHIVE FOLDER

The pages keep ncu's rows, less the process and the ranges. cases.json lists each version's launches, and
whether the outputs of a pair or a cube agreed.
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
    for path in sorted(scratch.glob(f"*.{kind}.csv")):
        rows = pd.read_csv(path, dtype=str, keep_default_na=False)
        rows["ID"] = pd.to_numeric(rows["ID"]).astype("Int64") + first  # a raw page's units have none
        first = rows["ID"].max() + 1
        parts.append(rows)
    rows = pd.concat(parts)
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
    own = {version: launches[f"{kernel.name} {version}"] for version in kernel.versions}
    return {
        "kernel": kernel.name,
        "frozen": kernel.is_frozen,
        "launches": own,
        "pairs": pairs,
        "cubes": cubes,
    }


def main(archive, folder):
    with tempfile.TemporaryDirectory() as name, tarfile.open(archive) as packed:
        packed.extractall(scratch := Path(name), filter="data")
        pages = {kind: page(scratch, kind) for kind in ("raw", "details")}
        ranges = pages["raw"].filter(like="Push/Pop_Range").squeeze().str.extract(">:([^:]*)")[0]
        launches = {name: ids.tolist() for name, ids in pages["raw"]["ID"].groupby(ranges.to_numpy())}
        checks = {path.stem: json.loads(path.read_text()) for path in scratch.glob("*.json")}
    cases = [described(kernel, launches, checks[kernel.name]["differences"]) for kernel in kernels()]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cases.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
    for kind, rows in pages.items():
        private = rows.filter(regex="^Process |^Host |_Range:").columns
        compression = {"method": "gzip", "mtime": 0}
        rows.drop(columns=private).to_csv(folder / f"{kind}.csv.gz", index=False, compression=compression)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
