"""Telling a column's type from its cells."""

from contextlib import suppress

import polars as pl

from casetwin.files import limits
from casetwin.files.cells import Cells, fold
from casetwin.files.dates import CENTURY_TURNS
from casetwin.files.frames import each
from casetwin.files.notation import SAMPLE, Ambiguous, Notation, bare, is_date, is_mark, is_number
from casetwin.files.schema import Column, Spelling, listed, quoted
from casetwin.files.values import BOOLEANS, EXACT, typed
from casetwin.problems import Invalid
from casetwin_models.table import FeatureType

LEVELS = 12
"""Up to this many distinct values may well be the levels of a category, whatever they look like."""
STRAY_SHARE = 0.01
UNIT = (
    r"^[-+\u2212(]?([A-Z]{0,2}\p{Sc})|^([A-Z]{3})\s-?[0-9][0-9.,'\u2019]*[.,][0-9]{2}$"
    r"|[0-9][-)]?\s?([\p{Sc}%])[-)]?$|[0-9][-)]?\s([\p{L}°][\p{L}²³/]{0,4})\)?$"
)
"""Letters in front are a currency only before an amount with cents: `INV 1042` is a name."""
FIGURES = r"[0-9][.,][0-9]{2}\b|[0-9]:[0-9]{2}\b|\p{L}\.? (19|20)[0-9]{2}$"
INFINITY = r"(?i)^[-+]?inf(inity)?$"
CODE = r"^0[0-9]+$"
LONG_CODE = r"^-?[0-9]{16,}$"


