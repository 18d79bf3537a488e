"""Numbers as tables and labels show them."""

import math


def number(value: float | None, digits: int = 3) -> str:
    """Show a quantity to so many significant digits, without an exponent and without losing whole units.

    Thousands are not separated: half the world reads a comma as the decimal point.

    >>> number(1234.6), number(0.012345), number(None)
    ('1235', '0.0123', '')
    """
    if value is None or not math.isfinite(value):
        return ""
    decimals = digits - 1 - math.floor(math.log10(abs(value) or 100))
    return f"{value:z.{min(max(decimals, 0), 6)}f}"


def shown(value: float | None, style: str) -> str:
    """Format a number that may be missing."""
    return "" if value is None else format(value, style)
