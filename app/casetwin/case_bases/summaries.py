"""Rows that sum up other rows. Taken for a case, one would be the largest of all."""

import math

import polars as pl

from casetwin.files.cells import Cells
from casetwin.files.schema import Column, quoted, with_role

WORDS = r"(grand |sub)?totals?|totale|total général|sum|somme|(gesamt|zwischen)?(summe|ergebnis)|gesamt"
FEWEST_SUMMED = 10
"""Among fewer numbers, the last may be the sum of the rest by chance."""


def without_total(cells: Cells) -> Cells:
    """Without a last row that is called a total, whose cells would also mislead about types."""
    last = len(cells) - 1
    name = next((name for name in cells.names if cells.text(name)[last]), cells.names[0])
    text = cells.text(name)
    is_called_so = text.tail(1).str.contains(f"(?i)^({WORDS}):?$").any()
    if not (last and is_called_so and (text == text[last]).sum() == 1):
        return cells
    if all(cells.frame.row(last)) and text.is_duplicated().any():
        return cells  # A whole case of a rare category.
    note = (
        f"{cells.place(last).capitalize()} starts with {quoted(text[last])}, so it was left out as a summary."
    )
    return cells.where(pl.int_range(last + 1, eager=True) < last, note)


def find_sum(solutions: pl.Series) -> int | None:
    """The position of the last solution if it is the sum of all the others, whatever its row is called."""
    known = solutions.drop_nulls()
    if not known.dtype.is_float() or len(known) <= FEWEST_SUMMED:
        return None
    rest, last = known[:-1], known[-1]
    if (rest.abs() < abs(last)).all() and math.isclose(rest.sum(), last, rel_tol=1e-6):
        return int(solutions.is_not_null().arg_true()[-1])
    return None


def find_subtotals(columns: list[Column], typed: dict[str, pl.Series]) -> pl.Series:
    """Whether each row has gaps and is named like a total. So may a real case be, so these are only noted."""
    target = with_role(columns, "target")
    naming = next((column for column in columns if column.type == "category" and column != target), None)
    if naming is None:
        return pl.repeat(False, len(typed[columns[0].name]), eager=True)
    found = typed[naming.name].str.contains(f"(?i)(^| )({WORDS}):?$").fill_null(False)
    gaps = (values.is_null() for values in typed.values() if values.count())
    return found & pl.select(pl.any_horizontal(*gaps, False)).to_series() if found.any() else found
