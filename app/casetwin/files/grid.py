"""Finding the table in rows of cells, as a CSV file or a sheet has them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import TypeAlias, TypeVar

import polars as pl

from casetwin.files import limits
from casetwin.files.cells import TITLE_ROWS, Cells, check_names, check_size, chunked, fold, text_frame
from casetwin.files.notation import MARKS
from casetwin.files.options import ReadOptions
from casetwin.files.writer import GUARDED
from casetwin.problems import Invalid

T = TypeVar("T")
Row: TypeAlias = tuple[int, list[str]]

HEAD_ROWS = 200

_is_figure = re.compile(r"[-+$€£]?[.,]?\d[-+\d.,:/ eETZ%]*").fullmatch


def read_grid(
    rows: Iterable[Row], options: ReadOptions, expected: Collection[str], like: Cells
) -> Iterator[Cells]:
    """The rows under the header. `like` gives the unit, separator and notes of the format."""
    rows = (row for row in rows if "".join(row[1]).strip())
    rows = (row for row in rows if row[0] >= (options.header_row or 0))
    head = first_of(map(_stripped, rows), lambda row: sum(map(len, row[1])))
    if not head:
        return
    header, start = _header(head, options, expected, like.unit)
    notes = like.notes
    if start > 1:
        notes += (f"The header is on {like.unit} {head[start - 1][0]}; what is above it was left out.",)
    body = head[start:]
    width = _width(header, body, options)
    header = [re.sub(GUARDED, r"\1", name) for name in (header + [""] * width)[:width]]
    used = [at for at in range(width) if header[at] or any(cells[at : at + 1] > [""] for _, cells in body)]
    unused = sorted(set(range(width)) - set(used))
    names = [header[at] or f"column {number}" for number, at in enumerate(used, 1)]
    unnamed = frozenset(name for name, at in zip(names, used, strict=True) if not header[at])
    check_names(names)
    for chunk in chunked(chain(body, rows), width):
        table, faults = [cells for _, cells in chunk], {}
        for position, cells in enumerate(table):
            if len(cells) != width:
                faults[position] = (
                    f"it has {len(cells)} cells where the table has {width} columns. Add or remove cells, "
                    "and put quotes around a cell that holds the separator."
                )
                table[position] = (cells + [""] * width)[:width]
            elif unused and any(cells[at].strip() for at in unused):
                faults[position] = "it has a value in a column with no name. Name the column, or clear it."
        if unused:
            table = [[cells[at] for at in used] for cells in table]
        lines = pl.Series([line for line, _ in chunk])
        yield Cells(
            text_frame(names, table), lines, like.unit, like.separator, faults, notes, unnamed=unnamed
        )


def first_of(rows: Iterable[T], size: Callable[[T], int]) -> list[T]:
    """Enough rows to tell a table's layout by, and fewer if they are huge."""
    head, characters = [], 0
    for row in islice(rows, HEAD_ROWS):
        head.append(row)
        if (characters := characters + size(row)) > limits.LINE_CHARACTERS and len(head) > 2:
            break
    return head


def _stripped(row: Row) -> Row:
    check_size(0, len(row[1]))
    return row[0], [cell.strip() for cell in row[1]]


def names_any(cells: Iterable[str], expected: Collection[str]) -> bool:
    return not set(map(fold, expected)).isdisjoint(map(fold, cells))


def _header(
    head: list[Row], options: ReadOptions, expected: Collection[str], unit: str
) -> tuple[list[str], int]:
    """The column names, and where in `head` the cases start."""
    line, first = head[0]
    if options.header_row and line != options.header_row:
        raise Invalid(f"`header_row` is {options.header_row}, and that {unit} is empty. Correct it.")
    if (given := options.names) is not None:
        check_names(given or [""])
        repeats_them = list(map(fold, first)) == list(map(fold, given))
        return given, int(repeats_them or bool(options.header_row))
    if options.header_row:
        return first, 1
    rows = [cells for _, cells in head]
    filled = [sum(map(bool, cells)) for cells in rows]
    full = sorted(filled)[len(filled) * 3 // 4]
    for at, cells in enumerate(rows[:TITLE_ROWS]):
        is_title = filled[at] * 2 < full or (filled[at] == 1 and cells[0] and full > 1)
        if not is_title and filled[at] > max(filled[:at], default=0) and names_any(cells, expected):
            return cells, at + 1
    at = next(at for at, count in enumerate(filled) if count * 2 > full)
    if _is_a_case(rows[at], rows[at + 1 :]):
        raise Invalid(
            f"The file seems to have no header: {unit} {head[at][0]} looks like a case. Name its "
            f"{len(rows[at])} columns with `columns`, or set `header_row` to the {unit} that holds the names."
        )
    return rows[at], at + 1


def _is_a_case(cells: list[str], below: list[list[str]]) -> bool:
    if cells == [str(number) for number in range(len(cells))]:
        return False  # What pandas calls columns that were given no names.
    columns = [[row[at] for row in below if row[at : at + 1] > [""]] for at in range(len(cells))]
    over_figures = [
        cell
        for cell, column in zip(cells, columns, strict=True)
        if cell
        and cell.lower() not in MARKS
        and sum(bool(_is_figure(text)) for text in column) * 2 > len(column)
    ]
    if over_figures:
        return all(map(_is_figure, over_figures))
    return sum(cell in column for cell, column in zip(cells, columns, strict=True)) * 2 > len(cells)


def _width(header: list[str], body: list[Row], options: ReadOptions) -> int:
    """How many cells a row must have. Rows and header may differ by separators at their ends."""
    if not body:
        return len(header)
    usual = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    alike = [cells for _, cells in body if len(cells) == usual]
    if not any(header[usual:]) and not any(any(cells[len(header) :]) for cells in alike):
        return usual
    if options.columns:
        raise Invalid(f"`columns` has {len(header)} names and the file has {usual} columns. Name each once.")
    return len(header)
