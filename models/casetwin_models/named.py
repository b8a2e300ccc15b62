"""A twin's named reasoner and method, if it has any."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from casetwin_models.cases import Answers, State, Unsuitable
from casetwin_models.judges import Verdict
from casetwin_models.memory import Memory, Queries
from casetwin_models.parts import Finding, Lesson, Method, Reasoner
from casetwin_models.table import Array


class Findings(NamedTuple):
    """The second opinion, a named method's score, and what the named parts add to an explanation."""

    opinion: Array
    score: Array | None
    indicators: dict[str, Array]
    extras: list[dict[str, Any]] | None

    def add_to(self, names: tuple[str, ...], indicators: Array) -> tuple[tuple[str, ...], Array]:
        if not self.indicators:
            return names, indicators
        columns = dict(zip(names, indicators.T, strict=True)) | self.indicators
        return tuple(columns), np.ascontiguousarray(np.column_stack(list(columns.values())), dtype=float)


def look_up(reasoner: str, method: str) -> tuple[type[Reasoner] | None, type[Method] | None]:
    """The classes that the names stand for; None for the twin's own."""
    if (reasoner, method) == ("auto", "calibrated"):
        return None, None
    from casetwin_models.papers import METHODS, REASONERS

    choices: list[tuple[str, str, str, Mapping[str, object]]]
    choices = [("reasoner", reasoner, "auto", REASONERS), ("method", method, "calibrated", METHODS)]
    for kind, name, own, known in choices:
        if name != own and name not in known:
            raise Unsuitable(f"There is no {kind} '{name}'. Choose one of: {', '.join([own, *known])}.")
    return REASONERS.get(reasoner), METHODS.get(method)


def check_parts(reasoner: str, method: str, options: dict[str, Any], classes: bool) -> None:
    """Refuse unknown names, options that neither part takes, and whatever a part itself refuses."""
    parts = [part for part in look_up(reasoner, method) if part]
    taken = {option for part in parts for option in part.OPTIONS}
    if spare := sorted(set(options) - taken):
        remedy = f"They take: {', '.join(sorted(taken))}." if taken else "Remove it."
        raise Unsuitable(
            f"Option '{spare[0]}' does not apply to reasoner '{reasoner}' or method '{method}'. {remedy}"
        )
    for part in parts:
        part.check(_among(options, part.OPTIONS), classes)


def _among(options: dict[str, Any], taken: frozenset[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in taken}


@dataclass(frozen=True, slots=True)
class NamedParts:
    names: tuple[str, str]
    reasoner: Reasoner | None = None
    method: Method | None = None

    @classmethod
    def fit(cls, names: tuple[str, str], lesson: Lesson, queries: Queries, opinions: Array) -> "NamedParts":
        """`queries` are the lesson's evidence, held out, and `opinions` the twin's own on them."""
        reasoning, scoring = look_up(*names)
        reasoner = method = None
        if reasoning:
            reasoner = reasoning.fit(replace(lesson, options=_among(lesson.options, reasoning.OPTIONS)))
        if scoring:
            opinions = reasoner.solve(queries, False).values if reasoner else opinions
            method = scoring.fit(replace(lesson, options=_among(lesson.options, scoring.OPTIONS)), opinions)
        return cls(names, reasoner, method)

    @property
    def notes(self) -> list[str]:
        return [note for part in (self.reasoner, self.method) if part for note in part.notes]

    def consult(self, queries: Queries, answers: Answers, verdict: Verdict, explain: bool) -> Findings:
        solved = self.reasoner.solve(queries, explain) if self.reasoner else Finding(verdict.opinion)
        if self.method is None:
            return Findings(solved.values, None, solved.indicators, solved.extras)
        scored = self.method.score(queries, answers, solved.values, explain)
        return Findings(
            solved.values, scored.values, solved.indicators | scored.indicators, _merge(solved, scored)
        )

    def state(self) -> State:
        reasoner, method = (part.state() if part else None for part in (self.reasoner, self.method))
        return {"names": list(self.names), "reasoner": reasoner, "method": method}

    @classmethod
    def from_state(cls, state: State, memory: Memory) -> "NamedParts":
        reasoning, scoring = look_up(*state["names"])
        reasoner = reasoning.from_state(state["reasoner"], memory) if reasoning else None
        return cls(
            tuple(state["names"]), reasoner, scoring.from_state(state["method"], memory) if scoring else None
        )


def _merge(first: Finding, second: Finding) -> list[dict[str, Any]] | None:
    if first.extras is None or second.extras is None:
        return first.extras or second.extras
    return [one | other for one, other in zip(first.extras, second.extras, strict=True)]
