"""Holds a run of `gpuprof run --all` on Hopper, with PyTorch, against the suite's targets. Needs no GPU.

    python -m tests.benchmarks.suite_targets RUN

Each is a ratio within that run. Fails if any is below its floor.
"""

import sys
from typing import NamedTuple

import gpuprof


class Target(NamedTuple):
    what: str
    ratio: float
    floor: float
    aim: float


def targets(report):
    families = {(family["name"], family["problem"]): family for family in report["families"]}

    for shapes in report["many_problems"]:
        mean = shapes["geometric_mean"]
        yield Target("BF16, geometric mean of twelve shapes, against cuBLASLt", mean, 0.97, 1.05)
    square = families["gemm_bf16", "square"]
    yield Target("BF16, 4096 cubed, against cuBLASLt", square["best_vs_vendor"], 0.98, 1.07)
    for pair in families["gemm_fp8", "square"]["fair_pairs"]:
        yield Target(f"FP8 {pair['step']}, 4096 cubed, against cuBLASLt", pair["ratio"], 0.95, 1.05)
    sustained = families["attention", "8192 tokens, trained logits"]["sustained_vs_vendor"]
    yield Target("Attention on trained logits, sustained, against cuDNN", sustained, 1, 1.15)
    for problem in ("prompt", "decode"):
        ratio = families["decoder_layer", problem]["best_vs_vendor"]
        yield Target(f"Decoder layer, {problem}, against torch.compile", ratio, 1, 1.25)
    roof = next(c["per_second"] for c in report["ceilings"] if c["resource"] == "tensor_bf16_mma_sync")
    steps = [v for v in square["variants"] if v["role"] == "step" and "TMA" not in v["optimizations"]]
    best = max(step["flops_per_second"] for step in steps)
    yield Target("The best mma.sync GEMM, against the measured mma.sync roof", best / roof, 0.8, 0.9)


if __name__ == "__main__":
    found = list(targets(gpuprof.analyze(gpuprof.load(sys.argv[1])).to_dict()))
    for target in found:
        verdict = "missed" if target.ratio < target.floor else "met"
        print(f"{target.what}: {target.ratio:.3f}x, floor {target.floor} {verdict}, aim {target.aim}")
    sys.exit(any(target.ratio < target.floor for target in found))
