"""A black box that runs elsewhere: the cases hold its past answers, and each request brings one."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from casetwin.black_boxes.evidence import extend_labels, improper, positions_among, require_enough, unlearned
from casetwin.black_boxes.interface import BlackBox, Fitted, Given
from casetwin.black_boxes.shapes import Supplied
from casetwin.files import limits
from casetwin.files.queries import BadRow, Labels
from casetwin.files.schema import Column, Schema, listed, quoted
from casetwin.files.values import read_number
from casetwin.problems import Invalid
from casetwin_models.cases import Answers, Evidence, Label, State
from casetwin_models.table import Array, Table

if TYPE_CHECKING:
    from casetwin.case_bases.loading import Loaded

T = TypeVar("T")

SOLUTION = Column(name="solution", type="number")


def check(spec: Supplied, schema: Schema) -> None:
    numbers = list((spec.probability_columns or {}).values())
    if schema.task == "regression":
        if numbers:
            raise Invalid("`probability_columns` does not apply to regression. Remove it.")
        numbers = [spec.solution_column]
    for name in numbers:
        if schema.column(name).type != "number":
            raise Invalid(f"{quoted(name)} must hold numbers. Name the column with the black box's answers.")


def fit(spec: Supplied, loaded: "Loaded") -> Fitted:
    notes: list[str] = []
    cases, names = loaded.cases, list((spec.probability_columns or {}).values())
    candidates = unlearned(spec, loaded, notes)
    answers = loaded.frame.select(spec.solution_column, *names)
    rows = candidates
    for column in answers:
        rows = rows[column.is_not_null().to_numpy()[rows]]
    require_enough(rows, f"that are unlearned and have values in {listed(answers.columns)}")
    if lacking := len(candidates) - len(rows):
        notes.append(f"{lacking:,} cases lack the black box's answer, and serve as neighbours only.")
    answers = answers[rows]
    solutions = answers[spec.solution_column]
    if cases.labels is None:
        evidence = Evidence(rows, Answers(solutions.to_numpy().astype(np.float64)))
        return Fitted(cases, evidence, {"labels": None, "probabilities": False}, notes)

    values, labels = solutions.to_list(), cases.labels
    labels = extend_labels(loaded.schema, labels, values, "Spell them alike, or name another column.", notes)
    probabilities = None
    if spec.probability_columns:
        remedy = "Use the labels as the keys of `probability_columns`."
        labels = extend_labels(loaded.schema, labels, spec.probability_columns, remedy, notes)
        probabilities = np.zeros((len(rows), len(labels)))
        probabilities[:, positions_among(labels, spec.probability_columns)] = answers[names]
        if len(bad := improper(probabilities)):
            raise Invalid(
                f"In {len(bad):,} cases, the first being number {rows[bad[0]] + 1:,}, {listed(names)} are "
                "not probabilities from 0 to 1 that sum to 1. Correct them, and give every label a column."
            )
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    state = {"labels": list(labels), "probabilities": probabilities is not None}
    positions = SuppliedBlackBox(state).positions(values)
    return Fitted(
        replace(cases, labels=labels), Evidence(rows, Answers(positions, probabilities)), state, notes
    )


class SuppliedBlackBox(BlackBox):
    supplied = True

    def __init__(self, state: State) -> None:
        self.labels: list[Label] | None = state["labels"]
        self.has_probabilities: bool = state["probabilities"]
        self._find = Labels(self.labels or ()).position
        # The usual spellings, looked up without parsing. The type is in the key since True == 1.
        spellings = [*(self.labels or ()), *map(str, self.labels or ()), "true", "false"]
        self._usual = {(type(value), value): self._find(value) for value in spellings}

    def answer(self, table: Table, given: Given) -> Answers:
        solutions = [item.get("solution") for item in given]
        if None in solutions:
            missing = "`solution` is required: this model's black box is supplied, so send its answer."
            raise BadRow(missing, solutions.index(None))
        read = _numbers(solutions) if self.labels is None else self.positions(solutions)
        mappings = [item.get("probabilities") for item in given]
        if not self.has_probabilities:
            if mappings.count(None) < len(mappings):
                index = [mapping is None for mapping in mappings].index(False)
                raise BadRow("This model was trained without `probabilities`. Remove them.", index)
            return Answers(read)
        probabilities = np.array(_each(self._probabilities, mappings)).reshape(len(given), -1)
        if len(bad := improper(probabilities)):
            raise BadRow("`probabilities` must each be from 0 to 1, and sum to 1. Correct them.", int(bad[0]))
        return Answers(read, probabilities / probabilities.sum(axis=1, keepdims=True))

    def positions(self, solutions: list[Any]) -> Array:
        return np.array(_each(self._position, solutions), np.int64)

    def _position(self, value: Any) -> int:
        position = self._usual.get((type(value), value)) if type(value) in (str, int, bool) else None
        if position is None and (position := self._find(value)) is None:
            raise Invalid(
                f"{quoted(value)} is not a label of this model. Use {listed(self.labels or ())}, or add "
                "cases with the new label and train again."
            )
        return position

    def _probabilities(self, mapping: Any) -> list[float]:
        if not isinstance(mapping, dict):
            raise Invalid("`probabilities` is required, since this model was trained with them: {label: p}.")
        row = [0.0] * len(self.labels or ())
        for label, probability in mapping.items():
            if type(probability) not in (float, int) or not 0 <= probability <= 1:
                raise Invalid(f"`probabilities` must give {quoted(label)} a number from 0 to 1. Correct it.")
            row[self._position(label)] += probability
        return row


def _numbers(values: list[Any]) -> Array:
    if not all(type(value) is float and abs(value) <= limits.MAGNITUDE for value in values):
        values = _each(_number, values)
    return np.array(values, np.float64)


def _number(value: Any) -> float:
    if (number := read_number(SOLUTION, value)) is None:
        raise Invalid("`solution` is empty. Send the black box's answer.")
    return number


def _each(read: Callable[[Any], T], values: list[Any]) -> list[T]:
    results: list[T] = []
    try:
        for value in values:
            results.append(read(value))
    except Invalid as error:
        raise BadRow(str(error), len(results)) from None
    return results
