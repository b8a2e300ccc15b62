"""COBB's three ways to score a black box's answer from a reasoner's, and its two baselines."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self
from zlib import crc32

import numpy as np

from casetwin_models.cases import Answers, State, Unsuitable
from casetwin_models.compiled import Stored
from casetwin_models.evaluation.measures import spearman
from casetwin_models.memory import Memory, Queries
from casetwin_models.papers import cheetham
from casetwin_models.papers.cheetham import Preferences
from casetwin_models.papers.competence import RETRIEVED, Competence
from casetwin_models.papers.options import Settings, check_number, climb
from casetwin_models.papers.solutions import SolutionSpace
from casetwin_models.parts import Finding, Lesson
from casetwin_models.results import MAX_CASES
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance
from casetwin_models.validation import FOLDS, sample

PUBLISHED_WEIGHTS = [3.0, 0.25, 1.5, 3.0]
"""For 1 - distance, CBR confidence, CBR competence and black-box accuracy."""

_WEIGHT_STEPS = (0, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10)
_MOST_MODELLED = 20_000


@dataclass
class CbrConfidence(Stored):
    """The baseline that trusts the black box as far as the reasoner trusts itself. The methods build on it.

    k : the number of cases that the indicators look at.
    preferences : from Cheetham's indicators to CBR confidence.
    _rehearsals : known only after fitting: some held-out cases, and the method as fitted without them.
    """

    OPTIONS: ClassVar[frozenset[str]] = frozenset({"indicator_cases"})

    space: SolutionSpace
    k: int
    preferences: Preferences = field(default_factory=lambda: Preferences([], []))
    _rehearsals: list[tuple[Array, Self]] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def check(cls, options: dict[str, Any], classes: bool) -> None:
        if "indicator_cases" in options:
            check_number("indicator_cases", options["indicator_cases"], 1, MAX_CASES, whole=True)

    @classmethod
    def fit(cls, lesson: Lesson, opinions: Array) -> Self:
        memory, rows = lesson.memory, lesson.evidence.rows
        cls.check(lesson.options, memory.n_labels is not None)
        method = cls(SolutionSpace.of(memory, lesson.tolerance), lesson.options.get("indicator_cases", 10))
        method._prepare(lesson)
        values = cheetham.indicators(memory.held_out(rows), opinions, method.space, method.k)
        record = values, opinions, lesson.evidence.answers.solutions, memory.solutions[rows]
        # Scores of held-out cases are calibrated and certified on, so none may have seen its own error.
        for fold in range(FOLDS):
            unseen, rehearsal = np.arange(len(rows)) % FOLDS == fold, replace(method)
            rehearsal._learn(*(part[~unseen] for part in record))
            method._rehearsals.append((rows[unseen], rehearsal))
        method._learn(*record)
        return method

    def _prepare(self, lesson: Lesson) -> None:
        """Settle what does not depend on single cases."""

    def _learn(self, values: Array, opinions: Array, answers: Array, truths: Array) -> None:
        selected = cheetham.select_indicators(values, self.space.solves(opinions, truths))
        self.preferences = Preferences.fit(values, self.space.error(opinions, truths), selected)

    def combine(self, confidence: Array, distance: Array) -> Array:
        """The score, from CBR confidence and the distance between the two solutions."""
        return confidence

    def score(self, queries: Queries, answers: Answers, opinions: Array, explain: bool) -> Finding:
        values = cheetham.indicators(queries, opinions, self.space, self.k)
        distance = self.space.distance(answers.solutions, opinions)
        confidence = self.preferences(values)
        scores = self.combine(confidence, distance)
        if queries.rows is not None:
            for unseen, method in self._rehearsals:
                own = np.isin(queries.rows, unseen)
                scores[own] = method.combine(method.preferences(values[own]), distance[own])
        shown = dict(zip(cheetham.INDICATORS, values.T, strict=True))
        shown |= {"cbr_confidence": confidence, "solution_distance": distance}
        terms = [{"term": cheetham.term(value)} for value in confidence.tolist()] if explain else None
        return Finding(scores, shown, terms)

    @property
    def notes(self) -> list[str]:
        selected = ", ".join(cheetham.INDICATORS[column] for column in self.preferences.columns)
        return [f"CBR confidence rests on these indicators: {selected}."]

    @classmethod
    def from_state(cls, state: State, memory: Memory | None = None) -> Self:
        return super().from_state(state)


class Naive(CbrConfidence):
    """Formula 1."""

    def combine(self, confidence: Array, distance: Array) -> Array:
        return np.asarray(abs(confidence - distance))


@dataclass
class FuzzyPreference(CbrConfidence):
    """Cheetham's method once more, from CBR confidence and distance to the black box's error."""

    black_box: Preferences = field(default_factory=lambda: Preferences([], []))

    def _learn(self, values: Array, opinions: Array, answers: Array, truths: Array) -> None:
        super()._learn(values, opinions, answers, truths)
        both = np.column_stack([self.preferences(values), self.space.distance(answers, opinions)])
        self.black_box = Preferences.fit(both, self.space.error(answers, truths), [0, 1])

    def combine(self, confidence: Array, distance: Array) -> Array:
        return self.black_box(np.column_stack([confidence, distance]))


@dataclass
class WeightedAverage(CbrConfidence):
    """Formula 2."""

    OPTIONS = CbrConfidence.OPTIONS | {"predictor_weights", "hill_climb"}

    weights: list[float] = field(default_factory=PUBLISHED_WEIGHTS.copy)
    competence: float = 0.0
    accuracy: float = 0.0
    climbs: bool = False

    @classmethod
    def check(cls, options: dict[str, Any], classes: bool) -> None:
        super().check(options, classes)
        if not isinstance(options.get("hill_climb", False), bool):
            raise Unsuitable("Option 'hill_climb' is neither true nor false. Give one of the two.")
        if "predictor_weights" not in options:
            return
        if options.get("hill_climb"):
            raise Unsuitable("Option 'hill_climb' would replace 'predictor_weights'. Give only one of them.")
        weights = options["predictor_weights"]
        if not isinstance(weights, list) or len(weights) != 4 or not any(weights[:2]):
            raise Unsuitable(
                "Option 'predictor_weights' takes four numbers, for 1 - distance, CBR confidence, "
                "competence and accuracy. Give a list of four, with one of the first two above 0."
            )
        for weight in weights:
            check_number("predictor_weights", weight, 0, 1000)

    def _prepare(self, lesson: Lesson) -> None:
        evidence, truths = lesson.evidence, lesson.memory.solutions[lesson.evidence.rows]
        self.weights = lesson.options.get("predictor_weights", self.weights)
        self.climbs = lesson.options.get("hill_climb", False)
        self.accuracy = float(self.space.solves(evidence.answers.solutions, truths).mean())
        self.competence = _competence(lesson.memory, self.space)

    def _learn(self, values: Array, opinions: Array, answers: Array, truths: Array) -> None:
        super()._learn(values, opinions, answers, truths)
        if not self.climbs:
            return
        confidence, distance = self.preferences(values), self.space.distance(answers, opinions)
        errors = self.space.distance(answers, truths)

        def loss(weights: Settings) -> float:
            return spearman(weights["w1"] * (1 - distance) + weights["w2"] * confidence, errors) or 0.0

        # The other two weights shift all scores alike, so no step in them can change rho.
        start = {"w1": self.weights[0], "w2": self.weights[1]}
        best = climb(loss, start, dict.fromkeys(start, _WEIGHT_STEPS))
        self.weights = [*best.values(), *self.weights[2:]]

    def combine(self, confidence: Array, distance: Array) -> Array:
        w1, w2, w3, w4 = self.weights
        total = w1 * (1 - distance) + w2 * confidence + (w3 * self.competence + w4 * self.accuracy)
        return np.asarray(total / (w1 + w2 + w3 + w4))

    @property
    def notes(self) -> list[str]:
        weights = ", ".join(f"{weight:g}" for weight in self.weights)
        return [
            *super().notes,
            f"The weighted average has the weights {weights}{', by hill climbing' if self.climbs else ''}. "
            f"CBR competence is {self.competence:.2f}, and black-box accuracy is {self.accuracy:.2f}, "
            f"counting {describe_threshold(self.space.threshold)} as right.",
        ]


def describe_threshold(threshold: Tolerance | None) -> str:
    if threshold is None:
        return "the same label"
    size = f"{threshold.absolute:.3g}" if threshold.relative is None else f"{100 * threshold.relative:.3g}%"
    return f"a solution within {size}"


def _competence(memory: Memory, space: SolutionSpace) -> float:
    if len(memory) > _MOST_MODELLED:
        rows = sample(np.arange(len(memory)), _MOST_MODELLED)
        memory = Memory.of(memory.points[rows], memory.solutions[rows], memory.n_labels)
    nearest = memory.left_out(np.arange(len(memory))).retrieve(RETRIEVED)
    return Competence.of(memory, nearest.cases, space).figure


class Random:
    """The baseline that knows nothing. It hashes the query, so that asking twice gives the same score."""

    OPTIONS: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def check(cls, options: dict[str, Any], classes: bool) -> None:
        """It suits every task."""

    @classmethod
    def fit(cls, lesson: Lesson, opinions: Array) -> Self:
        return cls()

    def score(self, queries: Queries, answers: Answers, opinions: Array, explain: bool) -> Finding:
        return Finding(np.array([crc32(point.tobytes()) for point in queries.points], float) / 2**32)

    @property
    def notes(self) -> list[str]:
        return ["The random method is a baseline for experiments. Its score says nothing about an answer."]

    def state(self) -> State:
        return {}

    @classmethod
    def from_state(cls, state: State, memory: Memory) -> Self:
        return cls()
