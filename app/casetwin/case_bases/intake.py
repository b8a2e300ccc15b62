"""From the cells of a file to typed cases."""

from dataclasses import dataclass
from functools import reduce
from operator import and_
from pathlib import Path

import polars as pl

from casetwin.case_bases.summaries import find_subtotals, find_sum, without_total
from casetwin.files import limits
from casetwin.files.cells import Cells, frame_of
from casetwin.files.frames import convert, misfit, values_of
from casetwin.files.notation import MOMENT, Notation
from casetwin.files.options import ReadOptions
from casetwin.files.queries import read_solution
from casetwin.files.reader import read_cells
from casetwin.files.schema import Column, Schema, Task, quoted, with_role
from casetwin.problems import Invalid

EMPTY = {"number": pl.Float64(), "category": pl.String(), "datetime": MOMENT}


@dataclass(frozen=True)
class Intake:
    task: Task | None
    columns: list[Column]
    frame: pl.DataFrame
    notes: list[str]


def conform(path: Path, options: ReadOptions, schema: Schema) -> Intake:
    """A file of further cases. It needs the features and the target, and may have the other columns."""
    cells, notation = read_cases(path, options, schema.names), Notation(options)
    sources = {column.name: cells.require(column.name) for column in [*schema.features, schema.target]}
    sources |= {name: found for name in schema.names if (found := cells.find(name))}
    for name in cells.names:
        if name not in sources.values() and name not in cells.unnamed:
            raise Invalid(f"The file has a column {quoted(name)}, which the case base lacks. Remove it.")
    frame, notes = typed_cases(cells, schema.columns, sources, notation)
    if schema.task == "classification":
        for label in values_of(frame, schema.target).unique(maintain_order=True):
            try:
                read_solution(schema, label)
            except Invalid as error:
                where = (cells.text(sources[schema.target.name]) == label).arg_true()
                raise Invalid(f"{cells.places(where).capitalize()}: {error}") from None
    return Intake(schema.task, schema.columns, frame, [*cells.notes, *notes, *notation.notes.values()])


def typed_cases(
    cells: Cells, columns: list[Column], sources: dict[str, str], notation: Notation
) -> tuple[pl.DataFrame, list[str]]:
    """The rows that are cases, and notes on the others."""
    typed = {}
    for column in columns:
        if (name := sources.get(column.name)) is None:
            typed[column.name] = pl.Series(dtype=EMPTY[column.type]).extend_constant(None, len(cells))
            continue
        typed[column.name], misfits = convert(cells, name, column, notation)
        if not misfits.is_empty():
            raise Invalid(misfit(cells, name, column, misfits[0]))
        _check_role(cells, column, typed[column.name])
    if (target := with_role(columns, "target")) is None:
        return frame_of(typed), []
    solved, notes = typed[target.name].is_not_null(), []
    if not solved.any():
        raise Invalid(f"The target {quoted(target.name)} has no values. Every case needs its solution.")
    if not solved.all():
        notes.append(f"Left out for having no {quoted(target.name)}: {cells.places((~solved).arg_true())}.")
    if (total := find_sum(typed[target.name])) is not None:
        notes.append(
            f"Left out, since its {quoted(target.name)} is the sum of the rest: {cells.place(total)}."
        )
        solved = solved.scatter(total, False)
    if len(subtotals := (solved & find_subtotals(columns, typed)).arg_true()):
        notes.append(
            f"Kept, though named like totals: {cells.places(subtotals)}. Delete any that is no case."
        )
    return frame_of({name: values.filter(solved) for name, values in typed.items()}), notes


def _check_role(cells: Cells, column: Column, values: pl.Series) -> None:
    if column.role == "confidence" and (wrong := ~values.is_between(0, 1)).any():
        where = cells.places(wrong.arg_true())
        raise Invalid(f"{quoted(column.name)} must be between 0 and 1, and is not on {where}. Correct it.")
    if column.role == "id" and (repeated := values.is_duplicated() & values.is_not_null()).any():
        first = values.filter(repeated)[0]
        raise Invalid(
            f"{quoted(column.name)} has {quoted(first)} on {cells.places((values == first).arg_true())}. "
            "Give each case its own id, or make this the `group_column`."
        )
    if column.role == "id" and (long := values.str.len_chars() > limits.NAME_CHARACTERS).any():
        where = cells.places(long.arg_true())
        raise Invalid(f"An id may have {limits.NAME_CHARACTERS} characters. Shorten it on {where}.")


def read_cases(path: Path, options: ReadOptions, expected: list[str]) -> Cells:
    return without_total(_without_headers(read_cells(path, options, expected)))


def _without_headers(cells: Cells) -> Cells:
    """Files that were joined end to end have the header more than once."""
    named = (cells.text(name).eq_missing(name) for name in cells.names if name not in cells.unnamed)
    is_header = reduce(and_, named, pl.repeat(len(cells.names) > len(cells.unnamed), len(cells), eager=True))
    if not is_header.any() or is_header.all():
        return cells
    return cells.where(
        ~is_header, f"Left out for repeating the header: {cells.places(is_header.arg_true())}."
    )
