"""Whether the live version's accepted answers are as good as its policy and their confidence say."""

import time
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Row, func, select

from casetwin.events.actions import record
from casetwin.events.tables import events
from casetwin.files.queries import Labels
from casetwin.keys.key import WORKER
from casetwin.models import actions as models
from casetwin.monitoring import evidence
from casetwin.monitoring.estimates import plain
from casetwin.monitoring.period import due_until
from casetwin.monitoring.shapes import FEWEST_TRUTHS, Check, Promise, Standing
from casetwin.monitoring.tables import promises
from casetwin.outcomes.tables import truths
from casetwin.predictions.ids import id_at
from casetwin.predictions.tables import predictions
from casetwin.service import FRESH_SECONDS, Service
from casetwin.storage.database import to_json, upsert
from casetwin.webhooks.outbox import enqueue
from casetwin_models.cases import Label
from casetwin_models.table import Array

SEARCHED, JUDGED = 20_000, 5000
"""Among so many of the latest predictions with a truth, at most so many accepted ones are judged."""
PATIENCE_SECONDS = 10


class Pledge(NamedTuple):
    """Which answers a promise covers, the chance of an error that it states, and the one that it allows."""

    kind: Literal["policy", "calibration"]
    label: Label | None
    covered: Array
    stated: Array
    allowed: Array


def check(service: Service, model: Row[Any], patience: float = PATIENCE_SECONDS) -> Promise:
    """The latest judgement. It is made again if its grounds have changed, and it is older than `patience`."""
    with service.db.snapshot(by_index=True) as db:
        version = models.find_ready(db, model)
        saved = db.execute(select(promises).where(promises.c.version_id == version.id)).first()
        before, grounds = Promise.model_validate(saved.promise) if saved else None, _grounds(db, model)
        if saved and before and (saved.grounds == grounds or saved.judged > time.time() - patience):
            return before
        promise = _judge(db, model, version, before)
    judgement = {"grounds": grounds, "judged": time.time(), "promise": promise.model_dump(mode="json")}
    # Of the processes that judge at once, only one saves, and so only one raises the alarm.
    unchanged = promises.c.judged == (saved.judged if saved else 0)
    with service.db.write() as db:
        save = upsert(db, promises).values(version_id=version.id, **judgement)
        save = save.on_conflict_do_update(index_elements=["version_id"], set_=judgement, where=unchanged)
        won = db.scalar(save.returning(promises.c.version_id))
        if won and promise.status == "broken" and not (before and before.status == "broken"):
            enqueue(db, model.id, "promise.broken", {"model": model.name, **promise.model_dump(mode="json")})
            record(db, WORKER, "promise.broken", model.name, version=version.number)
    return promise


def _grounds(db: Connection, model: Row[Any]) -> str:
    latest = db.scalar(select(func.max(truths.c.created)).where(truths.c.model_id == model.id)) or 0
    # A commit can land after a later one, so a change is looked at again as its age doubles.
    doublings = min(int(time.time() - latest).bit_length(), 9)
    return to_json([latest, doublings, model.policy, due_until(model)])


def _judge(db: Connection, model: Row[Any], version: Row[Any], before: Promise | None) -> Promise:
    rows = _latest_accepted(db, model, version)
    created, confidence, right = np.array([row[:3] for row in rows], float).reshape(-1, 3).T
    pledges = [
        Pledge("calibration", None, np.ones(len(rows), bool), 1 - confidence, evidence.allowed(confidence))
    ]
    solutions = [row.solution for row in rows]
    pledges += _of_policy(
        model.policy, version.facts["labels"], solutions, created >= _in_force_since(db, model)
    )
    broken = [(old.kind, old.label) for old in before.checks if old.status == "broken"] if before else []
    checks = [_hold_to(pledge, created, 1 - right, was_broken=pledge[:2] in broken) for pledge in pledges]

    failed = next((found for found in reversed(checks) if found.status == "broken"), None)
    doubted = next((found for found in reversed(checks) if found.in_doubt), None)
    telling = failed or doubted or checks[0]
    return Promise(
        status=telling.status,
        summary=_summary(telling, model),
        version=version.number,
        broken_at=((before and before.broken_at) or time.time()) if failed else None,
        checks=checks,
    )


