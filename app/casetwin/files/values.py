"""One value at a time: checking what JSON gives for a column, and spelling it as the column does."""

import math
import re
from datetime import datetime

from casetwin.files import limits
from casetwin.files.dates import read_date, write_date
from casetwin.files.schema import Column, quoted
from casetwin.problems import Invalid
from casetwin_models.cases import Label

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
BOOLEANS = {"true": True, "false": False}
EXACT = 2**53
"""Whole numbers below this are exact as floats."""

_is_number = re.compile(NUMBER).fullmatch
_is_whole = re.compile(r"-?[0-9]{1,18}").fullmatch
_unstorable = re.compile("[\0\ud800-\udfff]").search


def read_number(column: Column, value: object) -> float | None:
    if isinstance(value, str):
        if (text := _text(column, value)) is None:
            return None
        if not _is_number(text):
            raise not_a(column, text)
        value = float(text)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise not_a(column, value)
    if not abs(value) <= limits.MAGNITUDE:
        raise Invalid(
            f"{quoted(column.name)} must be a finite number within ±{limits.MAGNITUDE:g}, not NaN or "
            "infinity. Send null for a missing value."
        )
    return None if column.marks and value in marked_numbers(column) else float(value)


def marked_numbers(column: Column) -> list[float]:
    """Numbers that stand for a missing value, such as -999."""
    return [float(mark) for mark in column.marks if _is_number(mark)]


def read_moment(column: Column, value: object) -> datetime | None:
    if value is None or (isinstance(value, str) and (value := _text(column, value)) is None):
        return None
    if isinstance(value, str) and (moment := read_date(value, column.date_order)):
        return moment
    raise not_a(column, value)


def read_category(column: Column, value: object) -> str | None:
    """The one text that stands for all spellings of a category: `3` for 3.0, `True` for true."""
    if isinstance(value, str):
        text = _text(column, value)
        if text is None or column.spelling == "text":
            return text
        value = typed(text)
    if value is None or (column.marks and type(value) in (int, float) and value in marked_numbers(column)):
        return None
    if isinstance(value, float) and math.isfinite(value):
        return str(whole(value))
    if isinstance(value, str) or (isinstance(value, int) and abs(value) <= limits.MAGNITUDE):
        return str(value)
    raise not_a(column, value)


def read_cell(column: Column, value: object) -> Label | None:
    """A value as a stored case holds it."""
    if column.type == "number":
        number = read_number(column, value)
        return whole(number) if number is not None and column.spelling == "integer" else number
    if column.type == "datetime":
        moment = read_moment(column, value)
        return write_date(moment) if moment else None
    text = read_category(column, value)
    return None if text is None else spell(column, text)


def spell(column: Column, category: str) -> Label:
    """A category's text as JSON holds it."""
    if column.spelling == "text":
        return category
    value = typed(category)
    return float(value) if column.spelling == "decimal" and type(value) is int else value


def typed(text: str) -> Label:
    """The number or boolean that a text spells, or else the text."""
    if _is_whole(text):
        return int(text)
    if _is_number(text) and abs(number := float(text)) <= limits.MAGNITUDE:
        return whole(number)
    return BOOLEANS.get(text.lower(), text)


def whole(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < EXACT else number


def not_a(column: Column, value: object) -> Invalid:
    wanted = {
        "number": "a number",
        "category": "a text, a finite number or a boolean",
        "datetime": "a date such as 2024-12-31 or 2024-12-31T14:30:00Z",
    }[column.type]
    given = "a nested value" if isinstance(value, dict | list) else quoted(value)
    remedy = "Correct it" if column.role == "target" else "Correct it, or leave it missing"
    return Invalid(f"{quoted(column.name)} must be {wanted}, not {given}. {remedy}.")


def _text(column: Column, value: str) -> str | None:
    if len(value) > limits.CELL_CHARACTERS:
        raise Invalid(f"{quoted(column.name)} has over {limits.CELL_CHARACTERS:,} characters. Shorten it.")
    if not value.isprintable() and _unstorable(value):
        raise Invalid(f"{quoted(column.name)} holds a NUL or half of a surrogate pair. Remove it.")
    text = value.strip()
    return text if text and text not in column.marks else None
