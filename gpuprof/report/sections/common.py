"""What many sections need: links, names, and where a run's figures come from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from gpuprof.analysis.changes.accuracy import AccuracyLoss
from gpuprof.analysis.changes.pairs import Side
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.kernels import MeasuredKernel
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.analysis.timing.estimate import Estimate
from gpuprof.libraries.pytorch import OWN_RANGE
from gpuprof.model import Run
from gpuprof.report.blocks import Badge, Detail, Paragraph, Stat
from gpuprof.report.clipping import clipped_apart
from gpuprof.report.tables import Cell

PROFILE_COMMAND = "gpuprof profile -- YOUR_PROGRAM"
_NAME_ALONE, _NAME_AFTER_A_RANGE = 44, 32
_MOST_ALIKE = 3
_UNLISTED = -1  # the index of a kernel that is not in Analysis.kernels, and so has no page
_CLIENT = "Times are the client's, and include the network."
_TIMERS = {
    "ncu": "Times are ncu's, which runs launches one at a time.",
    "trace": "Times are from a trace.",
    "events": "Times are from CUDA events.",
}


@dataclass(frozen=True)
class Links:
    """Addresses of the dashboard's pages for one run. Without a run, as in a file, there are none."""

    run: str | None = None
    kept: Mapping[str, Sequence[str] | None] = field(default_factory=dict)  # of the current selection

    def to(self, page: str, anchor: str = "", /, **selection: str | int | None) -> str | None:
        keys = {"run": self.run, **self.kept, **selection}
        query = urlencode({key: value for key, value in keys.items() if value is not None}, doseq=True)
        return None if self.run is None else f"/{page}?{query}{anchor}"

    def kernel(self, entry: KernelAnalysis | None) -> str | None:
        return self.to("kernel", kernel=entry.index) if entry and entry.index != _UNLISTED else None


def link(text: str, href: str | None) -> Paragraph | None:
    """Only the dashboard has other pages to lead to."""
    return Paragraph(text, href=href) if href else None


NO_LINKS = Links()


def cut_note(shown: int | None, whole: int, which: str, rest: str = "") -> Detail | None:
    """For a chart or a table that stops early."""
    text = f"These are the {shown} {which} of {whole:,}. {rest}".strip()
    return Detail(lambda: [Paragraph(text, "note")]) if shown and whole > shown else None


def interval(estimate: Estimate | None) -> Cell | None:
    return Cell(estimate.low, upper=estimate.high) if estimate else None


def error_remark(loss: AccuracyLoss | None) -> list[str]:
    """To stand beside a speedup that costs accuracy."""
    return [f"error {loss}"] if loss else []


def family_key(found: FamilyAnalysis) -> str:
    return f"{found.name}: {found.problem.name}"


def longest_kernels(analysis: Analysis, found: FamilyAnalysis) -> dict[str, KernelAnalysis]:
    """Of each of the family's variants, by its name."""
    return {e.kernel.variant.name: e for e in reversed(family_kernels(analysis, found)) if e.kernel.variant}


def family_kernels(analysis: Analysis, found: FamilyAnalysis) -> list[KernelAnalysis]:
    """Where only other families were profiled, each variant's timings and declared work stand in."""
    place = (found.name, found.problem.name)
    listed = [entry for entry in analysis.kernels if entry.kernel.variant_path[:2] == place]
    if listed or found.family.timing != "kernel":
        return listed
    # `found` may be another run's, whose variants are not this one's.
    own = (each for each in analysis.families if (each.name, each.problem.name) == place)
    timed = (k for each in own for v in each.variants if v.result.role != "sweep" for k in v.kernels)
    return [
        KernelAnalysis(kernel, _UNLISTED, None, analysis.run.ceilings, analysis.overrides)
        for kernel in sorted(timed, key=lambda kernel: -(kernel.total_ns or 0))
    ]


def longest_of(side: Side | None) -> MeasuredKernel | None:
    return max(side.kernels if side else (), key=lambda kernel: kernel.total_ns or 0, default=None)


def kernel_labels(entries: Sequence[KernelAnalysis], most: int | None = None) -> dict[KernelAnalysis, str]:
    """Each one's name after its innermost range, both clipped to about `most` characters or for a chart."""
    ranges = {e: [name for name in e.kernel.ranges[-1:] if not OWN_RANGE.match(name)] for e in entries}
    if len(entries) > 1 and len(set(map(tuple, ranges.values()))) == 1:
        ranges = {entry: [] for entry in entries}  # one that they are all in tells nothing
    parts = {entry: dict.fromkeys([*ranges[entry], entry.kernel.short_name]) for entry in entries}
    most = most or (_NAME_AFTER_A_RANGE if any(len(names) > 1 for names in parts.values()) else _NAME_ALONE)
    brief = clipped_apart((name for names in parts.values() for name in names), most)
    return {entry: " / ".join(brief[name] for name in names) for entry, names in parts.items()}


def badges_of(*runs: Run) -> list[Badge]:
    elsewhere = (run.provenance.recording or run.provenance.origin == "ingest" for run in runs)
    return ["recorded elsewhere" if found else "measured" for found in elsewhere]


def gpu_names(run: Run) -> str:
    names = (device.description for device in run.devices)
    return ", ".join(dict.fromkeys(filter(None, names))) or "an unnamed GPU"


def gpu_stat(run: Run) -> Stat:
    cc, sm_count = run.devices[0].cc, run.devices[0].sm_count
    alike = all((device.cc, device.sm_count) == (cc, sm_count) for device in run.devices)
    facts = filter(None, [cc and f"compute capability {cc}", f"{sm_count} SMs" if sm_count else None] * alike)
    return Stat("GPU", gpu_names(run) if any(d.name for d in run.devices) else "Not named", ", ".join(facts))


def origin_sentence(run: Run) -> str:
    day = run.provenance.created[:10]
    if run.provenance.recording:
        return f"This is a recording, made on {gpu_names(run)} on {day}. Nothing was run on this machine."
    if run.provenance.origin == "ingest":
        return f"Recorded elsewhere on {gpu_names(run)} ({', '.join(run.provenance.forms)})."
    if run.is_ablation and not run.devices[0].description:
        return f"Measured on {day}."
    return f"Measured on {gpu_names(run)} on {day}."


def provenance(analysis: Analysis) -> list[Paragraph]:
    """With the warnings."""
    run = analysis.run
    times = _TIMERS[run.timer] if run.has_launches else _CLIENT
    origin = f"{origin_sentence(run)} {run.families[0].method if run.is_ablation else times}"
    warnings = (Paragraph(warning, "warning") for warning in _folded(analysis.warnings))
    return [Paragraph(origin, "plain" if run.provenance.recording else "note"), *warnings]


def _folded(warnings: Sequence[str]) -> Iterator[str]:
    """Each of a thousand ranks may have the same warning, but for its numbers."""
    alike: dict[str, list[str]] = defaultdict(list)
    for warning in warnings:
        alike[re.sub(r"[0-9][0-9.,]*( [nmu]?s\b)?", "", warning)].append(warning)
    for texts in alike.values():
        many = f"{texts[0]} {len(texts) - 1:,} more warnings are like this one: --format json has them."
        yield from texts if len(texts) <= _MOST_ALIKE else [many]
