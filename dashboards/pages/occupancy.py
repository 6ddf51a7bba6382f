"""Occupancy: a kernel's own, and a calculator that starts from it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from dashboards.page import Choice, Controls, Number, Page, Selection
from dashboards.pages.choices import WHAT_IF_KEYS, chosen_kernel, rank_menu
from gpuprof import units
from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.resources.occupancy import Occupancy, occupancy, occupancy_for, recorded_settings
from gpuprof.devices import ARCHITECTURES
from gpuprof.errors import GpuprofError
from gpuprof.report.blocks import Block, Code, Paragraph
from gpuprof.report.sections.common import PROFILE_COMMAND, link
from gpuprof.report.sections.occupancy import occupancy_report


class _Setting(NamedTuple):
    label: str
    flag: str  # of `gpuprof occupancy`
    assumed: str = ""  # where it is left empty; nothing for one that is needed


_CC = _Setting("Compute capability", "--cc")
_NUMBERS = {
    "threads": _Setting("Threads per block", "--threads"),
    "registers": _Setting("Registers per thread", "--registers"),
    "shared_bytes": _Setting("Shared bytes per block", "--shared"),
    "barriers": _Setting("Barriers per block", "--barriers", "1"),
    "cluster_blocks": _Setting("Blocks per cluster", "--cluster", "1"),
    "carveout_bytes": _Setting("Carve-out in bytes", "--carveout", "the most"),
}
_SETTINGS = {"cc": _CC, **_NUMBERS}
_EXAMPLE = {"cc": "9.0", "threads": "256", "registers": "64", "shared_bytes": "0"}
_UNKNOWN = "unknown"


def kernel(selection: Selection) -> Iterator[Controls]:
    entry = _entry(selection)
    menus = [*rank_menu(selection, entry.kernel.rank), chosen_kernel(selection)[0]] if entry else []
    recorded = _recorded(selection).get("cc")
    options = ({} if recorded else {_UNKNOWN: "Not recorded"}) | {name: name for name in ARCHITECTURES}
    yield Controls([*menus, Choice("cc", _CC.label, options, selection.pick("cc", options, recorded)[0])])


def calculator(selection: Selection) -> Iterator[Controls]:
    def field(key: str, setting: _Setting) -> Number:
        hint = f"{setting.assumed}, assumed" if setting.assumed else "Not recorded"
        return Number(key, setting.label, recorded.get(key, ""), hint)

    recorded = _recorded(selection)
    yield Controls([field(key, setting) for key, setting in _NUMBERS.items()])


def result(selection: Selection) -> Iterator[Block]:
    entry = _entry(selection)
    launched = entry.occupancy if entry else None
    changed = {key: text for key in WHAT_IF_KEYS if (text := selection.get(key))}
    if changed.get("cc") not in ARCHITECTURES:
        changed.pop("cc", None)
    entered = _recorded(selection) | changed
    needed = [s.label.lower() for key, s in _SETTINGS.items() if not s.assumed and key not in entered]
    if launched and not changed:
        what_if = f"To see what if, first enter what the file lacks: {', '.join(needed)}."
        hint = what_if if needed else "Change a number and press Enter to see what if."
        yield Paragraph(f"As it was launched. {hint}", "note")
        yield from occupancy_report(launched)
        return
    if launched:
        yield Paragraph(f"What if. As it was launched, it has {units.percent(launched.theoretical)}.", "note")
        yield link("Back to the launch", selection.links.to("occupancy", kernel=selection.get("kernel")))
    if needed:
        lack = f"This kernel's file lacks: {', '.join(needed)}. Enter that above, or record it with:"
        yield from (Paragraph(lack, "warning"), Code(PROFILE_COMMAND))
        return
    if not (entry or changed):
        why = "This run has no kernels to start from. " * bool(selection.run_name)
        yield Paragraph(f"{why}An example. Change a number and press Enter.", "note")
    try:
        yield from _what_if(entered)
    except GpuprofError as error:
        yield Paragraph(str(error), "warning")


def _entry(selection: Selection) -> KernelAnalysis | None:
    return chosen_kernel(selection)[1] if selection.run_name and selection.analysis.has_kernels else None


def _recorded(selection: Selection) -> dict[str, str]:
    """What the kernel's file says of its launch. Only without a kernel is anything made up."""
    if not (entry := _entry(selection)):
        return _EXAMPLE
    kernel = entry.kernel.with_counters
    known: dict[str, object] = dict(recorded_settings(kernel))
    if kernel.device.cc in ARCHITECTURES:
        known["cc"] = kernel.device.cc
    if entry.occupancy and entry.occupancy.cluster_blocks > 1:
        known["cluster_blocks"] = entry.occupancy.cluster_blocks
    if not _carveout_limits(entry.occupancy):  # the driver fits it to the launch, and would fit another
        known.pop("carveout_bytes", None)
    return {key: str(value) for key, value in known.items()}


def _carveout_limits(launched: Occupancy | None) -> bool:
    if not (launched and (own := launched.footprint)):
        return False
    return occupancy_for(own).blocks_per_sm < occupancy_for(replace(own, carveout_bytes=None)).blocks_per_sm


def _what_if(entered: dict[str, str]) -> list[Block]:
    values: dict[str, int] = {}
    for key, setting in _NUMBERS.items():
        try:
            values |= {key: int(entered[key].replace(",", ""))} if key in entered else {}
        except ValueError:
            raise GpuprofError(f"{setting.label} must be a whole number, not {entered[key]!r}.") from None
    flags = " ".join(f"{_NUMBERS[key].flag} {value}" for key, value in values.items())
    found = occupancy(cc=entered["cc"], **values)
    return [
        *occupancy_report(found, "What if"),
        Code(f"gpuprof occupancy {_CC.flag} {entered['cc']} {flags}"),
    ]


PAGE = Page("occupancy", "Occupancy", [kernel, calculator, result], needs_run=False)
