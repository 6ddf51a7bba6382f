"""Time, cycles and clocks."""

from gpuprof.metrics.metric import Metric

METRICS = (
    Metric(
        "duration",
        "Duration",
        "ns",
        "Time from the kernel's start to its end, as the profiler measured it.",
        ("gpu__time_duration.sum", "gpu__time_duration.avg", "gpu__time_duration.max", "Duration"),
        least=1,
        most=1e14,
    ),
    Metric(
        "elapsed_cycles",
        "Elapsed cycles",
        "cycle",
        "SM clock cycles from the kernel's start to its end.",
        (
            "sm__cycles_elapsed.avg",
            "smsp__cycles_elapsed.avg",
            "sm__cycles_elapsed.max",
            "smsp__cycles_elapsed.max",
            "gpc__cycles_elapsed.avg",
            "gpc__cycles_elapsed.max",
            "Elapsed Cycles",
            "Cycles",
        ),
        least=1,
    ),
    Metric(
        "active_cycles",
        "Active cycles",
        "cycle",
        "Cycles in which the average SM had at least one warp.",
        ("sm__cycles_active.avg", "SM Active Cycles"),
    ),
    Metric(
        "sm_clock",
        "SM clock",
        "Hz",
        "The SMs' mean clock during the kernel.",
        (
            # ncu counts the GPCs' cycles in the pass that it times. The SMs' may be of a slower replay.
            "gpc__cycles_elapsed.avg.per_second",
            "sm__cycles_elapsed.avg.per_second",
            "smsp__cycles_elapsed.avg.per_second",
            "sm__cycles_elapsed.max.per_second",
            "SM Frequency",
        ),
        is_rate=True,
        least=1e6,
        most=1e11,
    ),
    Metric(
        "dram_clock",
        "DRAM clock",
        "Hz",
        "The device memory's mean clock during the kernel.",
        ("dram__cycles_elapsed.avg.per_second", "DRAM Frequency", "Memory Frequency"),
        is_rate=True,
        least=1e6,
        most=1e11,
    ),
    Metric(
        "l2_clock",
        "L2 clock",
        "Hz",
        "The L2 cache's mean clock during the kernel.",
        ("lts__cycles_elapsed.avg.per_second", "L2 Cache Frequency"),
        is_rate=True,
        least=1e6,
        most=1e11,
    ),
)
