"""Telling a column's type from its cells."""

from contextlib import suppress

import polars as pl

from casetwin.files.cells import Cells
from casetwin.files.notation import SAMPLE, Ambiguous, Notation, bare, is_date, is_mark, is_number
from casetwin.files.schema import Column, Spelling, listed, quoted
from casetwin.files.values import BOOLEANS, EXACT, typed
from casetwin.problems import Invalid
from casetwin_models.table import FeatureType

LEVELS = 12
"""Up to this many distinct values may well be the levels of a category, whatever they look like."""
STRAY_SHARE = 0.01
UNITS = r"^-?([$€£¥₹])|([$€£¥₹%])$"
INFINITIES = ("inf", "-inf", "+inf", "infinity", "-infinity")
CODE = r"^0[0-9]+$"
LONG_CODE = r"^[0-9]{16,}$"


class Inference:
    """Infers the columns of one file, and notes what a user may want to overrule."""

    def __init__(self, cells: Cells, notation: Notation) -> None:
        self.cells, self.notation = cells, notation
        self.notes: list[str] = []

    def column(self, name: str, forced: FeatureType | None = None, *, dates: bool = True) -> Column:
        if forced == "category":
            return self.category(name)
        text = self.cells.text(name).drop_nulls()
        # Marks and infinities are no evidence for or against numbers.
        skipped = is_mark(text) | text.str.to_lowercase().is_in(INFINITIES)
        marks, text = tuple(text.filter(skipped).unique().sort()), text.filter(~skipped)
        if forced:
            return (
                self._number(name, _unit(text), marks) if forced == "number" else self._datetime(name, marks)
            )
        if text.is_empty():
            return self.category(name)
        unit = _unit(text) if text.head(SAMPLE).n_unique() > LEVELS else None
        fits = is_number(bare(text, unit))
        if fits.sum() * 2 > len(text):
            return self._mostly_numbers(name, text, fits, unit, marks)
        sample = text.gather_every(len(text) // SAMPLE + 1)
        if dates and is_date(sample).sum() * 2 > len(sample):
            return self._mostly_dates(name, text, marks)
        return self.category(name)

    def category(self, name: str) -> Column:
        return Column(name=name, type="category", spelling=self.spelling(name, self.cells.text(name)))

    def spelling(self, name: str, text: pl.Series) -> Spelling:
        return "text" if name in self.cells.texts else _spelling(text.drop_nulls().unique())

    def _mostly_numbers(
        self, name: str, text: pl.Series, fits: pl.Series, unit: str | None, marks: tuple[str, ...]
    ) -> Column:
        numbers, words = text.filter(fits), text.filter(~fits)
        has_decimals = numbers.str.contains(r"[.,][0-9]*[1-9]").any()
        if not has_decimals and (numbers.str.contains(CODE).any() or numbers.str.contains(LONG_CODE).all()):
            self.notes.append(
                f"{quoted(name)} holds codes, with leading zeros or many digits, and was read as categories. "
                "If they are amounts, name it in `numeric`."
            )
            return Column(name=name, type="category", marks=marks if words.is_empty() else ())
        if words.is_empty():
            return self._number(name, unit, marks)
        varied = numbers.n_unique() > LEVELS
        stray = len(words) <= max(1, STRAY_SHARE * len(text)) or (has_decimals and words.n_unique() <= LEVELS)
        if varied and stray:
            raise self._stray(name, words, "numbers")
        where = f"{quoted(words[0])} on {self._place(name, words[0])}"
        if len(words) == 1 and len(numbers) > LEVELS:
            self.notes.append(
                f"{quoted(name)} holds numbers but for {where}, which was read as missing. If it is a "
                "category, name the column in `categorical`."
            )
            return self._number(name, unit, (*marks, words[0]))
        self.notes.append(
            f"{quoted(name)} holds numbers and words, such as {where}, and was read as categories. If the words "
            "mean a missing value, name them in `missing`."
        )
        return self.category(name)

    def _mostly_dates(self, name: str, text: pl.Series, marks: tuple[str, ...]) -> Column:
        varied = text.n_unique() > LEVELS
        try:
            unread = self.notation.dates(self.cells, name).is_null()
        except Ambiguous as doubt:
            if varied:
                raise
            self.notes.append(f"{quoted(name)} was read as categories and not as dates. {doubt}")
            return self.category(name)
        words = self.cells.text(name).filter(unread).drop_nulls()
        words = words.filter(~is_mark(words))
        if words.is_empty():
            return self._datetime(name, marks)
        if varied and (
            len(words) <= max(1, STRAY_SHARE * len(text)) or words.n_unique() <= 2 or is_date(words).all()
        ):
            raise self._stray(name, words, "dates in one order of day and month")
        self.notes.append(
            f"{quoted(name)} was read as categories, since {quoted(words[0])} on {self._place(name, words[0])} "
            "is not a date like the rest."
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
        if name not in self.notation.orders:
            self.notation.dates(self.cells, name)
        return Column(name=name, type="datetime", marks=marks, date_order=self.notation.orders.get(name))

    def _stray(self, name: str, words: pl.Series, kind: str) -> Invalid:
        return Invalid(
            f"{self._place(name, words[0]).capitalize()}: {quoted(name)} holds {kind}, but also "
            f"{listed(words.unique(maintain_order=True).head(3))}. Correct the file; or name in `missing` a text "
            "that means a missing value; or name the column in `categorical` or `ignore`."
        )

    def _place(self, name: str, value: str) -> str:
        return self.cells.place((self.cells.text(name) == value).arg_true()[0])


def _unit(text: pl.Series) -> str | None:
    found = text.head(SAMPLE).str.extract_groups(UNITS).struct.unnest()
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