class Inference:
    """Infers the columns of one file, and notes what a user may want to overrule."""

    def __init__(self, cells: Cells, notation: Notation) -> None:
        self.cells, self.notation = cells, notation
        self.notes: list[str] = []

    def column(self, name: str, forced: FeatureType | None = None, *, dates: bool = True) -> Column:
        if forced == "category":
            return self.category(name)
        distinct = self.cells.text(name).drop_nulls().unique(maintain_order=True)
        is_blank = is_mark(distinct) | distinct.str.contains(INFINITY)
        marks, values = tuple(distinct.filter(is_blank).sort()), distinct.filter(~is_blank)
        if forced == "number":
            return self._number(name, _unit(values), marks)
        if forced == "datetime":
            return self._datetime(name, marks)
        # Among a few levels, `10%` or `(2)` is more likely a name than an amount.
        varied = len(values) > LEVELS
        unit = _unit(values) if varied else None
        digits = bare(values, unit) if varied else values.str.replace("\N{MINUS SIGN}", "-")
        fits = is_number(digits) & ~(
            digits.cast(pl.Float64, strict=False).abs() > limits.MAGNITUDE
        ).fill_null(False)
        if fits.any() and fits.sum() * 2 >= len(values):
            return self._mostly_numbers(name, values.filter(fits), values.filter(~fits), unit, marks)
        sample = values.gather_every(len(values) // SAMPLE + 1)
        if dates and is_date(sample).sum() * 2 > len(sample):
            return self._mostly_dates(name, varied, marks)
        if varied and sample.str.contains(FIGURES).sum() * 2 > len(sample):
            self.notes.append(
                f"{quoted(name)} looks like amounts or dates, but was read as categories. If it holds such, "
                "write amounts in one unit, and dates as 2024-12-31 or 2024-12-31T14:30:00+01:00."
            )
        if len(values) <= SAMPLE and len(alike := values.filter(each(values, fold).is_duplicated())):
            self.notes.append(
                f"{quoted(name)} has categories that differ only in letter case, in spacing or in how "
                f"accents are encoded: {listed(alike)}."
            )
        return self.category(name)

    def category(self, name: str) -> Column:
        return Column(name=name, type="category", spelling=self.spelling(name, self.cells.text(name)))

    def spelling(self, name: str, text: pl.Series) -> Spelling:
        return "text" if name in self.cells.texts else _spelling(text.drop_nulls().unique())

    def _mostly_numbers(
        self, name: str, numbers: pl.Series, words: pl.Series, unit: str | None, marks: tuple[str, ...]
    ) -> Column:
        """`numbers` and `words` are the distinct values of each kind."""
        text, varied = self.cells.text(name), len(numbers) > LEVELS
        has_decimals = numbers.str.contains(r"[.,][0-9]*[1-9]").any()
        # As a float, a long whole number would lose its last digits.
        long = numbers.filter(numbers.str.contains(LONG_CODE)).cast(pl.Float64)
        are_long = len(long) == len(numbers) or (long.abs() >= EXACT).any()
        if not has_decimals and (numbers.str.contains(CODE).any() or are_long):
            self.notes.append(
                f"{quoted(name)} holds codes, with leading zeros or many digits, and was read as categories. "
                "If they are amounts, name it in `numeric`."
            )
            return Column(name=name, type="category", marks=marks if words.is_empty() else ())
        if not varied:
            # `None` beside 1 and 2 is a level, and so is 1,5 beside 2.5.
            unread = text.filter(self.notation.numbers(self.cells, name).is_null()).drop_nulls()
            levels = unread.filter(~unread.is_in([mark for mark in marks if mark.lower() != "none"]))
            words = pl.concat([words, levels]).unique(maintain_order=True)
        if words.is_empty():
            return self._number(name, unit, marks)
        count = text.is_in(words.implode()).sum()
        if varied and (count <= max(1, STRAY_SHARE * len(text)) or (has_decimals and len(words) <= LEVELS)):
            raise self._stray(name, words, "numbers")
        where = f"{quoted(words[0])} on {self._place(name, words[0])}"
        if count == 1 and text.count() > LEVELS:
            self.notes.append(
                f"{quoted(name)} holds numbers but for {where}, which was read as missing. If it is a "
                "category, name the column in `categorical`."
            )
            return self._number(name, unit, tuple(sorted({*marks, words[0]})))
        self.notes.append(
            f"{quoted(name)} holds numbers and words, such as {where}, and was read as categories. If the "
            "words mean a missing value, name them in `missing`."
        )
        return self.category(name)

    def _mostly_dates(self, name: str, varied: bool, marks: tuple[str, ...]) -> Column:
        text = self.cells.text(name)
        try:
            unread = text.filter(self.notation.dates(self.cells, name).is_null()).drop_nulls()
        except Ambiguous as doubt:
            if varied:
                raise
            self.notes.append(f"{quoted(name)} was read as categories and not as dates. {doubt}")
            return self.category(name)
        unread = unread.filter(~unread.is_in(marks)) if marks else unread
        if (words := unread.unique(maintain_order=True)).is_empty():
            return self._datetime(name, marks)
        if varied and (len(unread) <= max(1, STRAY_SHARE * len(text)) or is_date(words).all()):
            raise self._stray(name, words, "dates")
        self.notes.append(
            f"{quoted(name)} was read as categories, since {quoted(words[0])} on "
            f"{self._place(name, words[0])} is not a date like the rest. If it means a missing value, "
            "name it in `missing`."
        )
        return self.category(name)

    def _number(self, name: str, unit: str | None, marks: tuple[str, ...]) -> Column:
        values = self.notation.numbers(self.cells, name, unit).drop_nulls()
        is_whole = ((values == values.floor()) & (values.abs() < EXACT)).all()
        if unit:
            self.notes.append(f"{quoted(name)} was read as numbers, as written but without {quoted(unit)}.")
        return Column(
            name=name, type="number", spelling="integer" if is_whole else "decimal", unit=unit, marks=marks
        )

    def _datetime(self, name: str, marks: tuple[str, ...]) -> Column:
        self.notation.dates(self.cells, name)
        text = self.cells.text(name).drop_nulls().head(SAMPLE)
        if is_date(text.filter(~text.str.contains("[0-9]{4}"))).any():
            self.notes.append(
                f"{quoted(name)} has years of two digits. They were taken to stand last, and to be from "
                f"{1900 + CENTURY_TURNS} to {1999 + CENTURY_TURNS}. If they are not, write them in full."
            )
        return Column(name=name, type="datetime", marks=marks, date_order=self.notation.orders.get(name))

    def _stray(self, name: str, words: pl.Series, kind: str) -> Invalid:
        return Invalid(
            f"{self._place(name, words[0]).capitalize()}: {quoted(name)} holds {kind}, but also "
            f"{listed(words.head(3))}, which cannot be read like the rest. Correct the file; or name in "
            "`missing` a text that means a missing value; or name the column in `categorical` or `ignore`."
        )

    def _place(self, name: str, value: str) -> str:
        return self.cells.place((self.cells.text(name) == value).arg_true()[0])


def _unit(values: pl.Series) -> str | None:
    found = values.head(SAMPLE).str.extract_groups(UNIT).struct.unnest()
    units = pl.concat(found.get_columns()).drop_nulls()
    return units[0] if units.n_unique() == 1 and len(units) * 2 > found.height else None


def _spelling(distinct: pl.Series) -> Spelling:
    """A type other than text only where it gives every category back as it was written."""
    if distinct.is_empty():
        return "text"
    if distinct.str.contains(r"^(0|-?[1-9][0-9]{0,14})$").all():
        return "integer"
    if distinct.str.to_lowercase().is_in(list(BOOLEANS)).all():
        return "boolean"
    with suppress(ValueError):
        if all(
            abs(float(text)) < EXACT and text in (str(float(text)), str(typed(text))) for text in distinct
        ):
            return "decimal"
    return "text"
