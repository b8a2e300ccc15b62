"""Giving an encoder its categories as it learned them.

A case base strips texts, and may read them as numbers or dates. An encoder that learned " a" or "1.0" does
not know "a" or "1", and would often answer in silence.
"""

from collections.abc import Sequence
from typing import Any

from casetwin.black_boxes.columns import Input
from casetwin.black_boxes.interface import CannotAnswer
from casetwin.files.dates import read_date, write_date
from casetwin.files.queries import Labels
from casetwin.files.schema import listed, quoted
from casetwin.problems import Invalid


class Spellings:
    def __init__(self, learned: Sequence[Any]) -> None:
        self.learned, self._position = learned, Labels(learned).position
        self._stripped: dict[str, list[Any]] = {}
        for value in learned:
            self._stripped.setdefault(str(value).strip(), []).append(value)

    def find(self, one: Input, text: str) -> Any:
        """The category that a text of this column stands for, or None."""
        if len(alike := self._stripped.get(text, [])) > 1:
            raise inseparable(one, listed(alike))
        if alike:
            return alike[0]
        return None if (position := self._position(text)) is None else self.learned[position]


def is_plain_date(text: str) -> bool:
    """Whether a column of dates gives this text back."""
    return bool((moment := read_date(text, None)) and write_date(moment) == text)


def lost(one: Input, kind: str = "texts") -> Invalid:
    return Invalid(
        f"The black box learned {quoted(one.name)} as {kind}, whose spelling is lost in a column of "
        f"{one.type}s. Register the cases with it in `categorical`."
    )


def inseparable(one: Input, which: str) -> CannotAnswer:
    return CannotAnswer(
        f"The black box tells apart {which} in {quoted(one.name)}, and a case base reads them as one. "
        "Fit it again with them made alike, or use a supplied black box."
    )
