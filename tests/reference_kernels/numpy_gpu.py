"""Enough of a Gpu to prepare a workload and work out its references, on NumPy."""

import ml_dtypes  # noqa: F401 (it teaches NumPy the name "bfloat16")
import numpy as np


class NumpyGpu:
    xp = np

    def __init__(self):
        self._generator = np.random.default_rng(0)

    def random(self, shape, dtype="float32", scale=1.0):
        return (self._generator.standard_normal(shape) * scale).astype(dtype)

    def empty(self, shape, dtype="float32"):
        return np.empty(shape, dtype)


def named(items, name):
    return next(item for item in items if item.name.startswith(name))


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)
