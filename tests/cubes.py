"""Three changes in all eight combinations, each named by its bits: ablation against inference."""

import math
from itertools import permutations


def log_gains(causes, times):
    """Each change's Shapley value in log time."""
    gains = dict.fromkeys(causes, 0.0)
    for order in permutations(range(3)):
        states = ["".join("01"[bit in order[:done]] for bit in range(3)) for done in range(4)]
        for bit, earlier, later in zip(order, states, states[1:], strict=False):
            gains[causes[bit]] += math.log(times[earlier] / times[later]) / 6
    return gains


def factors_of(inference):
    """Each cause's factor, and the unexplained one under None."""
    return {effect.cause: effect.factor for effect in inference.effects} | {None: inference.unexplained}


def misplaced_share(measured, factors):
    """Of the log speedup: what the factors give to another cause than the log gains do, or to none."""
    off = (abs(math.log(factors.get(cause, 1)) - measured.get(cause, 0)) for cause in {*factors, *measured})
    return sum(off) / 2 / sum(measured.values())
