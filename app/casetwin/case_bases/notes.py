"""Telling the user what was inferred."""

import polars as pl

from casetwin.files.cells import Cells, fold
from casetwin.files.frames import values_of
from casetwin.files.inference import LEVELS
from casetwin.files.notation import SAMPLE
from casetwin.files.schema import Column, listed, quoted
from casetwin.files.values import typed


def about_target(target: Column, values: pl.Series, *, inferred: bool) -> list[str]:
    count, name, notes = values.n_unique(), quoted(target.name), []
    if inferred:
        task, kind = (
            ("regression", "different numbers") if target.type == "number" else ("classification", "labels")
        )
        notes.append(f"The task is {task}, since {name} has {count:,} {kind}. `task` overrules this.")
    if count == 1:
        notes.append(f"Every case has the same {name}, so there is nothing to learn yet.")
    elif target.type == "category" and len(rare := values.filter(values.is_unique())):
        notes.append(f"Labels with only one case, which may be slips: {listed(rare)}.")
    return notes


def about_roles(columns: list[Column]) -> list[str]:
    notes = []
    for kind, plural in (("number", "numbers"), ("category", "categories"), ("datetime", "dates")):
        if names := [column.name for column in columns if (column.role, column.type) == ("feature", kind)]:
            notes.append(f"Features read as {plural}: {listed(names)}.")
    for column in columns:
        if column.role == "time" and column.missing:
            notes.append(f"A case with no {quoted(column.name)} counts as being as late as any before it.")
    return notes


def about_respelling(columns: list[Column], earlier: pl.DataFrame, new: pl.DataFrame) -> list[str]:
    """Categories of further cases that may be the earlier ones spelt otherwise, such as `Yes` or `true`."""
    notes = []
    for column in columns:
        if column.type != "category" or column.role == "ignored":
            continue
        known, given = (values_of(part, column).drop_nulls().unique().sort() for part in (earlier, new))
        if (unknown := given.filter(~given.is_in(known.implode())).head(SAMPLE).to_list()) and len(known):
            usual = known.to_list()
            if len(usual) > LEVELS:
                spelt = {typed(fold(text)): text for text in usual}
                unknown = [text for text in unknown if typed(fold(text)) in spelt]
                usual = [spelt[typed(fold(text))] for text in unknown]
            if unknown:
                notes.append(
                    f"{quoted(column.name)} has {listed(unknown)}, where earlier cases have {listed(usual)}. "
                    "Each spelling is a value of its own."
                )
    return notes


def about_reading(columns: list[Column], cells: Cells) -> list[str]:
    notes = []
    for column in columns:
        if column.date_order:
            notes.append(
                f"Dates in {quoted(column.name)} were read with the {column.date_order.replace('_', ' ')}."
            )
    if marked := [column for column in columns if column.marks]:
        marks = sorted({mark for column in marked for mark in column.marks})
        notes.append(f"Read as missing: {listed(marks)} in {listed(column.name for column in marked)}.")
    if signed := [
        column.name
        for column in columns
        if column.type == "category" and "?" not in column.marks and (cells.text(column.name) == "?").any()
    ]:
        notes.append(
            f"`?` was kept as a category in {listed(signed)}. If it is not one, name it in `missing`."
        )
    return notes
