"""Quantities as people read them: three significant figures and a unit."""

import math

UNKNOWN = "n/a"
_PREFIXES = ("", "k", "M", "G", "T", "P")
_TIME_UNITS = ("ns", "us", "ms", "s")


def figures(value: float | None, digits: int = 3) -> str:
    """So many significant figures, without an exponent."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0:
        return "0"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(rounded))))
    return f"{rounded:,.{decimals}f}"


def span(low: float, high: float) -> str:
    """With a fourth figure where three would not tell its ends apart."""
    digits = 4 if figures(low) == figures(high) else 3
    return f"{figures(low, digits)} to {figures(high, digits)}"


def _scaled(value: float | None, units: tuple[str, ...]) -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    # Round first, so that 999.7 us becomes 1.00 ms and not 1,000 us.
    value, step = float(f"{value:.3g}"), 0
    while abs(value) >= 1000 and step < len(units) - 1:
        value, step = value / 1000, step + 1
    return f"{figures(value)} {units[step]}".rstrip()


def quantity(value: float | None, unit: str = "") -> str:
    """With a decimal prefix, as ncu uses: quantity(4.2e12, "B/s") is "4.20 TB/s"."""
    return _scaled(value, tuple(prefix + unit for prefix in _PREFIXES))


def size(bytes: float | None) -> str:
    return quantity(bytes, "B")


def duration(nanoseconds: float | None) -> str:
    return _scaled(nanoseconds, _TIME_UNITS)


def factor(ratio: float | None) -> str:
    text = figures(ratio)
    return text if text == UNKNOWN else f"{text}x"


def percent(fraction: float | None) -> str:
    """A fraction of one, as a percentage."""
    if fraction is None or not math.isfinite(fraction):
        return UNKNOWN
    return f"{100 * fraction:.{1 if 0 < abs(fraction) < 0.0995 else 0}f}%"


def count(number: int, one: str, many: str = "") -> str:
    """As in "1 kernel" and "1,200 kernels"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
