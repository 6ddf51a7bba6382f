"""The selections that several pages share."""

from collections.abc import Sequence

from dashboards.page import Choice, Selection
from gpuprof import units
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.ranks.parts import rank_name
from gpuprof.analysis.suites.family import FamilyAnalysis
from gpuprof.report.clipping import clipped_apart
from gpuprof.report.sections.common import family_key

WHAT_IF_KEYS = ("cc", "threads", "registers", "shared_bytes", "barriers", "carveout_bytes", "cluster_blocks")
_OF_ONE_RANK = ("kernel", "gpu", "step", "view", "event", *WHAT_IF_KEYS)


def chosen_family(selection: Selection) -> tuple[Choice, FamilyAnalysis]:
    """The run must be a suite's."""
    families = {family_key(found): found for found in selection.analysis.families}
    key, found = selection.pick("family", families)
    options = {name: name for name in families}
    return Choice("family", "Family and problem", options, key, ["to", "step"], wide=True), found


def chosen_kernel(selection: Selection) -> tuple[Choice, KernelAnalysis]:
    """The run must have one. The default is the longest: of a suite's best variant, or a job's main rank."""
    analysis = selection.analysis
    entries = {str(entry.index): entry for entry in analysis.kernels}
    leading = analysis.leading_kernels
    if analysis.ranks:
        rank = analysis.main_timeline.rank
        leading = tuple(entry for entry in analysis.kernels if entry.kernel.rank == rank)
    default = next((str(entry.index) for entry in leading), None)
    key, entry = selection.pick("kernel", entries, default)
    return Choice("kernel", "Kernel", kernel_options(analysis), key, WHAT_IF_KEYS, wide=True), entry


def kernel_options(analysis: Analysis) -> dict[str, str]:
    def text(entry: KernelAnalysis) -> str:
        kernel = entry.kernel
        place = " / ".join(dict.fromkeys([*kernel.ranges[-3:], names[kernel.short_name]]))
        rank = "" if kernel.rank is None else f" · rank {kernel.rank}"
        return f"{place}{rank} · {units.duration(kernel.total_ns)}{' in all' * analysis.portions.per_step}"

    entries = analysis.kernels
    names = clipped_apart(entry.kernel.short_name for entry in entries)
    if analysis.run.is_suite:
        entries = tuple(sorted(entries, key=lambda entry: entry.kernel.rows[:1] or entry.kernel.ranges))
    return {str(entry.index): text(entry) for entry in entries}


def other_runs(selection: Selection) -> tuple[list[Choice], list[str]]:
    """Those to show beside this one. There is no menu where there are no others."""
    names = [name for name in selection.run_names if name != selection.run_name]
    chosen = [name for name in dict.fromkeys(selection.all("with")) if name in names]
    return [Choice("with", "Other runs", clipped_apart(names), chosen)] * bool(names), chosen


def rank_menu(selection: Selection, shown: int | None) -> list[Choice]:
    """It opens another rank of the job. There is none for other runs."""
    name, _ = selection.library.parts_of(selection.run_name)
    if shown is None or not (job := selection.analysis_named(name).ranks):
        return []
    remarks = {group.typical: " (typical)" for group in job.groups if len(group.judged) > 2}
    remarks |= {straggler.member: " (slow)" for straggler in job.stragglers}
    ranks = {
        rank_name(name, m.rank): f"rank {m.rank}{remarks.get(m, '')}"
        for m in job.members
        if m.rank is not None
    }
    return [Choice("run", "Rank", ranks, rank_name(name, shown), _OF_ONE_RANK, name="rank")]


def run_menu(selection: Selection, key: str, label: str, name: str, clears: Sequence[str]) -> Choice:
    """It keeps a job's rank, and a run that is gone: Dash would drop a value that is not listed."""
    is_there = selection.library.parts_of(name)[0] in selection.run_names
    own = {} if name in selection.run_names else {name: name if is_there else f"{name} (not found)"}
    return Choice(key, label, clipped_apart(selection.run_names) | own, name, clears)
