"""A table as text: what every format is read into, before anything is given a type."""

import time
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeVar

import polars as pl

from casetwin.files import limits
from casetwin.files.schema import quoted, suggest
from casetwin.problems import Invalid, TooLarge

T = TypeVar("T")

CHUNK_CELLS = 200_000
CHUNK_CHARACTERS = 32_000_000
TITLE_ROWS = 30
"""How far down a header is looked for."""
PANDAS_INDEX = "__index_level_"
"""How pandas starts the name of an unnamed index in Parquet."""
BREATH = 200
"""Items between two pauses of a long Python loop."""


@dataclass(frozen=True)
class Cells:
    """Rows of a file. Every cell is text with no padding, and an empty one is null."""

    frame: pl.DataFrame
    lines: pl.Series
    """Where each row is in the file, from 1."""
    unit: str = "line"
    """What `lines` counts: line, row or item."""
    separator: str | None = None
    faults: dict[int, str] = field(default_factory=dict)
    """What is wrong with rows that could not be split into these columns, by position."""
    notes: tuple[str, ...] = ()
    texts: frozenset[str] = frozenset()
    """Columns that the file itself declares to be text."""
    unnamed: frozenset[str] = frozenset()
    """Columns whose names were made up, since the header has none for them."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return self.frame.columns

    def text(self, name: str) -> pl.Series:
        # Without its name, which polars would take for a pattern if it were `*` or `^a$`.
        return self.frame.get_column(name).alias("")

    def place(self, position: int) -> str:
        return f"{self.unit} {self.lines[position]}"

    def places(self, positions: pl.Series) -> str:
        if len(positions) == 1:
            return self.place(positions[0])
        shown = ", ".join(map(str, self.lines.gather(positions.head(5))))
        return f"{self.unit}s {shown}" + (f" and {len(positions) - 5:,} more" if len(positions) > 5 else "")

    def find(self, name: str) -> str | None:
        """The file's spelling of a column's name, which may differ in letter case and spacing."""
        if name in self.frame:
            return name
        alike = [own for own in self.names if fold(own) == fold(name)]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, purpose: str = "") -> str:
        if found := self.find(name):
            return found
        message = f"The file has no column {quoted(name)}{purpose}. {suggest(name, self.names)}"
        for position, row in enumerate(self.frame.head(TITLE_ROWS).rows()):
            if self.unit != "item" and name in row:
                message += f" If {self.place(position)} is the header, set `header_row`."
                break
        raise Invalid(" ".join([message, *self.notes]))

    def without(self, marks: Sequence[str]) -> "Cells":
        """With the cells that hold one of these marks left empty."""
        if not (marks := [mark.strip() for mark in marks]):
            return self
        texts = {name: self.text(name).replace(list(set(marks)), None) for name in self.names}
        return replace(self, frame=frame_of(texts))

    def where(self, kept: pl.Series, note: str) -> "Cells":
        frame = frame_of({name: self.text(name).filter(kept) for name in self.names})
        return replace(self, frame=frame, lines=self.lines.filter(kept), notes=(*self.notes, note))


def fold(name: str) -> str:
    """The same for texts that differ only in letter case, in spacing, or in how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", name.casefold()).split())


def frame_of(columns: dict[str, pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([series.alias(name) for name, series in columns.items()])


def text_frame(names: Sequence[str], rows: Sequence[Sequence[str | None]]) -> pl.DataFrame:
    parts = []
    try:
        for block in batched(rows, max(1, CHUNK_CELLS // 10 // len(names))):
            parts.append([pl.Series(values, dtype=pl.String) for values in zip(*block, strict=True)])
            breathe()
        return frame_of({name: pl.concat([part[at] for part in parts]) for at, name in enumerate(names)})
    except (UnicodeError, TypeError):
        raise Invalid("The file holds half of a surrogate pair, such as \\ud800. Remove it.") from None


def check_names(names: Sequence[str]) -> None:
    check_size(0, len(names))
    for name, count in Counter(names).items():
        if count > 1:
            raise Invalid(
                f"{count} columns are called {quoted(name)}. Give each its own name. If the file has no "
                "header, name its columns with `columns`."
            )
        if not name or len(name) > limits.NAME_CHARACTERS or "\0" in name:
            raise Invalid(
                f"The column name {quoted(name)} must have 1 to {limits.NAME_CHARACTERS} characters and no "
                "NUL. Rename it."
            )


def check_size(rows: int, columns: int, *, whole: bool = False) -> None:
    if columns > limits.COLUMNS:
        raise TooLarge(f"The file has over {limits.COLUMNS:,} columns. Remove those that are not needed.")
    if rows > limits.ROWS:
        raise TooLarge(f"The file has over {limits.ROWS:,} rows. Send it in parts.")
    if whole and rows * columns > limits.CELLS:
        raise TooLarge(f"The file has over {limits.CELLS:,} cells. Send it in parts.")


def check_unpacked(size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise TooLarge(f"Unpacked, the file has over {limits.UNPACKED_BYTES >> 20:,} MB. Send it in parts.")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def chunked(rows: Iterable[tuple[int, list[str]]], width: int) -> Iterator[list[tuple[int, list[str]]]]:
    """Numbered rows in chunks of bounded size, however long their cells are."""
    chunk: list[tuple[int, list[str]]] = []
    characters = 0
    for row in rows:
        chunk.append(row)
        characters += len("".join(row[1])) + len(row[1])
        if len(chunk) % BREATH == 0:
            breathe()
        if len(chunk) * width >= CHUNK_CELLS or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def breathe() -> None:
    """Let other threads run now. Each would otherwise wait 5 ms for the interpreter, many times a request."""
    time.sleep(0)
