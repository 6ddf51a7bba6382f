"""What counts as a change, and as much or little, wherever several rules have to agree on it."""

# How many times a count has changed. Recompiling after an unrelated edit moves it by less than CLEAR.
SLIGHT = 1.1  # enough for what is exact, such as a launch's shape, or has other evidence beside it
CLEAR = 1.2
STRONG = 1.5  # for what also moves as a side effect of other changes

# Shares of a kernel's loads or FLOPs.
MOSTLY = 0.5
TAKEN_UP = 0.25  # a rise by this much is a technique adopted, and no stray instruction

# Loads of each byte that DRAM delivers. Halos and second passes alone reach about SOME_REUSE.
SOME_REUSE = 2
WORTH_TILING = 3
# Times the ideal sectors. Rows and windows that begin within a sector reach at most the second.
SCATTERED, STRADDLING = 2, 1.8
# A thread with this many loads is in a loop, whose turns can overlap.
LOOPING_LOADS = 8
# A kernel that does more than this for each load keeps a large tile in registers already.
TILED_FLOPS_PER_LOAD = 12
# With more waves than this, a partly empty last one costs little.
FEW_WAVES = 4
# A unit this many times busier than the SMs takes several cycles for each of their instructions.
REPLAYING = 3
# Scattered or bursty requests queue for a unit that is at this share of its peak.
QUEUEING = 0.52
# A stall with this share of the warps' time is the one to name.
LEADING_STALL = 0.3


def steady(factor: float, within: float = CLEAR) -> bool:
    return 1 / within < factor < within
