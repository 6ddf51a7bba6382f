"""The output that the manual quotes, from running each command as it is shown."""

import re
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from typer.testing import CliRunner

from gpuprof.cli import app
from gpuprof.report.blocks import Code
from tests.ablations import STORE
from tests.jobs import SLOW_LOADER, Job, Rank

ROOT = Path(__file__).resolve().parents[1]
TRANSPOSES = "tests/data/reports/slow_kernels.ncu-rep.gz"
REST = r".*?(?=\n\n|\n- |\n\Z)"  # of a paragraph, a table or an item of a list
LINE = r"[^\n]*"

# For each marker in the pages: its commands, and a regular expression for each passage that is shown.
QUOTES = {
    "first_screen": {
        "report llama-eager": [f"A step takes{REST}", f"- Launch overhead{LINE}", f"- Fusion{LINE}"],
        "compare llama-eager llama-compiled": [r"[\d.]+x faster.*?Next comes.*?\)\."],
    },
    "program_report": {
        "report llama-eager-stacks": [
            f"A step takes{REST}",
            f"Activity{REST}",
            f"- Launch overhead{REST}",
            f"- Fusion{REST}",
        ]
    },
    "program_modules": {"report llama-eager-stacks --by module": [rf"Module(\n?{LINE}){{5}}"]},
    "kernel_report": {
        f"report {TRANSPOSES}": [
            rf"Kernel +Range(\n?{LINE}){{5}}",
            f"transpose/naive/{REST}",
            f"- Coalescing{REST}",
        ]
    },
    "kernel_conflicts": {f"report {TRANSPOSES}": [f"transpose/tiled/{REST}", f"- Bank conflicts{REST}"]},
    "kernel_stalls": {f"report '{TRANSPOSES}::transpose_tiled<0>'": [f"Stalls{REST}"]},
    "occupancy": {"occupancy --cc 9.0 --threads 256 --registers 64": [f"Occupancy{REST}", f"- With{REST}"]},
    "kernels_compared": {
        "compare tests/data/pairs/21_000.raw.csv.gz tests/data/pairs/21_111.raw.csv.gz": [
            rf"[\d.]+x faster{REST}",
            f"Cause{REST}",
        ]
    },
    "programs_compared": {
        "compare llama-eager llama-compiled": [r"[\d.]+x faster.*?(?=\nWall time)", f"Cause{REST}"]
    },
    "ablate": {
        "report second": [
            f"The fastest{LINE}",
            f"Switch{REST}",
            f"- tf32 pays only{REST}",
            f"- sdpa pays{REST}",
            f"- Fewer{REST}",
        ]
    },
    "ablate_advice": {"report advice": [f"Advice{REST}"]},
    "gate": {
        "compare tests/data/traces/decode_graph.json.gz tests/data/traces/decode_eager.json.gz "
        "--fail-on-regression 3": [r"[\d.]+x slower.*?ms\.", f"Regression{REST}"]
    },
    "ranks": {"report job": [rf"{LINE}[Rr]ank 5{REST}"]},
    "serving": {
        "compare tests/data/serving/base.json.gz tests/data/serving/slow_decode.json.gz": [
            f"The median request{REST}"
        ]
    },
    "graphs": {
        "graphs reference-suite --launch-cost 15 --graph 300:4:5000 --graph 300:60:5": [
            f"Capturing{REST}",
            f"Kernels{REST}",
        ]
    },
}


def quotes() -> dict[str, Code]:
    with tempfile.TemporaryDirectory() as store, chdir(ROOT):
        shutil.copytree(STORE, store, dirs_exist_ok=True)
        output_of("demo", store)
        Job.of(8, {5: Rank(SLOW_LOADER)}).write(traces := Path(store, "traces"))
        output_of(shlex.join(["ingest", str(traces), "--name", "job"]), store)
        return {
            name: Code("\n\n".join(quoted(*command, store) for command in commands.items()), "text")
            for name, commands in QUOTES.items()
        }


def output_of(command: str, store: str) -> str:
    arguments, variables = shlex.split(command), {"GPUPROF_STORE": store, "FORCE_COLOR": None}
    return CliRunner().invoke(app, arguments, env=variables, catch_exceptions=False).stdout


def quoted(command: str, passages: list[str], store: str) -> str:
    """Each passage starts a line, after the one before it. Dots mark what is left out, the title aside."""
    rest, shown = re.sub(r"\A.*\n=+", "", output_of(command, store)), f"$ gpuprof {command}"
    for passage in passages:
        found = re.search(f"(?ms)^{passage}", rest)
        if not found:
            raise ValueError(f"`gpuprof {command}` no longer prints {passage!r}. Mend docs/quotes.py.")
        skipped, rest = rest[: found.start()], rest[found.end() :]
        shown += ("\n...\n" if skipped.strip() else skipped or "\n") + found[0]
    return shown + "\n..." * bool(rest.strip())
