"""How one file writes numbers and dates. What could be read two ways is settled by evidence, or refused."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import polars as pl

from casetwin.files.cells import BREATH, Cells, batched, breathe
from casetwin.files.dates import read_date
from casetwin.files.options import ReadOptions
from casetwin.files.schema import DateOrder, DecimalMark, quoted
from casetwin.files.values import NUMBER
from casetwin.problems import Invalid

T = TypeVar("T")

MARKS = (
    "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "none", "nil",
    "missing", "\\n", "?", ".", "..", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}",
    "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv", "#wert!", "#valeur!",
)  # fmt: skip
"""What stands for a missing value among numbers or dates, in lower case."""
MOMENT = pl.Datetime("us", "UTC")
SAMPLE = 1000

GAP = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
_GROUPED = r"[-+]?[1-9][0-9]{0,2}(?:(?:G[0-9]{3})+|(?:G[0-9]{2})+G[0-9]{3})(?:\.[0-9]*)?"
_WITH_POINT = f"^(?:{NUMBER}|{_GROUPED})$"
PATTERNS: dict[DecimalMark, str] = {
    ".": _WITH_POINT.replace("G", f"(?:,|{GAP})"),
    ",": _WITH_POINT.replace(r"\.", ",").replace("G", rf"(?:\.|{GAP})"),
}
ORDERS: tuple[DateOrder, DateOrder] = ("day_first", "month_first")
ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,9})?(Z|\+00:00)?)?$"
DAY_OR_MONTH = r"^([A-Za-z]+,? )?[0-9]{1,2}[^0-9]"


class Ambiguous(Invalid):
    pass


class Notation:
    """Kept for all the chunks of a file, so that each column is read one way throughout."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.decimals: dict[str, DecimalMark] = {}
        self.orders: dict[str, DateOrder] = {}
        self.notes: dict[tuple[str, str], str] = {}
        self._evidence: dict[object, list[Any]] = {}

    def numbers(self, cells: Cells, name: str, unit: str | None = None) -> pl.Series:
        """A column as floats, null where a cell is not a number."""
        text = bare(cells.text(name), unit)
        if unit == "%" and is_number(cells.text(name)).any():
            self.notes[name, "unit"] = (
                f"{quoted(name)} holds percentages, so a bare number was read as one too: 0.5 is 0.5%."
            )
        mark = self.options.decimal or self.decimals.get(name)
        plain = text.cast(pl.Float64, strict=False)
        is_plain = plain.null_count() == text.null_count() and plain.is_finite().all()
        if is_plain and (mark == "." or (mark is None and self._has_decimal_points(cells, name))):
            return plain
        readings = {mark: _read_numbers(text, mark) for mark in PATTERNS}
        if mark is None and (mark := self._decimal(cells, name, readings)):
            self.decimals[name] = mark
        return readings[mark or "."]

    def _has_decimal_points(self, cells: Cells, name: str) -> bool:
        """Whether 1.234 needs no further evidence. A sheet does not say which of its columns are text."""
        if cells.separator is None and (name in cells.texts or not cells.texts):
            return self._shown(cells, _decimal_shown) != [","]
        return cells.separator in (",", None)

    def _decimal(self, cells: Cells, name: str, readings: dict[DecimalMark, pl.Series]) -> DecimalMark | None:
        point, comma = readings["."], readings[","]
        if point.null_count() != comma.null_count():
            return "." if point.null_count() < comma.null_count() else ","
        doubtful = (point != comma).arg_true()
        if doubtful.is_empty():
            return None
        example = cells.text(name)[doubtful[0]]
        others = self._shown(cells, _decimal_shown)
        if len(others) == 1 and cells.separator not in (",", None):
            return others[0]
        if "," not in example and self._has_decimal_points(cells, name):
            return "."
        if cells.separator in (",", None) or (cells.separator != ";" and "," not in example):
            mark: DecimalMark = "," if others == [","] else "."
            # With no cell of the file: notes are stored, and erasure could not find it as it was spelt.
            self.notes[name, "decimal"] = (
                f"In {quoted(name)}, `{mark}` was taken for the decimal mark, and `{',.'[mark == ',']}` for "
                "the thousands separator. `decimal` overrules this."
            )
            return mark
        raise Ambiguous(
            f"{cells.place(doubtful[0]).capitalize()}: {quoted(example)} in {quoted(name)} could have a "
            "decimal mark or a thousands separator. Set `decimal` to `.` or `,`."
        )

    def dates(self, cells: Cells, name: str, usual: DateOrder | None = None) -> pl.Series:
        """A column as moments, null where a cell is not a date. `usual` settles what the file does not."""
        text = cells.text(name)
        if order := self.options.date_order or self.orders.get(name):
            self.orders[name] = order
            return read_dates(text, order)
        day = read_dates(text, "day_first")
        month = read_dates(text, "month_first") if text.str.contains(DAY_OR_MONTH).any() else day
        doubtful = day.ne_missing(month).arg_true()
        if doubtful.is_empty():
            return day
        example = text[doubtful[0]]
        if day.null_count() != month.null_count():
            order = ORDERS[month.null_count() < day.null_count()]
        elif len(others := self._shown(cells, _order_shown)) == 1:
            order = others[0]
        elif re.match(r"\d+\.\d+\.", example):
            order = "day_first"  # No country writes the month first with dots.
        elif not (order := usual):
            raise Ambiguous(
                f"{cells.place(doubtful[0]).capitalize()}: {quoted(example)} in {quoted(name)} could have "
                "the day or the month first. Set `date_order` to `day_first` or `month_first`."
            )
        self.orders[name] = order or ORDERS[0]
        return day if order == "day_first" else month

    def _shown(self, cells: Cells, show: Callable[[pl.Series], T | None]) -> list[T]:
        """The different ways that the file's columns can only be read in."""
        if show not in self._evidence:
            # A typed format's own numbers say nothing of how its texts are written.
            samples = (cells.text(name).head(SAMPLE).drop_nulls() for name in cells.texts or cells.names)
            self._evidence[show] = list({show(text.filter(~is_mark(text))) for text in samples} - {None})
        return self._evidence[show]