def _latest_accepted(db: Connection, model: Row[Any], version: Row[Any]) -> list[Row[Any]]:
    """In the order in which they were made: truths may well arrive with the errors first."""
    ids, due = truths.c.prediction_id, due_until(model)
    known = truths.c.model_id == model.id, ids < ("g" if due is None else id_at(due))
    furthest = db.scalar(select(ids).where(*known).order_by(ids.desc()).offset(SEARCHED).limit(1))
    query = (
        select(predictions.c.created, predictions.c.confidence, truths.c.right, predictions.c.solution)
        .join_from(truths, predictions)
        .where(*known, ids >= max(furthest or "", id_at(version.created)))
        .where(predictions.c.version_id == version.id, predictions.c.reasons == 0, ~predictions.c.shadow)
    )
    return list(reversed(db.execute(query.order_by(ids.desc()).limit(JUDGED)).all()))


def _in_force_since(db: Connection, model: Row[Any]) -> float:
    """Answers that an earlier policy accepted are not held against this one."""
    changes = events.c.action.in_(("policy.changed", "model.promoted", "model.rolled_back"))
    last = select(events).where(events.c.subject == model.name, changes).order_by(events.c.id.desc())
    if (event := db.execute(last.limit(1)).first()) is None:
        return 0
    # Another process may go on with the old policy for a moment.
    return float(event.created + FRESH_SECONDS * (event.action == "policy.changed"))


def _of_policy(
    policy: dict[str, Any], labels: list[Label] | None, solutions: list[str], in_force: Array
) -> Iterator[Pledge]:
    known, rules, rest = Labels(labels or ()), [], in_force
    for spelt, rule in policy.get("by_label", {}).items():
        if labels and (position := known.position(spelt)) is not None:
            text = orjson.dumps(labels[position]).decode()
            own = np.array([solution == text for solution in solutions], bool)
            rules.append((labels[position], rule, in_force & own))
            rest = rest & ~own
    for label, rule, covered in [(None, policy, rest), *rules]:
        # A review budget says nothing of errors.
        if "review_budget" not in rule:
            error = np.full(len(covered), rule.get("max_error_rate") or 1 - rule["min_confidence"])
            yield Pledge("policy", label, covered, error, error)


def _hold_to(pledge: Pledge, created: Array, wrong: Array, *, was_broken: bool) -> Check:
    created, wrong, stated, allowed = (
        values[pledge.covered] for values in (created, wrong, pledge.stated, pledge.allowed)
    )
    against, began = evidence.weigh(wrong, allowed)
    # Once broken it stays so until the evidence has all but gone, so that the alarm does not flap.
    if against >= (evidence.CALM if was_broken else evidence.ALARM):
        status: Standing = "broken"
    else:
        calm = len(wrong) >= FEWEST_TRUTHS and against < evidence.CALM
        status, began = "holding" if calm else "unknown", 0
    error = plain(wrong[began:])
    # The test is slow to see a small excess. Meanwhile it must not vouch for what the interval rules out.
    if status == "holding" and error.interval and error.interval[0] > allowed.mean():
        status = "unknown"
    return Check(
        kind=pledge.kind,
        label=pledge.label,
        status=status,
        promised_error=stated[began:].mean() if len(wrong) else None,
        realised_error=error,
        since=created[began] if len(wrong) else None,
    )


def _summary(found: Check, model: Row[Any]) -> str:
    known, error = found.realised_error.known, found.realised_error.value
    if found.status == "unknown" and not found.in_doubt:
        remedy = "Review the audits" if model.loop["audit_rate"] else "Set an `audit_rate`"
        return (
            f"Too little is known: {known} accepted answers have an outcome or a verdict, and it takes "
            f"{FEWEST_TRUTHS}. {remedy}, or send outcomes."
        )
    whose = "" if found.label is None else " with one label"
    word = "their confidence promised" if found.kind == "calibration" else "the policy allows"
    figures = (
        f"{error:.1%} of the last {known:,} accepted answers{whose} with an outcome or a verdict were wrong, "
        f"where {word} {found.promised_error:.1%}."
    )
    return {
        "holding": f"The promise holds: {figures}",
        "unknown": f"The promise is in doubt: errors have run high, but not enough for an alarm. {figures}",
        "broken": f"The promise is broken: {figures} Retain the outcomes, and promote the next version.",
    }[found.status]
