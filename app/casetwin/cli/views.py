"""Case bases, versions, predictions and reviews, for a person to read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich.text import Text

from casetwin.cli.screen import counted, exact, facts, notes, say, share, spelt, table, text

if TYPE_CHECKING:
    from casetwin.client import results
    from casetwin.client.reviews import Evidence, Item

FEATURES_SHOWN = 12


def columns(found: results.Columns) -> None:
    rows = [
        (column.name, column.type, column.role + ", private" * column.private, column.missing or None)
        for column in found.columns
    ]
    table(["column", "type", "role", "missing"], rows)
    say()
    say(counted(found.cases, "case") + (f", for {found.task}." if found.task else "."))
    notes(found.notes)


def case_base(found: results.CaseBase) -> None:
    say(f"{found.name}, revision {found.revision}", "bold")
    columns(found)


def change(made: results.Change) -> None:
    added = f"Added {counted(made.added, 'case')}. " if made.added else ""
    say(f"{added}Revision {made.revision} has {counted(made.cases, 'case')}. Train a version to use it.")
    notes(made.notes)


def tolerance(size: Mapping[str, float] | None) -> str | None:
    if not size:
        return None
    return f"±{spelt(size['absolute'])}" if "absolute" in size else f"±{100 * size['relative']:g}%"


def policy(found: results.Thresholds) -> None:
    facts(
        {
            "Policy": found.policy,
            "Version": found.version,
            "Accepts from": found.by_label or found.threshold,
        }
    )
    notes(found.notes)


def routed(found: results.Routed) -> dict[str, object]:
    return {
        "Sent to review": share(found.share_reviewed),
        "Wrong among accepted": share(found.error_rate, found.error_interval),
    }


def versions(model: results.Model, found: list[results.Version]) -> None:
    say(model.name, "bold")
    facts(
        {
            "Policy": model.policy,
            "Audited": share(model.audit_rate),
            "Reviews expire after": model.review_expiry and f"{model.review_expiry:g} s",
            "Outcomes take": f"{model.outcome_delay:g} s" if model.outcome_delay else None,
        }
    )
    say()
    rows = [
        (
            version.version,
            text("live", "green") if version.live else version.error or version.status,
            f"{version.case_base}, revision {version.revision}",
            version.recipe["black_box"].get("algorithm") or version.recipe["black_box"]["kind"],
            version.created,
        )
        for version in found
    ]
    table(["version", "status", "case base", "black box", "created"], rows)


def prediction(answer: results.Prediction, query: Mapping[str, Any]) -> None:
    is_score = answer.confidence_kind == "score"
    meaning = f" of being within {tolerance(answer.tolerance)}" if answer.tolerance else " of being right"
    reasons = f" ({spelt(answer.reasons).replace('_', ' ')})" if answer.reasons else ""
    colour = "green" if answer.decision == "accept" else "yellow"
    facts(
        {
            "Solution": text(answer.solution, "bold"),
            "Score": answer.confidence if is_score else None,
            "Confidence": share(answer.probability if is_score else answer.confidence) + meaning,
            "Decision": text(answer.decision + reasons, f"bold {colour}"),
            "Interval": answer.interval and " to ".join(map(spelt, answer.interval)),
            "Plausible": answer.plausible,
            "Second opinion": answer.second_opinion.solution,
            "Reference": answer.reference,
            "Id": answer.id,
        }
    )
    if answer.explanation:
        _evidence(answer.explanation, query, answer.solution)


def recorded(answer: results.Recorded) -> None:
    prediction(answer, answer.features)
    say()
    verdict = answer.review and answer.review.verdict
    facts(
        {
            "Answered": f"{spelt(answer.created)} by {answer.model} version {answer.version} ({answer.mode})",
            "Review": answer.review and answer.review.status,
            "Verdict": verdict and [verdict.verdict, verdict.solution],
            "Outcome": answer.outcome and exact(answer.outcome.solution),
        }
    )


def review(item: Item) -> None:
    facts(
        {
            "Review": f"{item.prediction_id} of {item.model} ({item.status})",
            "Reference": item.reference,
            f"Answer for {item.target}": text(item.solution, "bold"),
            "Right if within": tolerance(item.tolerance),
            "Second opinion": item.second_opinion.solution,
            "Verdict": item.verdict and [item.verdict.verdict, item.verdict.solution, item.verdict.comment],
            "Revealed": item.revealed,
        }
    )
    if item.explanation:
        _evidence(item.explanation, item.features, item.solution, most=None)
    else:
        say()
        table(["feature", "query"], [(name, exact(value)) for name, value in item.features.items()])


def _evidence(
    evidence: results.Explanation | Evidence,
    query: Mapping[str, Any],
    solution: object,
    most: int | None = FEATURES_SHOWN,
) -> None:
    """The query beside its cases, with the features in which they differ most first."""
    sides = (evidence.bracketing.get(side) for side in ("supporting", "opposing"))
    cases = [*evidence.cases, *(case for case in sides if case and case not in evidence.cases)]
    differing = [name for case in cases for name in case.differences]
    shown = (name for case in cases for name in case.features or ())
    names = list(dict.fromkeys([*differing, *shown]))
    rows: list[list[object]] = [
        [text("solution", "bold"), text(solution, "bold"), *map(_solution, cases)],
        [text("similarity", "dim"), "", *(text(f"{case.similarity:.2f}", "dim") for case in cases)],
    ]
    rows += [[name, exact(query.get(name)), *(_cell(case, name) for case in cases)] for name in names[:most]]
    say()
    say(evidence.summary)
    say()
    table(["", "query", *(f"case {case.id}" if case.id else "erased" for case in cases)], rows)
    left_out = f" {counted(len(names) - most, 'more feature')} in --json." if most and names[most:] else ""
    say(f"✓ agrees with the answer, ✗ does not, * differs most from the query.{left_out}", "dim")


def _solution(case: results.SimilarCase) -> Text:
    sign, colour = ("✓", "green") if case.agrees else ("✗", "red")
    return text(f"{sign} {exact(case.solution)}", colour)


def _cell(case: results.SimilarCase, name: str) -> Text:
    value = exact((case.features or {}).get(name))
    return text(f"{value} *", "yellow") if name in case.differences else text(value)
