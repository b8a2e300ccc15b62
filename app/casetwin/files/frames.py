"""Typed columns, and the ways into and out of them.

A number is a Float64, a datetime is in UTC, and a category is the one text that `read_category` gives.
"""

from collections.abc import Callable, Sequence

import numpy as np
import orjson
import polars as pl

from casetwin.files import limits
from casetwin.files.cells import Cells, frame_of
from casetwin.files.notation import Notation, is_mark, read_dates
from casetwin.files.schema import Column, quoted
from casetwin.files.values import EXACT, marked_numbers, not_a, read_category, spell, whole
from casetwin_models.table import Array, Feature, Table


def convert(cells: Cells, name: str, column: Column, notation: Notation) -> tuple[pl.Series, pl.Series]:
    """The file's column `name` as `column` has it, and the positions of cells that do not fit."""
    text = cells.text(name)
    blank = text.is_null() | text.is_in(column.marks).fill_null(False) if column.marks else text.is_null()
    if column.type == "category":
        values = text
        if column.spelling in ("integer", "decimal"):
            numbers = notation.numbers(cells, name)
            exact = (numbers.abs() < EXACT).fill_null(False)
            values = each(numbers.set(~exact, None), lambda number: str(whole(number))).zip_with(exact, text)
        if column.spelling != "text":
            values = each(values, lambda value: read_category(column, value))
        return values.set(blank, None), pl.Series(dtype=pl.UInt32)
    if column.type == "datetime":
        values = notation.dates(cells, name, column.date_order)
    else:
        values = notation.numbers(cells, name, column.unit)
        values = values.set((values.abs() > limits.MAGNITUDE).fill_null(False), None)
        if marked := marked_numbers(column):
            blank = blank | values.is_in(marked).fill_null(False)
            values = values.set(blank, None)
    unread = (values.is_null() & ~blank).arg_true()
    return values, unread.filter(~is_mark(text.gather(unread)))


def misfit(cells: Cells, name: str, column: Column, position: int) -> str:
    """What is wrong with a cell that `convert` could not read."""
    place, text = cells.place(position).capitalize(), cells.text(name)[position]
    size = pl.Series([text]).cast(pl.Float64, strict=False).abs()[0]
    if column.type == "number" and size and size > limits.MAGNITUDE:
        return f"{place}: {quoted(column.name)} must be finite and within ±{limits.MAGNITUDE:g}. Correct it."
    return f"{place}: {not_a(column, text)}"


def each(values: pl.Series, change: Callable[..., str | None]) -> pl.Series:
    """`change` of every value, worked out once for each distinct one."""
    distinct = values.drop_nulls().unique()
    changed = pl.Series(list(map(change, distinct)), dtype=pl.String)
    if distinct.is_empty():
        return values.cast(pl.String)
    return values.replace_strict(distinct, changed, default=None, return_dtype=pl.String)


def values_of(frame: pl.DataFrame, column: Column) -> pl.Series:
    return frame.get_column(column.name).alias("")


def as_floats(values: pl.Series) -> Array:
    """Numbers, or datetimes as seconds since 1970, with NaN for missing."""
    return values.dt.epoch("us").to_numpy() / 1e6 if values.dtype == pl.Datetime else values.to_numpy()


def as_table(frame: pl.DataFrame, columns: Sequence[Column]) -> Table:
    numeric = [column for column in columns if column.type != "category"]
    categorical = [column for column in columns if column.type == "category"]
    numbers = np.empty((frame.height, len(numeric)))
    for at, column in enumerate(numeric):
        numbers[:, at] = as_floats(values_of(frame, column))
    categories = np.empty((frame.height, len(categorical)), object)
    for at, column in enumerate(categorical):
        # Rows share one Python string for each category.
        values = values_of(frame, column)
        distinct = np.array([None, *values.drop_nulls().unique().sort()], object)
        categories[:, at] = distinct[values.rank("dense").fill_null(0).to_numpy()]
    return Table(tuple(Feature(column.name, column.type) for column in columns), numbers, categories)


def as_text(values: pl.Series, column: Column) -> pl.Series:
    """Values as a file spells them."""
    if column.type == "category":
        return values if column.spelling == "text" else each(values, lambda text: str(spell(column, text)))
    if column.type == "datetime":
        text = values.dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ")
        return text.str.replace(r"(T00:00:00\.000000Z)$", "").str.replace(".000000Z", "Z", literal=True)
    text = values.cast(pl.String)
    return text.str.strip_suffix(".0") if column.spelling == "integer" else text


def as_json(frame: pl.DataFrame, columns: Sequence[Column]) -> pl.Series:
    """Each row as the JSON object that a stored case holds."""
    parts: list[pl.Expr] = []
    for column in columns:
        values = values_of(frame, column)
        if column.type == "category":
            text = each(values, lambda text, column=column: orjson.dumps(spell(column, text)).decode())
        else:
            text = as_text(values, column)
            text = '"' + text + '"' if column.type == "datetime" else text
        key = ("," if parts else "{") + orjson.dumps(column.name).decode() + ":"
        parts += [pl.lit(key), pl.lit(text.fill_null("null"))]
    return pl.select(pl.concat_str(*parts, pl.lit("}"))).to_series()


def from_json(rows: Sequence[str], columns: Sequence[Column]) -> pl.DataFrame:
    """The frame that `as_json` was given."""
    types = {column.name: pl.Float64 if column.type == "number" else pl.String for column in columns}
    structs = pl.Series(rows, dtype=pl.String).str.json_decode(pl.Struct(types))
    typed = {}
    for column, values in zip(columns, structs.struct.unnest(), strict=True):
        values = values.alias("")
        if column.type == "datetime":
            values = read_dates(values, None)
        elif column.type == "category" and column.spelling != "text":
            values = each(values, lambda text, column=column: read_category(column, text))
        typed[column.name] = values
    return frame_of(typed)
