"""Numbers in messages."""

import math


def round_to_two_digits(value: float) -> float:
    """A parameter that reads well in a case's story."""
    return float(f"{value:.2g}")


def format_distinct(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with just enough digits to show how they differ."""
    if min(abs(first), abs(second)) >= 100 and abs(first - second) >= 10 and abs(first) + abs(second) < 1e15:
        return f"{first:,.0f}", f"{second:,.0f}"
    gap = abs(first - second) / max(abs(first), abs(second), 1e-300)
    digits = int(min(15, max(4, 2 - math.log10(gap + 1e-15)))) if math.isfinite(gap) else 4
    return f"{first:,.{digits}g}", f"{second:,.{digits}g}"
