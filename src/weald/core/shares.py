"""Shares as users write them."""

import math

from weald.core.errors import WealdError


def share(option: str, value: float | str | None) -> float | None:
    """A share strictly between none and all, written as 90% or 0.9."""
    if value is None:
        return None
    text = str(value).strip()
    try:
        number = float(f"{text[:-1].strip()}e-2") if text.endswith("%") else float(text)
    except ValueError:
        number = math.nan
    if number == 1 and not text.endswith("%"):
        raise WealdError(f"{option} {text} is ambiguous: it could be 1% or 100%. Write it as 1% or 0.01.")
    if not 0 < number < 1:
        raise WealdError(
            f"{option} must be a share between 0% and 100%, written as 90% or 0.9, not '{text}'."
        )
    return number


def stated_share(value: float) -> str:
    """A share that the user stated, in full."""
    return f"{100 * value:.10g}%"
