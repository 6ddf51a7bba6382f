"""What a run records. It holds measurements only: conclusions are computed on reading."""

from gpuprof.model.clocks import ClockSample
from gpuprof.model.copies import CopyTotal, PageFaults
from gpuprof.model.counters import Counter, CounterTable
from gpuprof.model.identity import Dimensions, KernelIdentity
from gpuprof.model.instructions import Instruction, SourceLine
from gpuprof.model.launch_costs import LaunchCosts, LaunchPhases, LaunchTotal
from gpuprof.model.profile import Device, Launch, RuleFinding, Timer
from gpuprof.model.run import Provenance, Run
from gpuprof.model.scopes import Scope
from gpuprof.model.suite import (
    FamilyResult,
    LaunchShape,
    MeasuredCeiling,
    ProblemResult,
    Role,
    Sample,
    Status,
    Stretch,
    VariantResult,
)
from gpuprof.model.table import Table
from gpuprof.model.timeline import Event, EventKind, Trace

__all__ = [
    "ClockSample",
    "CopyTotal",
    "Counter",
    "CounterTable",
    "Device",
    "Dimensions",
    "Event",
    "EventKind",
    "FamilyResult",
    "Instruction",
    "KernelIdentity",
    "Launch",
    "LaunchCosts",
    "LaunchPhases",
    "LaunchShape",
    "LaunchTotal",
    "MeasuredCeiling",
    "PageFaults",
    "ProblemResult",
    "Provenance",
    "Role",
    "RuleFinding",
    "Run",
    "Sample",
    "Scope",
    "SourceLine",
    "Status",
    "Stretch",
    "Table",
    "Timer",
    "Trace",
    "VariantResult",
]
