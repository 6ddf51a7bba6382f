"""Records kernels before and after a change, with model-labelled causes. Needs a Hopper GPU and ncu.

    python tests/benchmarks/kernel_pairs/record.py FOLDER [--only cuda_,triton_norms.rms] [--seconds 560]

First each kernel is built and checked, in a process of its own. Then ncu profiles one step of each version
that ran, in the NVTX ranges of its kernel and its version. unpack.py makes test data of FOLDER/pages.tar.xz.
"""

import argparse
import json
import math
import multiprocessing
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import torch
from labels import kernels

from gpuprof.capture.ncu_metrics import chips_in, metrics_option
from gpuprof.ingest.ncu_install import find_ncu

# Those of the full set that a details page's rows and remarks come from. gpuprof's own metrics are added.
SECTIONS = (
    "SpeedOfLight SpeedOfLight_RooflineChart ComputeWorkloadAnalysis MemoryWorkloadAnalysis "
    "MemoryWorkloadAnalysis_Tables SchedulerStats WarpStateStats InstructionStats LaunchStats Occupancy "
    "WorkloadDistribution SourceCounters"
)
CHECKERS, CHECK_SECONDS = 15, 90


def built(kernel, settings):
    torch.manual_seed(0)
    step = kernel.build(**settings)
    step()
    return step


def check(kernel, path):
    """Writes each version's error, or how far its output lies from each other's."""
    signal.alarm(CHECK_SECONDS)
    outputs, errors = {}, {}
    for name, settings in kernel.versions.items():
        try:
            output = built(kernel, settings)()
            outputs[name] = (torch.view_as_real(output) if output.is_complex() else output).float().flatten()
            torch.cuda.synchronize()
        except Exception as error:
            errors[name] = repr(error)[-600:]
    if errors:
        print(kernel.name, errors, flush=True)
    differences = {
        name: {other: difference(output, theirs) for other, theirs in outputs.items()}
        for name, output in outputs.items()
    }
    path.write_text(json.dumps({"errors": errors, "differences": differences}))


def difference(ours, theirs):
    if ours.shape != theirs.shape:
        return math.inf
    return ((ours.double() - theirs).norm() / theirs.double().norm()).item()


def check_all(chosen, folder):
    def in_a_process(kernel):
        process = multiprocessing.get_context("fork").Process(
            target=check, args=(kernel, folder / f"{kernel.name}.json")
        )
        process.start()
        process.join()

    with ThreadPoolExecutor(CHECKERS) as pool:
        list(pool.map(in_a_process, reversed(chosen)))  # Triton's take the longest to compile
    return [kernel for kernel in chosen if (folder / f"{kernel.name}.json").exists()]


def launch_all(folder, deadline, names):
    for kernel in (kernel for kernel in kernels(names) if kernel.name in names):
        if time.time() > deadline:
            return
        failed = json.loads((folder / f"{kernel.name}.json").read_text())["errors"]
        for name in (name for name in kernel.versions if name not in failed):
            step = built(kernel, kernel.versions[name])
            torch.cuda.empty_cache()  # ncu saves all that is allocated, to replay a launch
            with torch.cuda.profiler.profile(), torch.cuda.nvtx.range(f"{kernel.name} {name}"):
                step()
                torch.cuda.synchronize()
            del step


def print_page(report, page):
    units = ["--print-units", "base"] * (page == "raw")
    with report.with_suffix(f".{page}.csv").open("w") as file:
        subprocess.run([find_ncu(), "--import", report, "--csv", "--page", page, *units], stdout=file)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", type=lambda text: text.split(","), default=())
    parser.add_argument("--seconds", type=int, default=560, help="start no kernel after this long")
    parser.add_argument("--reports", type=Path, help="keep ncu's reports in this folder")
    options = parser.parse_args()
    began, scratch = time.time(), Path(tempfile.mkdtemp())
    listing = subprocess.Popen([find_ncu(), "--query-metrics"], stdout=subprocess.PIPE, text=True)
    chips = chips_in(listing.communicate()[0])
    chosen = kernels(options.only)
    names = [kernel.name for kernel in check_all(chosen, scratch)]
    print(f"{time.time() - began:.0f} s: {len(names)} of {len(chosen)} kernels ran", flush=True)
    ncu = [find_ncu(), "--clock-control", "none", "--profile-from-start", "off", "--nvtx"]
    ncu += ["--metrics", metrics_option(chips), *(f"--section={name}" for name in SECTIONS.split())]
    with ThreadPoolExecutor() as printers:  # one language's pages are printed while the next has the GPU
        for language, own in groupby(names, lambda name: name.partition("_")[0]):
            report = scratch / f"{language}.ncu-rep"
            command = sys.executable, __file__, "launch", scratch, str(began + options.seconds), *own
            with report.with_suffix(".log").open("w") as log:
                subprocess.run([*ncu, "--export", report, *command], stdout=log, stderr=log)
            print(f"{time.time() - began:.0f} s: profiled {language}", flush=True)
            for page in ("raw", "details"):
                printers.submit(print_page, report, page)
    with tarfile.open(options.folder / "pages.tar.xz", "w:xz", preset=1) as archive:
        for path in scratch.iterdir():
            if path.suffix != ".ncu-rep":
                archive.add(path, path.name)
            elif options.reports:
                shutil.move(path, options.reports)


if __name__ == "__main__":
    if sys.argv[1:2] == ["launch"]:
        launch_all(Path(sys.argv[2]), float(sys.argv[3]), sys.argv[4:])
    else:
        main()
