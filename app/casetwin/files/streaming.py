"""A file of queries, chunk by chunk, so that memory does not grow with its length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from casetwin.files.cells import Cells, frame_of
from casetwin.files.frames import as_table, convert, misfit
from casetwin.files.notation import Notation
from casetwin.files.options import ReadOptions
from casetwin.files.reader import stream_cells
from casetwin.files.schema import Schema, quoted
from casetwin.limits import WORDS_CHARACTERS
from casetwin_models.table import Array, Table

PLACING = ("id", "time", "group")
"""The roles that place a case among the others. A cell with one of these must be readable to be recorded."""


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame
    """Every row and column of this part of the file, as text."""
    lines: pl.Series
    good: Array
    """The positions in `cells` of the rows of `table` and `values`."""
    table: Table
    values: pl.DataFrame
    """The columns that were read, typed and under the schema's names."""
    references: list[str | None]
    """One for each row of `values`, if they are to be recorded and the file names them."""
    faults: dict[int, str]
    """For each other position, a message with the row's number."""


def stream_queries(
    path: Path,
    options: ReadOptions,
    schema: Schema,
    features: Sequence[str],
    also: Sequence[str] = (),
    *,
    recorded: bool = False,
) -> Iterator[Chunk]:
    """`also` are further columns of the schema that the file must have, such as a black box's answers.

    Rows that will be `recorded` keep all the schema's columns that the file has, and get references.
    """
    needed, notation = [schema.column(name) for name in [*features, *also]], Notation(options)
    others = [column for column in schema.columns if recorded and column not in needed]
    # The rows are given back as they were written, so only a copy loses the marks of missing values.
    for written in stream_cells(path, options.model_copy(update={"missing": []}), schema.names):
        cells = written.without(options.missing)
        faults = {at: f"{cells.place(at).capitalize()}: {fault}" for at, fault in cells.faults.items()}
        typed = {}
        for column in [*needed, *(column for column in others if cells.find(column.name))]:
            name = cells.require(column.name)
            typed[column.name], misfits = convert(cells, name, column, notation)
            for position in misfits if column in needed or column.role in PLACING else ():
                if position not in faults:
                    faults[position] = misfit(cells, name, column, position)
        naming = _naming(cells, schema) if recorded else None
        faults = _long_references(cells, naming) | faults if naming else faults
        good = np.delete(np.arange(len(cells)), list(faults))
        values = frame_of({name: series.gather(good) for name, series in typed.items()})
        references = cells.text(naming).gather(good).to_list() if naming else []
        table = as_table(values, needed[: len(features)])
        yield Chunk(written.frame, cells.lines, good, table, values, references, faults)


def _naming(cells: Cells, schema: Schema) -> str | None:
    """The file's column of references. A feature that is called `reference` names nothing."""
    own = cells.find("reference")
    if own and not any(cells.find(column.name) == own for column in [*schema.features, schema.target]):
        return own
    return cells.find(ids.name) if (ids := schema.with_role("id")) else None


def _long_references(cells: Cells, name: str) -> dict[int, str]:
    fault = f"{quoted(name)} is the reference, and has over {WORDS_CHARACTERS} characters. Shorten it."
    long = (cells.text(name).str.len_chars() > WORDS_CHARACTERS).arg_true()
    return {at: f"{cells.place(at).capitalize()}: {fault}" for at in long}
