"""JSON with slots, which a batch fills without a step of Python for each row or field."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

from orjson import Fragment, dumps

SLOT = b"\0"
"""JSON never holds this byte."""


def with_slots(shape: Any) -> bytes:
    """JSON with a slot for each `...`."""
    return dumps(shape, default=lambda _: Fragment(SLOT))


class Template:
    def __init__(self, text: bytes) -> None:
        parts = text.split(SLOT)
        self.fixed = [repeat(part) for part in parts]
        order = []  # Positions among the fixed parts, and then the columns.
        for at, part in enumerate(parts):
            order += [at, len(parts) + at] if part else [len(parts) + at]
        self.interleave = itemgetter(*order[:-1])

    def fill(self, columns: Sequence[Iterable[bytes]]) -> list[bytes]:
        """Each row's JSON. An iterator that stands for several slots gives them its values in turn."""
        return list(map(b"".join, zip(*self.interleave([*self.fixed, *columns]), strict=False)))
