"""A file of queries, chunk by chunk, so that memory does not grow with its length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from casetwin.files.cells import frame_of
from casetwin.files.frames import as_table, convert, misfit
from casetwin.files.notation import Notation
from casetwin.files.options import ReadOptions
from casetwin.files.reader import stream_cells
from casetwin.files.schema import Schema
from casetwin_models.table import Array, Table


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame
    """Every row and column of this part of the file, as text."""
    lines: pl.Series
    good: Array
    """The positions in `cells` of the rows of `table` and `values`."""
    table: Table
    values: pl.DataFrame
    """The features and the `also` columns, typed and under the schema's names."""
    faults: dict[int, str]
    """For each other position, a message with the row's number."""


def stream_queries(
    path: Path, options: ReadOptions, schema: Schema, features: Sequence[str], also: Sequence[str] = ()
) -> Iterator[Chunk]:
    """`also` are further columns of the schema that the file must have, such as a black box's answers."""
    columns, notation = [schema.column(name) for name in [*features, *also]], Notation(options)
    # The rows are given back as they were written, so only a copy loses the marks of missing values.
    for written in stream_cells(path, options.model_copy(update={"missing": []}), schema.names):
        cells = written.without(options.missing)
        faults = {at: f"{cells.place(at).capitalize()}: {fault}" for at, fault in cells.faults.items()}
        typed = {}
        for column in columns:
            name = cells.require(column.name)
            typed[column.name], misfits = convert(cells, name, column, notation)
            for position in misfits:
                if position not in faults:
                    faults[position] = misfit(cells, name, column, position)
        good = np.delete(np.arange(len(cells)), list(faults))
        values = frame_of({name: series.gather(good) for name, series in typed.items()})
        yield Chunk(
            written.frame, cells.lines, good, as_table(values, columns[: len(features)]), values, faults
        )
