"""From JSON values to the typed table. Every prediction passes here, so the usual case is kept fast."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from casetwin.files import limits
from casetwin.files.schema import Column, Schema, listed, quoted, suggest
from casetwin.files.values import marked_numbers, read_category, read_cell, read_moment, read_number, typed
from casetwin.problems import Invalid
from casetwin_models.cases import Label
from casetwin_models.table import Array, Feature, Table

Row: TypeAlias = dict[str, Any]

PLAIN = {int, float, type(None)}
REMEMBERED = 10_000
"""How many of a model's categories are remembered as needing no check."""


class BadRow(Invalid):
    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


class Queries:
    """Turns rows of JSON values into a table of the given features."""

    def __init__(self, schema: Schema, features: Sequence[str]) -> None:
        columns = [schema.column(name) for name in features]
        self.features = tuple(Feature(column.name, column.type) for column in columns)
        self._columns = columns
        self._known = set(schema.names)
        self._numbers = [column for column in columns if column.type != "category"]
        self._categories = [column for column in columns if column.type == "category"]
        self._dates = [(at, column) for at, column in enumerate(self._numbers) if column.type == "datetime"]
        self._get_numbers, self._get_categories = _getter(self._numbers), _getter(self._categories)
        self._has_marked_numbers = any(map(marked_numbers, self._numbers))
        self._plain: set[str | None] = {None}
        self._text_only = all(column.spelling == "text" for column in self._categories)
        self._marks = {mark for column in self._categories for mark in column.marks}

    def table(self, rows: list[Row]) -> Table:
        try:
            if sum(map(len, rows)) != len(rows) * len(self.features):
                for row in rows:
                    if not row.keys() <= self._known:
                        raise KeyError
            return Table(self.features, self._read_numbers(rows), self._read_categories(rows))
        except (KeyError, Invalid):
            for index, row in enumerate(rows):
                try:
                    self._check(row)
                except Invalid as error:
                    raise BadRow(str(error), index) from None
            raise

    def _read_numbers(self, rows: list[Row]) -> Array:
        values, width = list(chain.from_iterable(map(self._get_numbers, rows))), len(self._numbers)
        for at, column in self._dates:
            values[at::width] = [_seconds(column, value) for value in values[at::width]]
        if self._has_marked_numbers or not _are_plain(values):
            values = list(map(read_number, self._numbers * len(rows), values))
        return np.array(values, np.float64).reshape(len(rows), width)

    def _read_categories(self, rows: list[Row]) -> Array:
        if not self._categories:
            return np.empty((len(rows), 0), object)
        values = list(chain.from_iterable(map(self._get_categories, rows)))
        try:
            plain = self._plain.issuperset(values)
        except TypeError:
            plain = False
        if not plain:
            values = list(map(read_category, self._categories * len(rows), values))
            self._remember(values)
        return np.array(values, object).reshape(len(rows), len(self._categories))

    def _remember(self, categories: list[str | None]) -> None:
        """Keep the texts that every one of the columns would read as themselves."""
        if len(self._plain) < REMEMBERED:
            for text in set(categories[:REMEMBERED]) - self._plain - self._marks:
                if text and len(text) < 100 and (self._text_only or str(typed(text)) == text):
                    self._plain.add(text)

    def _check(self, row: Row) -> None:
        absent = [column.name for column in self._columns if column.name not in row]
        for name in row:
            if name not in self._known:
                hint = suggest(name, absent or [column.name for column in self._columns])
                raise Invalid(f"{quoted(name)} is not a feature of this model. {hint}")
        if absent:
            raise Invalid(f"The features lack {listed(absent)}. Send null for a missing value.")
        for column in self._columns:
            read_cell(column, row[column.name])


def _getter(columns: list[Column]) -> Callable[[Row], Iterable[Any]]:
    names = [column.name for column in columns]
    return itemgetter(*names) if len(names) > 1 else lambda row: [row[name] for name in names]


def _seconds(column: Column, value: object) -> float | None:
    moment = read_moment(column, value)
    return moment.timestamp() if moment else None


def _are_plain(values: list[Any]) -> bool:
    """Whether all are None or numbers in range. One NaN, infinity or giant spoils the norm."""
    if set(map(type, values)) <= PLAIN:
        with suppress(OverflowError):
            return math.hypot(*filter(None, values)) <= limits.MAGNITUDE
    return False


class Labels:
    """Finds a label however it is spelt: 3, 3.0 and "3" are alike, as are true and "True"."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._texts = {label: position for position, label in enumerate(labels) if isinstance(label, str)}
        self._values: dict[tuple[bool, Label], int | None] = {}
        for position, label in enumerate(labels):
            # With labels such as "01" and "1.0", the number 1 names neither.
            self._values[_alike(label)] = None if _alike(label) in self._values else position

    def position(self, value: object) -> int | None:
        if not isinstance(value, str | int | float):
            return None
        if isinstance(value, str) and value in self._texts:
            return self._texts[value]
        position = self._values.get(_alike(value))
        return self._texts.get(str(_alike(value)[1])) if position is None else position


def _alike(value: Label) -> tuple[bool, Label]:
    value = typed(value.strip()) if isinstance(value, str) else value
    return isinstance(value, bool), value


def read_solution(schema: Schema, value: object) -> Label:
    """A solution, checked and spelt as the target's are. It may be a label that no case has yet."""
    target = schema.target
    solution = read_cell(target, value)
    if solution is None:
        raise Invalid(f"The solution, {quoted(target.name)}, is missing. Give its value.")
    kinds = {"integer": (int,), "decimal": (float,), "boolean": (bool,), "text": (str,)}[target.spelling]
    if target.type == "category" and type(solution) not in kinds:
        wanted = {"integer": "whole numbers", "decimal": "numbers", "boolean": "true and false"}
        raise Invalid(
            f"The labels of {quoted(target.name)} are {wanted[target.spelling]}, and {quoted(value)} is not "
            "one. Correct it."
        )
    return solution
