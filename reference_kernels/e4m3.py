"""The FP8 format of inference: 4 exponent bits and 3 mantissa bits, held here in arrays of uint8."""

from typing import Any

from gpuprof.suite import Array

# What the codes 0 to 126 stand for. Bit 7 is the sign.
_LEVELS = [code * 2.0**-9 if code < 8 else (8 + code % 8) * 2.0 ** (code // 8 - 10) for code in range(127)]
LARGEST = _LEVELS[-1]


def encode(xp: Any, values: Array) -> Array:
    """The nearest codes, and the even one in a tie, as the hardware rounds."""
    levels = xp.asarray(_LEVELS, "float32")
    halfway = (levels[:-1] + levels[1:]) / 2
    halfway[1::2] = xp.nextafter(halfway[1::2], levels[0])
    return (xp.searchsorted(halfway, abs(values)) + 128 * (values < 0)).astype("uint8")


def decode(xp: Any, codes: Array) -> Array:
    return xp.asarray([*_LEVELS, xp.nan, *(-level for level in _LEVELS), xp.nan], "float32")[codes]
