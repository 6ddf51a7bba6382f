"""What warps did with their cycles. The states add up to the warp cycles per instruction."""

from gpuprof.metrics.metric import Metric

# ncu's name for each state: its label here, its label on the details page, and what it means.
_STATES = {
    "long_scoreboard": ("Waiting for global memory", "Stall Long Scoreboard", "A load had not returned."),
    "short_scoreboard": (
        "Waiting for shared memory or special units",
        "Stall Short Scoreboard",
        "A shared-memory load, shuffle or special function had not returned.",
    ),
    "wait": ("Waiting for arithmetic", "Stall Wait", "An instruction needed the result of the one before."),
    "gmma": ("Waiting for tensor cores", "Stall GMMA", "An asynchronous matrix product had not finished."),
    "barrier": ("Waiting at a barrier", "Stall Barrier", "Other warps of the block had not arrived."),
    "membar": ("Waiting at a fence", "Stall Membar", "Earlier writes were not yet visible."),
    "sleeping": ("Sleeping", "Stall Sleeping", "Every thread of the warp was blocked or asleep."),
    "lg_throttle": (
        "Queueing for global memory",
        "Stall LG Throttle",
        "The queue for global and local memory instructions was full.",
    ),
    "mio_throttle": (
        "Queueing for shared memory or special units",
        "Stall MIO Throttle",
        "The queue for shared-memory and special function instructions was full.",
    ),
    "tex_throttle": (
        "Queueing for textures or FP64",
        "Stall Tex Throttle",
        "The queue for textures, which on some GPUs also carries FP64, was full.",
    ),
    "math_pipe_throttle": (
        "Queueing for a math pipe",
        "Stall Math Pipe Throttle",
        "The pipe that the instruction needed was busy.",
    ),
    "drain": ("Draining stores", "Stall Drain", "The warp had ended but its stores had not."),
    "not_selected": ("Ready, awaiting a turn", "Stall Not Selected", "The scheduler chose another warp."),
    "dispatch_stall": ("Held at dispatch", "Stall Dispatch Stall", "The dispatcher had a conflict."),
    "no_instruction": ("Fetching instructions", "Stall No Instruction", "The next one was not in cache."),
    "branch_resolving": ("Resolving a branch", "Stall Branch Resolving", "The target was not yet known."),
    "imc_miss": ("Waiting for a constant", "Stall IMC Miss", "The constant cache missed."),
    "selected": ("Issuing", "Selected", "The warp issued an instruction."),
}

STALLS = tuple(
    Metric(
        f"stall_{state}",
        label,
        "cycle/inst",
        meaning,
        (f"smsp__average_warps_issue_stalled_{state}_per_issue_active.ratio", page_label),
        is_rate=True,
    )
    for state, (label, page_label, meaning) in _STATES.items()
)

METRICS = (
    Metric(
        "warp_cycles_per_instruction",
        "Warp cycles per instruction",
        "cycle/inst",
        "Cycles from one instruction of a warp to its next.",
        ("smsp__average_warp_latency_per_inst_issued.ratio", "Warp Cycles Per Issued Instruction"),
        is_rate=True,
        least=0.5,
    ),
    *STALLS,
)
