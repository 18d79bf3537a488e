"""Numbers as tables and labels show them."""

import numpy as np


def number(value: float | None, digits: int = 3) -> str:
    """Show a quantity to so many significant digits, without an exponent and without losing whole units.

    >>> number(1234.5), number(0.012345), number(None)
    ('1,234', '0.0123', '')
    """
    if value is None or not np.isfinite(value):
        return ""
    return f"{value:,.{int(np.clip(digits - 1 - np.floor(np.log10(abs(value) or 100)), 0, 6))}f}"
