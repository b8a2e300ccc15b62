"""Printing. Every text passes through `text`, so that none acts as markup or as a terminal's command."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
NOTHING = "-"
UNWRAPPED = 10_000
UNBROKEN = ("id", "prediction id", "confidence", "decision")
"""Columns that a narrow terminal does not fold. An id must stay whole to be copied."""


def console(*, errors: bool = False) -> Console:
    made = Console(stderr=errors, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        # In a pipe or a file, a line stays a line.
        made.width = UNWRAPPED
    return made


def spelt(value: object) -> str:
    match value:
        case None:
            return NOTHING
        case bool():
            return str(value).lower()
        case float():
            return f"{value:,.0f}" if 10_000 <= abs(value) < 1e15 else f"{value:.5g}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
        case Mapping():
            parts = (f"{name} {_nested(item)}" for name, item in value.items())
            return ", ".join(parts) or NOTHING
        case list() | tuple():
            return ", ".join(map(spelt, value)) or NOTHING
    return str(value)


def exact(value: object) -> str:
    """A value of the user's own, which is not rounded."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else spelt(value)


def _nested(value: object) -> str:
    return f"({spelt(value)})" if isinstance(value, Mapping | list) else spelt(value)


def text(value: object, style: str = "") -> Text:
    if isinstance(value, Text):
        return value
    return Text(CONTROLS.sub(lambda found: ascii(found[0])[1:-1], spelt(value)), style)


def share(value: float | None, interval: Sequence[float] | None = None) -> str:
    """No rounding makes a share look like all or none."""
    if value is None:
        return NOTHING
    shown = ">99.9%" if 0.999 < value < 1 else "<0.1%" if 0 < value < 0.001 else f"{value:.1%}"
    return f"{shown} ({interval[0]:.1%} to {interval[1]:.1%})" if interval else shown


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def say(line: object = "", style: str = "") -> None:
    console().print(text(line, style))


def verbatim(line: str, style: str = "") -> None:
    """A line that may be copied, and so is never broken."""
    console().print(text(line, style), soft_wrap=True)


def warn(line: str, style: str = "yellow") -> None:
    console(errors=True).print(text(line, style), soft_wrap=True)


def notes(lines: Iterable[str]) -> None:
    for line in lines:
        say(Text.assemble(("Note: ", "yellow"), text(line)))


def facts(pairs: Mapping[str, object]) -> None:
    """A name and its value on each line. Those with no value are left out."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in pairs.items():
        if spelt(value) != NOTHING:
            grid.add_row(text(name), text(value))
    console().print(grid)


def table(headers: Sequence[object], rows: Iterable[Sequence[object]], empty: str | None = None) -> None:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header in headers:
        made.add_column(text(header), overflow="fold", no_wrap=header in UNBROKEN)
    for row in rows:
        made.add_row(*map(text, row))
    if made.row_count:
        console().print(made)
    elif empty:
        say(empty, "dim")


def listing(items: Iterable[object], *fields: str, empty: str) -> None:
    rows = ([getattr(item, field) for field in fields] for item in items)
    table([field.replace("_", " ") for field in fields], rows, empty)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, where that is a terminal."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    errors = console(errors=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=errors, transient=True, disable=not errors.is_terminal
    ) as bar:
        task = bar.add_task(text(doing).plain, total=None)
        yield lambda done: bar.update(task, total=1, completed=done)
