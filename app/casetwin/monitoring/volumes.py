"""Exact counts of a span's predictions, from the tallies."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Double, func, select

from casetwin.monitoring.tables import tallies
from casetwin.monitoring.tallying import WIDTHS, rounded, uncounted


class Volumes:
    def __init__(self, db: Connection, model_id: int, version_id: int | None, widest: int) -> None:
        self.widths = [width for width in WIDTHS if width <= widest]
        self.db, self.chosen = db, [tallies.c.model_id == model_id, ~tallies.c.shadow]
        if version_id:
            self.chosen.append(tallies.c.version_id == version_id)
        self.newest = [
            (start, tally)
            for start, tally in uncounted(db, model_id)
            if not tally.shadow and version_id in (None, tally.version_id)
        ]

    def read(self, span: tuple[int, int], by: Literal["start", "label"]) -> list[Sequence[Any]]:
        """Rows of the start or label, reasons, chance, band, count and sum of confidence."""
        keys = tallies.c[by, "reasons", "chance", "band"]
        sums = func.sum(tallies.c.predictions).cast(Double), func.sum(tallies.c.confidence)
        query = select(*keys, *sums).where(*self.chosen).group_by(*keys)
        rows: list[Sequence[Any]] = [
            (start if by == "start" else tally.label, *tally[-5:])
            for start, tally in self.newest
            if span[0] <= start < span[1]
        ]
        for width, low, high in pieces(*span, self.widths):
            within = tallies.c.width == width, tallies.c.start >= low, tallies.c.start < high
            rows += self.db.execute(query.where(*within)).all()
        return rows


def pieces(low: int, high: int, widths: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Cover a span with the widest tallies that fit: each piece is a width, a start and a stop."""
    if low >= high or not widths:
        return
    *narrower, width = widths
    start, stop = -rounded(-low, width), rounded(high, width)
    if start >= stop:
        yield from pieces(low, high, narrower)
        return
    yield from pieces(low, start, narrower)
    yield width, start, stop
    yield from pieces(stop, high, narrower)
