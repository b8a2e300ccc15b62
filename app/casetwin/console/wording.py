"""How values and figures read on a page."""

import math
import re
import time
from datetime import UTC, datetime

from markupsafe import Markup, escape

from casetwin.models.shapes import Rule, Tolerance

NONE = "\N{EN DASH}"
SPANS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def value(cell: object) -> str:
    """A user's value, unrounded. Years and postcodes would look odd with a separator."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return f"{cell:,.12g}" if abs(cell) >= 10_000 else f"{cell:z.12g}"
    return NONE if cell is None else str(cell)


def figure(number: float | None, digits: int = 4) -> str:
    """A computed number, to a few significant digits but never fewer than its whole part has."""
    if number is None:
        return NONE
    if not 1e-4 <= abs(number) < 1e15:
        return f"{number:z.{digits}g}"
    text = f"{number:,.{max(digits - 1 - math.floor(math.log10(abs(number))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def solution(answer: object, numeric: bool) -> str:
    return figure(answer, 5) if numeric and isinstance(answer, int | float) else value(answer)


def percent(share: float | None, decimals: int = 0) -> str:
    """Rounding never turns nearly certain into certain, nor rare into never."""
    if share is None:
        return NONE
    least = 10.0 ** -(decimals + 2)
    if 0 < share < least / 2:
        return f"<{least:.{decimals}%}"
    return f">{1 - least:.{decimals}%}" if 1 - least / 2 <= share < 1 else f"{share:z.{decimals}%}"


def entered(number: float | None, unit: float = 1) -> str:
    """A number as it stands in a form's field."""
    return "" if number is None else f"{number / unit:.12g}"


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' if noun and number != 1 else ''}".rstrip()


def span(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    unit, size = next((found for found in SPANS if seconds >= found[1]), SPANS[-1])
    return count(max(round(seconds / size), 0), unit)


def age(moment: datetime | None) -> str:
    return span(time.time() - moment.timestamp() if moment else None)


def when(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def words(name: str) -> str:
    return name.replace("_", " ")


def tolerance(allowed: Tolerance) -> str:
    return f"±{figure(allowed.absolute, 6)}" if allowed.absolute else f"±{entered(allowed.relative, 0.01)}%"


def rule(policy: Rule) -> str:
    if policy.max_error_rate is not None:
        return f"allow at most {entered(policy.max_error_rate, 0.01)}% errors among the accepted"
    if policy.review_budget is not None:
        return f"review the least confident {entered(policy.review_budget, 0.01)}%"
    return f"accept from {entered(policy.min_confidence, 0.01)}% confidence"


def prose(message: object) -> Markup:
    """One of the service's messages, with what it has in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(str(message)))))
