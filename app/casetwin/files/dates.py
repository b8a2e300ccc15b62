"""The usual spellings of a date and time."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from casetwin.files.schema import DateOrder

MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
MONTHS = {name[:size]: month for month, name in enumerate(MONTH_NAMES, 1) for size in (3, 4, 9)}
ISO = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
MONTH = re.compile(r"(19|20)\d\d-\d\d", re.ASCII)
SPELT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?,?[-/. ] ?(\d{1,4})"
    r"(?:(?:t|,? +)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?"
    r" ?([ap]m)? ?(?:z|utc|gmt)?([-+]\d\d:?\d\d)?)?",
    re.ASCII,
)
CENTURY_TURNS = 69
"""A two-digit year from this one up is in the 1900s, as in POSIX."""


def read_date(text: str, order: DateOrder | None) -> datetime | None:
    """The moment in UTC, which a text with no offset is taken to be in. None if it is not surely a date."""
    with suppress(ValueError, OverflowError):
        if MONTH.fullmatch(text):
            text += "-01"
        if ISO.match(text):
            with suppress(ValueError):
                return _in_utc(datetime.fromisoformat(text))
        if match := SPELT.fullmatch(text.lower()):
            return _spelt(match, order)
    return None


def write_date(moment: datetime) -> str:
    """ISO 8601, with the time left out at midnight."""
    return moment.isoformat().removesuffix("T00:00:00+00:00").replace("+00:00", "Z")


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _spelt(match: re.Match[str], order: DateOrder | None) -> datetime | None:
    first, separator, second, third, hour, minute, seconds, fraction, half, offset = match.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first in MONTHS or (second not in MONTHS and order == "month_first"):
        month, day, year = first, second, third
    elif second in MONTHS or order == "day_first":
        day, month, year = first, second, third
    else:
        readings = {_spelt_or_none(match, "day_first"), _spelt_or_none(match, "month_first")} - {None}
        return readings.pop() if len(readings) == 1 else None
    # Such texts as 1.2.10 and 10 11 12 are versions and codes.
    is_code = month.isdigit() and (separator == " " or (separator == "." and len(day + month + year) < 6))
    if len(year) not in (2, 4) or is_code or (half and int(hour) > 12):
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= CENTURY_TURNS else 2000
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    time = hours, int(minute or 0), int(seconds or 0), int((fraction or "").ljust(6, "0")[:6])
    zone = datetime.strptime(offset, "%z").tzinfo if offset else UTC
    return _in_utc(datetime(century + int(year), MONTHS.get(month) or int(month), int(day), *time, zone))


def _spelt_or_none(match: re.Match[str], order: DateOrder) -> datetime | None:
    with suppress(ValueError):
        return _spelt(match, order)
    return None
