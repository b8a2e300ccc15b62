"""Any upload, as text cells. The format is told by the content, never by the file's name."""

import re
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl
from starlette.datastructures import UploadFile

from casetwin.files import limits
from casetwin.files.cells import Cells, check_size, frame_of
from casetwin.files.confined import read_confined
from casetwin.files.delimited import find_encoding, read_delimited, read_lines
from casetwin.files.options import ReadOptions
from casetwin.files.records import read_json
from casetwin.files.schema import quoted
from casetwin.files.turns import turn
from casetwin.files.writer import GUARDED
from casetwin.limits import MB
from casetwin.problems import Invalid, TooLarge

UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old xls workbook, or one with a password. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"%PDF-": "a PDF. Send CSV, xlsx, Parquet or JSON",
}
_is_json = re.compile(r'\s*(\[\s*(\[[\s\[\d"]|\]\s*$)|(\[\s*)?\{\s*("|\}))').match


def spooled(upload: UploadFile) -> AbstractContextManager[Path]:
    upload.file.seek(0)
    return spooled_blocks(iter(partial(upload.file.read, MB), b""))


@contextmanager
def spooled_blocks(blocks: Iterable[bytes]) -> Iterator[Path]:
    """A file at a path that only this user can read, and the turn to read it, until the block ends."""
    with turn(), tempfile.TemporaryDirectory(prefix="casetwin-") as folder:
        path = Path(folder, "upload")
        with path.open("wb") as file:
            file.writelines(blocks)
        yield path


def read_cells(path: Path, options: ReadOptions, expected: Collection[str] = ()) -> Cells:
    """A whole file. `expected` are names that it should have; any one of them shows where the header is."""
    chunks, rows = [], 0
    for chunk in stream_cells(path, options, expected):
        if chunk.faults:
            position = min(chunk.faults)
            raise Invalid(f"{chunk.place(position).capitalize()}: {chunk.faults[position]}")
        chunks.append(chunk)
        rows += len(chunk)
        check_size(rows, len(chunk.names), whole=True)
    frame, lines = pl.concat(chunk.frame for chunk in chunks), pl.concat(chunk.lines for chunk in chunks)
    return replace(chunks[0], frame=frame, lines=lines)


def stream_cells(path: Path, options: ReadOptions, expected: Collection[str] = ()) -> Iterator[Cells]:
    """A file in chunks of bounded size, all with the same columns. Ragged rows are among the `faults`."""
    rows = 0
    for chunk in _read(path, options, expected):
        rows += len(chunk)
        check_size(rows, len(chunk.names))
        yield _tidy(chunk).without(options.missing)
    if not rows:
        raise Invalid(
            "The file is empty, or has a header and no rows. Send a table with a row for each case."
        )


def _read(path: Path, options: ReadOptions, expected: Collection[str]) -> Iterator[Cells]:
    with path.open("rb") as file:
        start = file.read(8)
    for signature, what in UNREAD.items():
        if start.startswith(signature):
            raise Invalid(f"The file is {what}.")
    if start.startswith(b"PK\x03\x04"):
        return read_confined("casetwin.files.sheets:read_workbook", path, options.alone(), list(expected))
    if re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", start):
        return read_confined("casetwin.files.parquet:read_parquet", path, options.alone())
    encoding = options.encoding or find_encoding(path)
    if _is_json("".join(line[:1000] for line in islice(read_lines(path, encoding), 5))):
        return read_json(path, encoding, options)
    return read_delimited(path, encoding, options, expected)


def _tidy(chunk: Cells) -> Cells:
    text = pl.all().str.strip_chars()
    if chunk.separator:
        text = text.str.replace(GUARDED, "$1")
    # By number, since polars would take some names for patterns.
    numbered = frame_of({str(at): chunk.text(name) for at, name in enumerate(chunk.names)}).select(text)
    frame = numbered.select(pl.when(pl.all() != "").then(pl.all()).name.keep())
    unfit = frame.select((pl.all().str.len_chars() > limits.CELL_CHARACTERS) | pl.all().str.contains("\0"))
    for name, cells, is_unfit in zip(chunk.names, frame, unfit, strict=True):
        if is_unfit.any():
            position = is_unfit.arg_true()[0]
            place = f"{chunk.place(position).capitalize()}: {quoted(name)}"
            if "\0" in cells[position]:
                raise Invalid(f"{place} holds a NUL. Remove it.")
            raise TooLarge(f"{place} has over {limits.CELL_CHARACTERS:,} characters. Shorten it.")
    frame.columns = chunk.names
    return replace(chunk, frame=frame)
