"""Why a kernel's or a program's time changes: the vocabulary shared by advice, attribution and suites."""

import re
from enum import StrEnum


class Cause(StrEnum):
    COALESCING = "coalescing"
    VECTORIZATION = "vectorization"
    SHARED_MEMORY_TILING = "shared_memory_tiling"
    REGISTER_TILING = "register_tiling"
    BANK_CONFLICTS = "bank_conflicts"
    ASYNC_PIPELINING = "async_pipelining"
    TENSOR_CORES = "tensor_cores"
    OCCUPANCY = "occupancy"
    GRID_SIZE = "grid_size"
    DIVERGENCE = "divergence"
    REGISTER_SPILLS = "register_spills"
    ATOMICS = "atomics"
    PRECISION = "precision"
    CHEAPER_MATH = "cheaper_math"
    SYNCHRONIZATION = "synchronization"
    INSTRUCTION_PARALLELISM = "instruction_parallelism"
    CACHE_LOCALITY = "cache_locality"
    FUSION = "fusion"
    LAUNCH_OVERHEAD = "launch_overhead"
    LESS_WORK = "less_work"
    ALIGNMENT = "alignment"
    LAYOUT = "layout"
    LOAD_BALANCE = "load_balance"
    CONSTANT_MEMORY = "constant_memory"
    DEBUG_BUILD = "debug_build"
    INPUT_WAIT = "input_wait"
    HOST_WORK = "host_work"
    TRANSFERS = "transfers"
    OVERLAP = "overlap"
    ALLOCATION = "allocation"
    COMPILATION = "compilation"
    COMMUNICATION = "communication"
    PAGE_MIGRATION = "page_migration"
    PROBLEM_SIZE = "problem_size"
    CLOCK = "clock"
    HARDWARE = "hardware"
    TRACING = "tracing"


def label(cause: str) -> str:
    """A cause, or a suite's own name for an optimization, as it reads in a sentence."""
    return re.sub(r"\btma\b", "TMA", cause.replace("_", " "))
