"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow
import pyarrow.compute
import pyarrow.parquet

from casetwin.files.cells import (
    CHUNK_CELLS,
    PANDAS_INDEX,
    Cells,
    check_names,
    check_size,
    check_unpacked,
    frame_of,
)
from casetwin.files.options import ReadOptions
from casetwin.files.schema import quoted
from casetwin.problems import Invalid


def read_parquet(path: Path, options: ReadOptions) -> Iterator[Cells]:
    options.refuse("a Parquet file", "columns", "header_row", "sheet", "encoding", "separator")
    try:
        yield from _read(path)
    except MemoryError:
        raise  # Arrow's is an ArrowException too, but no sign of damage.
    except (
        pyarrow.ArrowException,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        OSError,
        ValueError,
    ):
        raise Invalid(
            "The Parquet file is damaged, or of a kind that cannot be read. Write it again."
        ) from None


def _read(path: Path) -> Iterator[Cells]:
    metadata = pyarrow.parquet.read_metadata(path)
    check_size(metadata.num_rows, metadata.num_columns)
    check_unpacked(sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)))
    fields = metadata.schema.to_arrow_schema()
    names = [name.strip() for name in fields.names]
    check_names(names)
    for field in fields:
        if pyarrow.types.is_nested(field.type):
            raise Invalid(f"The column {quoted(field.name)} holds nested values. Flatten it, or remove it.")
    unnamed = frozenset(name for name in names if name.startswith(PANDAS_INDEX))
    done = size = 0
    # As dictionaries, or a long text that is stored once would be copied for every row.
    with pyarrow.parquet.ParquetFile(path, read_dictionary=fields.names) as file:
        for batch in file.iter_batches(max(1, CHUNK_CELLS // max(1, len(names)))):
            check_unpacked(size + sum(map(_repeated_bytes, batch.columns)))
            columns = dict(zip(names, map(_series, batch.columns), strict=True))
            texts = frozenset(name for name in names if columns[name].dtype in (pl.String, pl.Categorical))
            columns = {name: _as_text(values) for name, values in columns.items()}
            size += sum(int(text.str.len_bytes().cast(pl.Int64).sum()) for text in columns.values())
            check_unpacked(size)
            lines = pl.int_range(done + 1, done + len(batch) + 1, eager=True)
            done += len(batch)
            yield Cells(frame_of(columns), lines, "row", texts=texts, unnamed=unnamed)


def _repeated_bytes(values: pyarrow.Array) -> int:
    """What a dictionary's texts take up once each row has its own copy."""
    if not isinstance(values, pyarrow.DictionaryArray):
        return 0
    lengths = pyarrow.compute.binary_length(values.dictionary).take(values.indices)
    return int(lengths.sum(min_count=0).as_py())


def _series(values: pyarrow.Array) -> pl.Series:
    """A type that another library added, such as a period of pandas, is read as what it is stored as."""
    return pl.Series(values.storage if isinstance(values, pyarrow.ExtensionArray) else values)


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Duration:
        values = values.dt.total_seconds(fractional=True)
    if values.dtype.is_float():
        values = values.fill_nan(None)
    if values.dtype == pl.Boolean:
        return values.cast(pl.String).str.to_titlecase()
    return values.cast(pl.String)
