"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from functools import partial, reduce
from pathlib import Path

import fastexcel
import polars as pl

from casetwin.files.cells import Cells, check_size, check_unpacked
from casetwin.files.grid import TITLE_ROWS, names_any, read_grid
from casetwin.files.options import ReadOptions
from casetwin.files.schema import listed, quoted, suggest
from casetwin.limits import MB
from casetwin.problems import Invalid

DAMAGE = (
    fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError,
)  # fmt: skip

_references = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,18})""").findall


def read_workbook(path: Path, options: ReadOptions, expected: Collection[str]) -> Iterator[Cells]:
    options.refuse("an xlsx file", "encoding", "separator")
    try:
        _check_size(path)
        book = fastexcel.read_excel(path.read_bytes())
        name, frame = _choose(book, options.sheet, expected)
    except DAMAGE:
        raise Invalid(
            "The file is a zip archive, but not an xlsx workbook that can be read. Unpack it, or save it "
            "again as xlsx or CSV."
        ) from None
    notes: tuple[str, ...] = ()
    if len(book.sheet_names) > 1 and not options.sheet:
        notes = (f"The sheet {quoted(name)} was read. `sheet` chooses among {listed(book.sheet_names)}.",)
    rows = enumerate(map(list, frame.iter_rows()), 1)
    return read_grid(rows, options, expected, Cells(pl.DataFrame(), pl.Series(), "row", notes=notes))


def _check_size(path: Path) -> None:
    """A sheet is held as a full rectangle, so one far cell in a tiny file could take all memory."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            rows, columns, tail = 0, 0, b""
            with archive.open(member) as file:
                for block in iter(partial(file.read, MB // 8), b""):
                    if found := _references(tail + block):
                        letters, numbers = zip(*found, strict=True)
                        rows = max(rows, *map(int, set(numbers)))
                        columns = max(columns, *map(_column_number, set(letters)))
                    if columns:
                        check_size(rows, columns, whole=True)
                    tail = block[-64:]


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters.upper(), 0)


def _choose(
    book: fastexcel.ExcelReader, sheet: str | None, expected: Collection[str]
) -> tuple[str, pl.DataFrame]:
    """The sheet asked for, else the first with an expected column, else the first that is not empty."""
    if sheet and sheet not in book.sheet_names:
        raise Invalid(f"The workbook has no sheet {quoted(sheet)}. {suggest(sheet, book.sheet_names)}")
    first = "", pl.DataFrame()
    for name in [sheet] if sheet else book.sheet_names:
        frame = _load(book, name)
        if frame.height and (
            not expected or any(names_any(row, expected) for row in frame.head(TITLE_ROWS).rows())
        ):
            return name, frame
        first = first if first[1].height else (name, frame)
    return first


def _load(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """As text, a number is rounded to nine decimals; those that lose by it come from a second reading."""
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text).fill_null(""))
    return pl.DataFrame(columns)
