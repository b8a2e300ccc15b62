"""From what an outside model outputs to answers. The reading is settled once, on the cases."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from casetwin.black_boxes.columns import Outputs
from casetwin.black_boxes.evidence import extend_labels, improper, positions_among
from casetwin.black_boxes.interface import CannotAnswer
from casetwin.files import limits
from casetwin.files.queries import Labels
from casetwin.files.schema import Schema, listed
from casetwin.problems import BlackBoxFailed, Invalid
from casetwin_models.cases import Answers, Label
from casetwin_models.table import Array


@dataclass
class Reader:
    """Its fields are its stored form.

    solutions, scores : the outputs that hold them, if any does. Scores of one column are the
        probability of the second of two classes.
    spellings, positions : how the black box writes each of its classes, and that class's place among
        the `label_count` labels. Empty for regression.
    """

    solutions: str | None
    scores: str | None
    has_probabilities: bool
    spellings: list[Label]
    positions: list[int]
    label_count: int

    def __post_init__(self) -> None:
        self._find = Labels(self.spellings).position

    def __call__(self, outputs: Outputs) -> Answers:
        if absent := {self.solutions, self.scores} - {None, *outputs}:
            raise BlackBoxFailed(f"The black box's reply lacks {listed(absent)}. {CHANGED}")
        if self.solutions is not None and outputs[self.solutions].ndim != 1:
            raise BlackBoxFailed(f"The black box gave several solutions for a row. {CHANGED}")
        if not self.label_count:
            return Answers(_numbers(outputs[self.solutions or ""]))
        probabilities = None
        if self.scores is not None:
            scores = _scores(outputs[self.scores])
            if scores.shape[1] != len(self.positions):
                raise BlackBoxFailed(
                    f"The black box scored {scores.shape[1]} classes, where it has {len(self.positions)} "
                    "labels. Train a version with its `labels`."
                )
            classes = scores.argmax(axis=1)
            if self.has_probabilities:
                if len(improper(scores)):
                    raise BlackBoxFailed(f"The black box's probabilities do not sum to 1. {CHANGED}")
                probabilities = np.zeros((len(scores), self.label_count))
                probabilities[:, self.positions] = np.maximum(scores, 0) / scores.sum(axis=1, keepdims=True)
        if self.solutions is not None:
            found = [self._find(value) for value in outputs[self.solutions].tolist()]
            if None in found:
                raise CannotAnswer(
                    "The black box answered with a class that this version does not know. Train a version "
                    "with a case of that label, or with all of its `labels`."
                )
            classes = np.array(found, np.intp)
        return Answers(np.array(self.positions, np.int64)[classes], probabilities)


CHANGED = "If it has changed, train a new version."


def tidy(outputs: Outputs, rows: int) -> Outputs:
    """One entry for each row, with a column of one flattened."""
    if not outputs or any(out.ndim not in (1, 2) or len(out) != rows for out in outputs.values()):
        raise BlackBoxFailed(f"The black box did not give one answer for each of {rows} rows. Check it.")
    return {name: out[:, 0] if out.shape[1:] == (1,) else out for name, out in outputs.items()}


def join(parts: Sequence[Outputs]) -> Outputs:
    if len({tuple((name, out.shape[1:]) for name, out in part.items()) for part in parts}) > 1:
        raise BlackBoxFailed("The black box's replies differ in form from one call to the next. Check it.")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def settle(
    outputs: Outputs,
    schema: Schema,
    labels: tuple[Label, ...] | None,
    own: list[Label] | None,
    declared: list[Label] | None,
    notes: list[str],
) -> tuple[Reader, tuple[Label, ...] | None]:
    """How to read such outputs, and the cases' `labels` with any that the black box adds.

    own : the classes that the model's file lists. declared : the user's labels for its classes.
    """
    columns = [name for name, out in outputs.items() if out.ndim == 1]
    matrices = [name for name, out in outputs.items() if out.ndim == 2]
    if len(columns) > 1 or len(matrices) > 1 or (labels is None and not columns):
        raise Invalid(
            f"The black box outputs {listed(outputs)}, where one solution for each row is needed. "
            "Choose with `outputs`."
        )
    solutions, scores = next(iter(columns), None), next(iter(matrices), None)
    if labels is None:
        return Reader(solutions, None, False, [], [], 0), None

    answered = [] if solutions is None else outputs[solutions].tolist()
    fractions = any(isinstance(value, float) and 0 < value < 1 for value in answered)
    if fractions and scores is None and not own and len(declared or ()) == 2:
        solutions, scores = None, solutions
    classes = declared or own
    if classes is None:
        if solutions is None:
            raise Invalid("The black box gives a score for each class. Name the classes in `labels`.")
        if scores is not None:
            notes.append(
                "The black box's probabilities are unused, since `labels` does not give their order."
            )
        scores, classes = None, [*dict.fromkeys(value for value in answered if value is not None)]
    matrix = None if scores is None else _scores(outputs[scores])
    spellings = own or classes
    if declared and not own and _are_codes(answered, matrix):
        spellings = list(range(len(declared)))
    pairs = zip(spellings, classes, strict=False)
    misplaced = any(isinstance(name, str) and name != label and name in classes for name, label in pairs)
    if len(spellings) != len(classes) or misplaced:
        raise Invalid(
            f"The black box's classes are {listed(spellings)}. Give `labels` for each, in that order."
        )
    has_probabilities = matrix is not None and not len(improper(matrix))
    if matrix is not None and not has_probabilities:
        notes.append("The black box's scores are not probabilities, so only its labels are used.")
    remedy = "Give `labels`: the cases' label for each of its classes, in its order."
    labels = extend_labels(schema, labels, classes, remedy, notes)
    if not (declared or own):  # it may yet answer any label of the cases
        spellings = classes = list(labels)
    positions = positions_among(labels, classes)
    return Reader(solutions, scores, has_probabilities, spellings, positions, len(labels)), labels


def _are_codes(answered: list[Label], scores: Array | None) -> bool:
    """Whether the solutions count classes from 0. Beside scores, they could be numeric labels instead."""
    if not all(type(value) in (int, float) for value in answered):
        return False
    return scores is None or not answered or bool((scores.argmax(axis=1) == answered).mean() > 0.95)


def _scores(output: Array) -> Array:
    scores = _numbers(output)
    return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores


def _numbers(output: Array) -> Array:
    if output.dtype.kind in "fiu" or set(map(type, output.flat)) <= {int, float}:
        with suppress(OverflowError):
            numbers = output.astype(np.float64)
            if (abs(numbers) <= limits.MAGNITUDE).all():
                return numbers
    raise CannotAnswer(
        "The black box answered with something other than a finite number. Check that it can take these "
        "features, and any missing values among them."
    )
