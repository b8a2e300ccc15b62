"""The case-based twin of a black box."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import numpy as np

from casetwin_models import classification, regression
from casetwin_models.bracketing import choose_cases
from casetwin_models.cases import Answers, Cases, Evidence, Label, State, Unsuitable
from casetwin_models.encoding import Encoder
from casetwin_models.familiarity import Familiarity
from casetwin_models.memory import Memory
from casetwin_models.named import NamedParts, check_parts
from casetwin_models.promises import Promises
from casetwin_models.results import MAX_CASES, Assessment, Explanation, HeldOut
from casetwin_models.table import Array, Feature, Table
from casetwin_models.tolerance import Tolerance
from casetwin_models.validation import Validation
from casetwin_models.witnesses import Witnesses

FORMAT = 1
_SLICE = 2_000  # rows assessed at once, which bounds memory


class Twin:
    """Says how far to trust each answer of a black box, and which cases speak for and against it.

    reasoner : gives the second opinion: "auto", or a name in `papers.REASONERS`. By default "auto"
        under the calibrated method, and "nearest" under the published ones, which are defined on it.
    method : gives the confidence: "calibrated", or a name in `papers.METHODS`.
    tolerance : for regression, when an answer is right; by default, within the black box's
        90th-percentile held-out error.
    weights : feature weights that replace the learned ones, which average 1.
    level : how often an interval or a set of plausible labels holds the truth.
    options : settings of the named reasoner and method.
    inherited_tolerance : an earlier twin's default tolerance, to keep in place of a new default.
    """

    features: tuple[Feature, ...]
    labels: tuple[Label, ...] | None
    tolerance_: Tolerance | None
    feature_weights_: dict[str, float]
    notes_: list[str]
    held_out_: HeldOut
    encoder_: Encoder
    memory_: Memory
    witnesses_: Witnesses
    judge_: regression.NumberJudge | classification.LabelJudge
    named_: NamedParts
    familiarity_: Familiarity
    promises_: Promises

    def __init__(
        self,
        reasoner: str | None = None,
        method: str = "calibrated",
        tolerance: Tolerance | None = None,
        weights: dict[str, float] | None = None,
        level: float = 0.9,
        options: dict[str, Any] | None = None,
        inherited_tolerance: Tolerance | None = None,
    ) -> None:
        self.reasoner = reasoner or ("auto" if method == "calibrated" else "nearest")
        self.method = method
        self.tolerance = tolerance
        self.weights = weights
        self.level = level
        self.options = options
        self.inherited_tolerance = inherited_tolerance

    @property
    def tolerance_is_default_(self) -> bool:
        return self.labels is None and self.tolerance is None

    @cached_property
    def usual_error_(self) -> float:
        """The black box's mean held-out error, kept above zero."""
        return max(float(self.held_out_.error.mean()), 1e-4 * float(self.memory_.values.std()))

    def check(self, labels: Sequence[Label] | None, features: Sequence[str]) -> None:
        """Refuse settings that do not apply to these labels (None for regression) and feature names."""
        check_parts(self.reasoner, self.method, self.options or {}, classes=labels is not None)
        if not 0 < self.level < 1:
            raise Unsuitable(f"The level is {self.level}. Give a share between 0 and 1, such as 0.9.")
        if labels is not None and self.tolerance is not None:
            raise Unsuitable("A tolerance applies to numbers, and this target has classes. Remove it.")
        if not features:
            raise Unsuitable("The cases have no features to compare them by. Keep at least one.")
        weights = self.weights or {}
        for name, weight in weights.items():
            if name not in features:
                raise Unsuitable(
                    f"A weight is given for '{name}', which is not a feature. Correct or remove it."
                )
            if not 0 <= weight < np.inf:
                raise Unsuitable(f"The weight of '{name}' is {weight}. Give a finite number, 0 or more.")
        if len(weights) == len(features) and not any(weights.values()):
            raise Unsuitable("Every feature has weight 0, so no case is nearer than another. Raise one.")

    def fit(
        self,
        cases: Cases,
        evidence: Evidence,
        validation: Validation,
        progress: Callable[[float], None] = lambda share: None,
    ) -> Self:
        """Learn from the cases, and from the black box's answers to those that it had not learned.

        `progress` is told the share done, and may raise to cancel.
        """
        from casetwin_models.training import train

        self.__dict__.pop("usual_error_", None)
        train(self, cases, evidence, validation, progress)
        return self

    def assess(self, table: Table, answers: Answers, cases: int = 3) -> Assessment:
        """Assess the black box's answers to the table's rows, each explained by `cases` similar cases."""
        self._check(table, answers, cases)
        if len(table) > _SLICE:
            parts = [slice(start, start + _SLICE) for start in range(0, len(table), _SLICE)]
            return Assessment.join([self.assess(table.take(p), answers.take(p), cases) for p in parts])

        encoded = self.encoder_.encode(table)
        queries, given = self.memory_.ask(encoded.points), self.familiarity_.bounded(answers.solutions)
        judged = Answers(given if self.labels is None else given.astype(np.int64), answers.probabilities)
        hearing = self.witnesses_.hear(queries, given)
        verdict = self.judge_.judge(hearing, judged, self.tolerance_)
        found = self.named_.consult(queries, judged, verdict, explain=cases > 0)
        doubts, doubted, discount = self.familiarity_.doubt(encoded, hearing, given)
        figures = self.promises_.keep(verdict, found, judged.solutions, discount, self.tolerance_)

        explanation = None
        if cases:
            names, shown = found.add_to(self.judge_.INDICATORS, self.judge_.indicators(hearing, given))
            agreeing = self.tolerance_.bounds(given) if self.tolerance_ else (given, given)
            chosen = choose_cases(queries, given, agreeing, cases, self.encoder_.owners)
            explanation = Explanation(*chosen, names, shown, found.extras)
        return Assessment(figures[0], found.score, doubts > 0, *figures[1:], explanation, doubts, doubted)

    def _check(self, table: Table, answers: Answers, cases: int) -> None:
        if not 0 <= cases <= MAX_CASES:
            raise Unsuitable(f"{cases} similar cases were asked for. Ask for 0 to {MAX_CASES}.")
        if table.features != self.features:
            names = ", ".join(feature.name for feature in self.features)
            raise Unsuitable(f"The table's features are not the twin's. Give these, in this order: {names}.")
        check_answers(answers, len(table), self.labels)
        if self.judge_.needs_probabilities and answers.probabilities is None:
            raise Unsuitable(
                "The twin learned from the black box's probabilities. Give them with each answer."
            )

    def hide(self, rows: Sequence[int] | Array) -> None:
        """Never retrieve or hear these cases again. What was learned from them stays until the next fit."""
        self.memory_.hide(np.asarray(rows, np.int64))
        self.witnesses_.attach(self.memory_)

    def state(self) -> State:
        settings = {
            name: getattr(self, name) for name in ("reasoner", "method", "weights", "level", "options")
        }
        parts = ("held_out", "encoder", "memory", "witnesses", "judge", "named", "familiarity", "promises")
        return {
            "format": FORMAT,
            "settings": settings,
            "features": [list(feature) for feature in self.features],
            "labels": None if self.labels is None else list(self.labels),
            "tolerance": asdict(self.tolerance_) if self.tolerance_ else None,
            "tolerance_is_default": self.tolerance_is_default_,
            "feature_weights": self.feature_weights_,
            "notes": self.notes_,
        } | {name: getattr(self, f"{name}_").state() for name in parts}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state["format"] != FORMAT:
            raise Unsuitable(
                f"The twin is stored in format {state['format']}, not {FORMAT}. Upgrade casetwin."
            )
        tolerance = Tolerance(**state["tolerance"]) if state["tolerance"] else None
        twin = cls(**state["settings"], tolerance=None if state["tolerance_is_default"] else tolerance)
        twin.features = tuple(Feature(*feature) for feature in state["features"])
        twin.labels = None if state["labels"] is None else tuple(state["labels"])
        twin.tolerance_, twin.feature_weights_, twin.notes_ = (
            tolerance,
            state["feature_weights"],
            state["notes"],
        )
        twin.held_out_ = HeldOut.from_state(state["held_out"])
        twin.encoder_ = Encoder.from_state(state["encoder"])
        twin.memory_ = Memory.from_state(state["memory"])
        twin.witnesses_ = Witnesses.from_state(state["witnesses"]).attach(twin.memory_)
        judge = regression.NumberJudge if twin.labels is None else classification.LabelJudge
        twin.judge_ = judge.from_state(state["judge"])
        twin.named_ = NamedParts.from_state(state["named"], twin.memory_)
        twin.familiarity_ = Familiarity.from_state(state["familiarity"])
        twin.promises_ = Promises.from_state(state["promises"])
        return twin


def check_answers(answers: Answers, rows: int, labels: tuple[Label, ...] | None) -> None:
    solutions, probabilities = answers.solutions, answers.probabilities
    if solutions.shape != (rows,):
        raise Unsuitable(f"There are {rows} rows and {solutions.size} answers. Give one answer for each row.")
    if labels is None:
        if not np.isfinite(solutions).all():
            raise Unsuitable("An answer of the black box is NaN or infinite. Give finite numbers.")
    elif solutions.dtype.kind != "i" or (rows and not 0 <= solutions.min() <= solutions.max() < len(labels)):
        raise Unsuitable("An answer of the black box is not a label. Give positions among the labels.")
    elif probabilities is not None and (
        probabilities.shape != (rows, len(labels)) or not (probabilities >= 0).all()
    ):
        raise Unsuitable("The black box's probabilities do not fit. Give one from 0 to 1 for each label.")


def warm_up() -> None:
    """Compile every kernel, or load it from the cache, so that no query has to wait for that."""
    from casetwin_models.warming import run_kernels

    run_kernels()
