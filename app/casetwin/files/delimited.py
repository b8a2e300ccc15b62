"""CSV, TSV and their kin."""

import codecs
import csv
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from casetwin.files import limits
from casetwin.files.cells import TITLE_ROWS, Cells
from casetwin.files.grid import Row, first_of, names_any, read_grid
from casetwin.files.options import ReadOptions
from casetwin.limits import MB
from casetwin.problems import Invalid, TooLarge

# A comma comes late: where two fit equally well, it is the decimal mark.
SEPARATORS = ("\t", ";", "|", ",", " ")
SPOKEN = {"tab": "\t", "space": " "}


def find_encoding(path: Path) -> str:
    """UTF-8 if all of the file is valid as such, since its first accent may come late."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        head = file.read(MB // 16)
        file.seek(0)
        with suppress(UnicodeDecodeError):
            for block in iter(partial(file.read, MB), b""):
                decoder.decode(block)
            decoder.decode(b"", final=True)
            if b"\0" not in head[:4]:
                return "utf-8"
    likely = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in head else ["cp1252"]
    guess = from_bytes(head, cp_isolation=likely, threshold=1.0).best()
    return guess.encoding if guess else "cp1252"


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, newline="") as file:
        try:
            for number, line in enumerate(iter(partial(file.readline, limits.JSON_BYTES + 1), ""), 1):
                if number > limits.LINES:
                    raise TooLarge(f"The file has over {limits.LINES:,} lines. Send it in parts.")
                yield line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError:
            raise Invalid(
                f"The file is not text in {encoding}. Name its `encoding`, or send CSV in UTF-8, xlsx, "
                "Parquet or JSON."
            ) from None


def read_delimited(
    path: Path, encoding: str, options: ReadOptions, expected: Collection[str]
) -> Iterator[Cells]:
    options.refuse("a text file", "sheet")
    if options.separator:
        separator = SPOKEN.get(options.separator, options.separator)
    else:
        start = (options.header_row or 1) - 1
        head = first_of(islice(_checked(read_lines(path, encoding)), start, None), len)
        separator = max(SEPARATORS, key=partial(_fit, head, options, expected))
    guessed = encoding == "cp1252" and not options.encoding
    notes = ("The file was read as Windows-1252. If letters look wrong, name its `encoding`.",) * guessed
    like = Cells(pl.DataFrame(), pl.Series(), "line", separator, notes=notes)
    return read_grid(_split(_checked(read_lines(path, encoding)), separator), options, expected, like)


def _checked(lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) > limits.LINE_CHARACTERS:
            raise TooLarge(f"Line {number} has over {limits.LINE_CHARACTERS:,} characters. Shorten it.")
        if "\0" in line:
            raise Invalid(
                f"Line {number} holds a NUL, so the file is not plain text. Name its `encoding`, or send "
                "CSV in UTF-8, xlsx, Parquet or JSON."
            )
        # Old DOS programs end a file with Ctrl-Z.
        if line != "\x1a":
            yield line


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    last = ""

    def remembered() -> Iterator[str]:
        nonlocal last
        for last in lines:
            yield last.strip() + "\n" if separator == " " else last

    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error) and reader.line_num == line:
                raise TooLarge(
                    f"Line {line} has a cell of over {limits.CELL_CHARACTERS:,} characters. Shorten it."
                ) from None
            if reader.line_num > line or last.count('"') % 2 or len(last) > limits.CELL_CHARACTERS:
                raise Invalid(
                    f"Line {line} opens a quote that is not closed where its cell ends. Close it, and double "
                    "any quote inside the cell."
                ) from None
            yield line, next(csv.reader([last], delimiter=separator, skipinitialspace=True))


def _fit(
    head: list[str], options: ReadOptions, expected: Collection[str], separator: str
) -> tuple[float, ...]:
    """How well a separator suits the first lines: it finds the names, and gives rows of one width."""
    rows: list[list[str]] = []
    with suppress(Invalid, TooLarge):
        for _, cells in _split(head, separator):
            rows += [cells[: limits.COLUMNS + 1]] if cells else []
    if not rows:
        return (-1,)
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if options.names:
        named = width == len(options.names)
    else:
        named = any(len(row) * 2 > width and names_any(row, expected) for row in rows[:TITLE_ROWS])
    # Spaces also part words, so they separate cells only where nothing else does.
    splits = width > 1 and (separator != " " or count * 10 >= len(rows) * 9)
    return named and (splits or separator != " "), splits, separator != " ", count / len(rows)
