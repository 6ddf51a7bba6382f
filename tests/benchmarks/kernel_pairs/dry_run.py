"""Builds kernels with no GPU, which compiles those in CUDA: python dry_run.py [NAME...]"""

import sys
from collections import Counter

from labels import kernels

from gpuprof.causes import Cause

if __name__ == "__main__":
    chosen = kernels(sys.argv[1:])
    for kernel in chosen:
        for settings in kernel.versions.values():
            kernel.build(**settings)
        print(f"{kernel.name}: {len(kernel.pairs)} pairs, {len(kernel.versions)} versions", flush=True)
    pairs = [pair for kernel in chosen for pair in kernel.pairs]
    cubes = [cube for kernel in chosen for cube in kernel.cubes]
    named = {cause for pair in pairs for cause in pair.causes} | {c for cube in cubes for c in cube.changes}
    assert named <= set(Cause), named - set(Cause)
    print(dict(Counter(pair.causes[0] if pair.causes else "control" for pair in pairs)))
    print(f"{len(pairs)} pairs, {len(cubes)} cubes, {sum(len(each.versions) for each in chosen)} versions")