def is_mark(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(MARKS).fill_null(False)


def is_number(text: pl.Series) -> pl.Series:
    """Whether each cell is a number under either decimal mark."""
    return text.str.contains("|".join(PATTERNS.values())).fill_null(False)


def is_date(text: pl.Series) -> pl.Series:
    return read_dates(text, "day_first").is_not_null() | read_dates(text, "month_first").is_not_null()


def bare(text: pl.Series, unit: str | None) -> pl.Series:
    """Without the unit, and with a plain minus sign where accountants write (5) or 5-."""
    if unit:
        text = text.str.replace(
            rf"^([-+\u2212(]?){re.escape(unit)}\s?|\s?{re.escape(unit)}([-)]?)$", "${1}${2}"
        )
    if not text.str.contains("\N{MINUS SIGN}|[-)]$").any():
        return text
    return text.str.replace("\N{MINUS SIGN}", "-").str.replace(r"^\((.*[0-9])\)$|^(.*[0-9])-$", "-${1}${2}")


def read_dates(text: pl.Series, order: DateOrder | None) -> pl.Series:
    """As `read_date` does. The plainest spellings are left to polars, and the rest read once each."""
    is_iso = text.str.contains(ISO).fill_null(False)
    iso = text.set(~is_iso, None).str.replace(r"(Z|\+00:00)$", "").str.replace(" ", "T", literal=True)
    iso = iso.zip_with((iso.str.len_bytes() > 10).fill_null(True), iso + "T00:00:00")
    moments = iso.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", time_zone="UTC", strict=False)
    rest = text.filter(~is_iso).drop_nulls().unique()
    rest = rest.filter(rest.str.contains("[0-9].*[-/., ].*[0-9]"))
    if rest.is_empty():
        return moments
    read = []
    for block in batched(rest, BREATH):
        read.append(pl.Series([read_date(cell, order) for cell in block], dtype=MOMENT))
        breathe()
    return moments.zip_with(
        is_iso, text.replace_strict(rest, pl.concat(read), default=None, return_dtype=MOMENT)
    )


def _read_numbers(text: pl.Series, mark: DecimalMark) -> pl.Series:
    digits = text.set(~text.str.contains(PATTERNS[mark]).fill_null(True), None)
    digits = digits.str.replace_all(f"{GAP}|[{'.' if mark == ',' else ','}]", "")
    return digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _decimal_shown(text: pl.Series) -> DecimalMark | None:
    """The mark that a column of numbers can only be read with."""
    fitting = [mark for mark, pattern in PATTERNS.items() if text.str.contains(pattern).all()]
    return fitting[0] if len(fitting) == 1 else None


def _order_shown(text: pl.Series) -> DateOrder | None:
    fitting = [order for order in ORDERS if not read_dates(text, order).has_nulls()]
    return fitting[0] if len(fitting) == 1 else None
