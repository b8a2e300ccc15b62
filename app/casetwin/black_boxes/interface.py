"""What every kind of black box offers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from casetwin.problems import BlackBoxFailed
from casetwin_models.cases import Answers, Cases, Evidence, State
from casetwin_models.table import Table

Given: TypeAlias = Sequence[Mapping[str, Any]]
Progress: TypeAlias = Callable[[float], None]


class CannotAnswer(BlackBoxFailed):
    """The black box is up, but fails on some of these rows. It may answer the others."""


class BlackBox:
    """A loaded black box. Many threads may use it at once."""

    slow = False
    """Whether an answer waits on another process."""
    supplied = False
    """Whether each request brings its own answer."""
    extra_bytes = 0
    """About how much memory it takes beyond its stored size."""

    def answer(self, table: Table, given: Given) -> Answers:
        """`given` holds each row's request item. Only a supplied black box reads it."""
        raise NotImplementedError

    def close(self) -> None:
        """Give up any process that it holds."""


@dataclass(frozen=True)
class Fitted:
    cases: Cases
    """As they were loaded, with any further labels that the black box can answer."""
    evidence: Evidence
    state: State
    notes: list[str] = field(default_factory=list)
