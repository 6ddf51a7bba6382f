"""Traces the decoder layer's first and last variants on each problem, with counters, as a user would.

    python -m tests.benchmarks.layer_traces STORE

Needs a Hopper GPU and ncu. docs/results.md holds what gpuprof infers from these against the measured factors.
"""

import subprocess
import sys

from gpuprof.capture.plan import Plan
from reference_kernels.decoder_layer import DECODER_LAYER

STEPS = 200
ENDS = {"first": min, "last": max}


def run_steps(problem_name, end):
    import nvtx

    from gpuprof.capture.gpu import CupyGpu

    problem = next(problem for problem in DECODER_LAYER.problems if problem.name == problem_name)
    ours = [variant for variant in Plan(DECODER_LAYER).variants_on(problem) if variant.role == "step"]
    variant = ENDS[end](ours, key=lambda variant: len(variant.optimizations))
    gpu = CupyGpu()
    work = DECODER_LAYER.prepare(gpu, **problem.sizes)
    step = variant.bind(gpu, work, *map(gpu.load, variant.kernels))
    gpu.stream.synchronize()
    for _ in range(STEPS):
        with nvtx.annotate("step"):
            step()
    gpu.stream.synchronize()


def record(store):
    for problem in DECODER_LAYER.problems:
        for end in ENDS:
            trace = ["-m", "gpuprof", "profile", "--name", f"{problem.name}-{end}", "--store", store]
            program = ["python", "-m", __spec__.name, problem.name, end]
            subprocess.run([sys.executable, *trace, "--", *program], check=True)


if __name__ == "__main__":
    (record if len(sys.argv) == 2 else run_steps)(*sys.argv[1:])
