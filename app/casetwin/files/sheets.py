"""Excel workbooks."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial, reduce
from itertools import pairwise
from pathlib import Path

import fastexcel
import polars as pl

from casetwin.files.cells import TITLE_ROWS, Cells, check_size, check_unpacked
from casetwin.files.grid import names_any, read_grid
from casetwin.files.options import ReadOptions
from casetwin.files.schema import listed, quoted, suggest
from casetwin.limits import MB
from casetwin.problems import Invalid

DAMAGE = (
    fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError,
)  # fmt: skip
MERGED = (
    "The workbook has cells that are merged across rows. Only the first row gets the value, and it is "
    "missing in the others. If they should have it, unmerge and fill them."
)

_merged = re.compile(rb"""mergeCell ref=["'][A-Z]+(\d+):[A-Z]+(?!\1\b)\d""").search
_places = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,18})["'][^<>/]*>""").findall
_shared = re.compile(rb"""\st=["']s["'][^<>]*>\s*<[\w:]*v>(\d{1,18})""").findall
_shared_ends = re.compile(rb"</(?:\w+:)?si>").finditer


def read_workbook(path: Path, options: ReadOptions, expected: Collection[str]) -> Iterator[Cells]:
    options.refuse("an xlsx file", "encoding", "separator")
    try:
        notes = _survey(path)
        book = fastexcel.read_excel(path.read_bytes())
        name, frame = _choose(book, options.sheet, expected)
    except DAMAGE:
        raise Invalid(
            "The file is a zip archive, but not an xlsx workbook that can be read. Unpack it, or save it "
            "again as xlsx or CSV."
        ) from None
    if len(book.sheet_names) > 1 and not options.sheet:
        notes += (f"The sheet {quoted(name)} was read. `sheet` chooses among {listed(book.sheet_names)}.",)
    rows = enumerate(map(list, frame.iter_rows()), 1)
    return read_grid(rows, options, expected, Cells(pl.DataFrame(), pl.Series(), "row", notes=notes))


def _survey(path: Path) -> tuple[str, ...]:
    """Check the size, and give notes on what the reader will not see.

    In memory a sheet is a full rectangle, with a copy of each text, so a tiny file could take it all.
    """
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        ends, offset, merges_rows = [0], 0, False
        uses: Counter[int] = Counter()
        for member in archive.infolist():
            rows = columns = 0
            for block in _blocks(archive, member):
                ends += (offset + end.end() for end in _shared_ends(block))
                offset += len(block) * ("sharedstrings" in member.filename.lower())
                uses.update(map(int, _shared(block)))
                merges_rows = merges_rows or bool(_merged(block))
                if found := _places(block):
                    letters, numbers = zip(*found, strict=True)
                    rows = max(rows, *map(int, set(numbers)))
                    columns = max(columns, *map(_column_number, set(letters)))
                    check_size(rows, columns, whole=True)
        check_unpacked(sum(uses[at] * (end - start) for at, (start, end) in enumerate(pairwise(ends))))
    return (MERGED,) if merges_rows else ()


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """XML in blocks that are cut before an end tag, so that no cell is split from its value."""
    rest = b""
    with archive.open(member) as file:
        for block in iter(partial(file.read, MB // 8), b""):
            before, cut, after = block.rpartition(b"</")
            yield rest + before if cut else rest + after
            rest = cut + after if cut else b""
    yield rest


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
