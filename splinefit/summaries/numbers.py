"""Numbers as text, with no more digits than a reader can use. A missing one is blank."""

import math
import statistics
from collections.abc import Iterable

SMALLEST_P = 2e-16


def significant(value: float, digits: int = 4) -> str:
    """To so many significant digits, but with no exponent from 0.0001 up to a trillion."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if value == 0:
        return "0"
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}" if -4 <= exponent < 12 else scientific


def decimals(value: float, places: int = 2) -> str:
    if not abs(value) < 1e9:
        return significant(value)
    return f"{round(value, places) + 0.0:,.{places}f}"  # adding zero drops the sign of -0.0


def df_text(value: float) -> str:
    """Degrees of freedom, which are whole unless a penalty is at work."""
    return decimals(value, 0 if math.isfinite(value) and abs(value - round(value)) < 1e-9 else 2)


def p_text(value: float) -> str:
    if value < SMALLEST_P:
        return f"<{SMALLEST_P:.0e}"
    return f"{value:.1e}" if value < 1e-4 else decimals(value, 4)


def journal_p(value: float) -> str:
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else decimals(value, 3)


def p_statement(value: float) -> str:
    """As in "p = 0.012" or "p < 0.001"."""
    text = journal_p(value)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def _places_needed(estimate: float, low: float, high: float) -> int | None:
    """For about the second digit of the interval's shorter arm. None if decimals will not do."""
    arm = min(estimate - low, high - estimate)
    if arm > 1e-5 and max(map(abs, (estimate, low, high))) < 1e9:
        return max(1 - math.floor(math.log10(arm / 1.5)), 0)
    return None


def shared_places(intervals: Iterable[Iterable[float]]) -> int:
    """Decimals for a column of estimates and limits: enough for most, and a digit of every arm."""
    needed = [own for ends in intervals if (own := _places_needed(*ends)) is not None] or [0]
    return max(statistics.median_low(needed), max(needed) - 1)


def estimate_texts(estimate: float, low: float, high: float, places: int) -> tuple[str, str]:
    """An estimate and its interval, to the `shared_places` of its column."""
    if math.isnan(estimate):
        return "", ""
    values = (estimate, low, high)
    if _places_needed(*values) is not None:
        texts = [decimals(value, places) for value in values]
        if 0 < low < 10.0**-places:  # a ratio's interval must not seem to reach zero
            texts[1] = significant(low, 1)
    else:
        texts = [significant(value, 3) for value in values]
    return texts[0], f"{texts[1]} to {texts[2]}"
