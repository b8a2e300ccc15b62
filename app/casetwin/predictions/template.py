"""JSON with slots, which a batch fills without a step of Python for each row or field."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any, TypeAlias

from orjson import Fragment, dumps

SLOT = b"\0"
"""JSON never holds this byte."""

Pieces: TypeAlias = tuple[bytes, ...]


def with_slots(shape: Any) -> bytes:
    """JSON with a slot for each `...`."""
    return dumps(shape, default=lambda _: Fragment(SLOT))


class Template:
    def __init__(self, text: bytes) -> None:
        parts = text.split(SLOT)
        self.fixed = [repeat(part) for part in parts]
        order = [place for at, part in enumerate(parts) for place in [at] * bool(part) + [len(parts) + at]]
        self.interleave = itemgetter(*order[:-1])

    def fill(self, columns: Sequence[Iterable[bytes]]) -> Iterator[Pieces]:
        """Each row's pieces. An iterator that stands for several slots gives them its values in turn."""
        return zip(*self.interleave([*self.fixed, *columns]), strict=False)


def joined(rows: Iterable[Pieces]) -> bytes:
    """The rows with commas between them, made in one copy."""
    pieces: list[bytes] = []
    for row in rows:
        pieces += row
        pieces.append(b",")
    pieces.pop()
    return b"".join(pieces)
