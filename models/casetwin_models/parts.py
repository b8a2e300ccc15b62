"""The two places where a twin takes a named part in place of its own: the reasoner and the method."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

from casetwin_models.cases import Answers, Evidence, State
from casetwin_models.memory import Memory, Queries
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance


@dataclass(frozen=True, slots=True)
class Lesson:
    """What a part is fitted on.

    memory : the cases. `memory.held_out(rows)` turns some of them into queries.
    evidence : the black box's answers to the cases that can be held out; a sample when there are many.
    tolerance : the user's own; None when the twin chose it, and for classes.
    options : those of the twin's options that the part lists in `OPTIONS`.
    """

    memory: Memory
    evidence: Evidence
    tolerance: Tolerance | None
    options: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Finding:
    """What a part makes of some queries.

    values : (rows,) a reasoner's solutions, or a method's scores (higher is more trusted).
    indicators : finite (rows,) figures by name, added to the explanation's.
    extras : JSON for each row's explanation; worked out only when `explain` is set.
    """

    values: Array
    indicators: dict[str, Array] = field(default_factory=dict)
    extras: list[dict[str, Any]] | None = None


class Part(Protocol):
    """A fitted part is used from many threads, and treats each row apart from its batch.

    The same calls serve new queries and held-out cases, since `Queries.retrieve` knows what to leave out.
    """

    OPTIONS: ClassVar[frozenset[str]]
    """The options that it takes. The twin refuses any that no part takes."""

    @classmethod
    def check(cls, options: dict[str, Any], classes: bool) -> None:
        """Raise `Unsuitable` for a task or a value of its own options that does not suit it."""

    @property
    def notes(self) -> list[str]:
        """Sentences for the report."""

    def state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State, memory: Memory) -> Self: ...


class Reasoner(Part, Protocol):
    """Gives the second opinion."""

    @classmethod
    def fit(cls, lesson: Lesson) -> Self: ...

    def solve(self, queries: Queries, explain: bool) -> Finding: ...


class Method(Part, Protocol):
    """Scores the black box's answers. The twin calibrates the score to a confidence."""

    @classmethod
    def fit(cls, lesson: Lesson, opinions: Array) -> Self:
        """`opinions` are the reasoner's held-out solutions for the rows of `lesson.evidence`."""

    def score(self, queries: Queries, answers: Answers, opinions: Array, explain: bool) -> Finding: ...
