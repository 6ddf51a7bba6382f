"""Three changes in all eight combinations, each named by its bits: ablation against inference."""

import math
from itertools import permutations

# The ends of the diagonal of each face: two changes at once, without the third and with it.
DIAGONALS = (("000", "011"), ("100", "111"), ("000", "101"), ("010", "111"), ("000", "110"), ("001", "111"))


def log_gains(causes, times, ends=("000", "111")):
    """The Shapley value in log time of each change that is made between two corners."""
    start, end = ends
    orders = list(permutations(bit for bit in range(3) if start[bit] != end[bit]))
    gains = {causes[bit]: 0.0 for bit in orders[0]}
    for order in orders:
        earlier = start
        for bit in order:
            later = earlier[:bit] + end[bit] + earlier[bit + 1 :]
            gains[causes[bit]] += math.log(times[earlier] / times[later]) / len(orders)
            earlier = later
    return gains


def factors_of(inference):
    """Each cause's factor, and the unexplained one under None."""
    return {effect.cause: effect.factor for effect in inference.effects} | {None: inference.unexplained}


def misplaced_share(measured, factors):
    """Of the log speedup: what the factors give to another cause than the log gains do, or to none."""
    off = (abs(math.log(factors.get(cause, 1)) - measured.get(cause, 0)) for cause in {*factors, *measured})
    return sum(off) / 2 / sum(measured.values())
