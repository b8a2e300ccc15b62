"""Finding the rows that a black box fails on, since it does not say which they are."""

from collections.abc import Iterator

import numpy as np

from casetwin.black_boxes.interface import BlackBox, CannotAnswer, Given
from casetwin.files.queries import BadRow
from casetwin.problems import BlackBoxFailed, Problem
from casetwin_models.cases import Answers
from casetwin_models.table import Table
from casetwin_models.validation import sample

PATIENCE = 32
"""After so many failed rows, the black box must show that it can answer any."""


class Sifter:
    def __init__(self, black_box: BlackBox) -> None:
        self.black_box = black_box
        self.answered: Table | None = None
        """A row that it has answered."""

    def answer(self, table: Table, given: Given) -> Answers:
        answers = self.black_box.answer(table, given)
        self.answered = table.take(np.arange(1))
        return answers

    def faults(self, table: Table, given: Given) -> dict[int, str]:
        """The cause for each row that fails, by position."""
        found = {}
        for at, error in self._by_halves(table, given, 0, len(table)):
            found[at] = str(error)
            if isinstance(error, CannotAnswer) and len(found) % PATIENCE == 0:
                self._require_an_answer(table, error)
        return found

    def _by_halves(self, table: Table, given: Given, start: int, stop: int) -> Iterator[tuple[int, Problem]]:
        if not (error := self._failure(table.take(slice(start, stop)), given[start:stop])):
            return
        if stop - start == 1:
            yield start, error
        else:
            yield from self._by_halves(table, given, start, middle := (start + stop) // 2)
            yield from self._by_halves(table, given, middle, stop)

    def _require_an_answer(self, table: Table, error: Problem) -> None:
        """Otherwise a black box that refuses everything would be called twice for every row."""
        spread = sample(np.arange(len(table)), PATIENCE)
        rows = [self.answered] if self.answered else [table.take(slice(at, at + 1)) for at in spread]
        if all(self._failure(row, ()) for row in rows):
            raise BlackBoxFailed(f"The scoring was stopped, since every row that is tried fails. {error}")

    def _failure(self, table: Table, given: Given) -> Problem | None:
        try:
            self.answer(table, given)
        except (BadRow, CannotAnswer) as error:
            return error
        return None
