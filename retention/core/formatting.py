"""Format numbers for the active language, in pages, messages, graphs and PDFs."""

import math

from django.utils.translation import get_language

MISSING_VALUE_TEXT = "–"
NO_BREAK_SPACE = "\u00a0"


def is_spanish() -> bool:
    return (get_language() or "").startswith("es")


def format_number(value: float | None, decimals: int | None = None) -> str:
    """Format `value` with `decimals` decimal places. Return `MISSING_VALUE_TEXT` for None, NaN or infinity.

    If `decimals` is None, keep up to six significant digits, but never round the integer part.
    """
    if value is None or not math.isfinite(value):
        return MISSING_VALUE_TEXT
    decimal_count = decimals if decimals is not None else max(0, 5 - math.floor(math.log10(abs(value) or 1)))
    # No thousands separator below 10,000, because the value may be a year.
    text = f"{value:z{',' if abs(value) >= 10_000 else ''}.{decimal_count}f}"
    if decimals is None and "." in text:
        text = text.rstrip("0").rstrip(".")
    return text.replace(",", NO_BREAK_SPACE).replace(".", ",") if is_spanish() else text


def format_percent(fraction: float | None, decimals: int = 0) -> str:
    """Format `fraction`, where 1 is 100%, as a percentage. Return `MISSING_VALUE_TEXT` for None, NaN or infinity."""
    if fraction is None or not math.isfinite(fraction):
        return MISSING_VALUE_TEXT
    return format_number(100 * fraction, decimals) + (f"{NO_BREAK_SPACE}%" if is_spanish() else "%")
