"""A model's policy, worked out on the answers that a version held out."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Row

from casetwin.events.actions import record
from casetwin.files.queries import Labels
from casetwin.keys.key import Key
from casetwin.models import actions
from casetwin.models.shapes import Policy, Thresholds, WhatIf
from casetwin.models.tables import versions
from casetwin.problems import Invalid
from casetwin.service import Service
from casetwin.storage import states
from casetwin.storage.database import Database, to_json
from casetwin_models import policy as reasoning
from casetwin_models.cases import Label
from casetwin_models.results import HeldOut


@lru_cache(maxsize=16)
def held_out(database: Database, blob_id: str) -> HeldOut:
    return HeldOut.from_state(states.fetch(database, blob_id))


def routing(policy: dict[str, Any], answers: HeldOut, labels: Sequence[Label] | None) -> reasoning.Routing:
    """A rule for a label that this version lacks has nothing to act on."""
    rule, known = dict(policy), Labels(labels or ())
    by_label = {known.position(label): own for label, own in rule.pop("by_label", {}).items()}
    rules = {position: reasoning.Policy(**own) for position, own in by_label.items() if position is not None}
    return reasoning.route(reasoning.Policy(**rule, by_label=rules), answers, labels)


def position_of(label: str, labels: Sequence[Label] | None) -> int:
    if labels is None:
        raise Invalid("Labels apply to classes, and this model predicts numbers. Remove the label.")
    if (position := Labels(labels).position(label)) is None:
        raise Invalid(f"The model has no label {label[:100]!r}. Its labels include {to_json(labels[:20])}.")
    return position


def check(policy: dict[str, Any], labels: Sequence[Label] | None) -> None:
    for label in policy.get("by_label", ()):
        position_of(label, labels)


def _ready(service: Service, name: str, number: int | None) -> tuple[Row[Any], Row[Any]]:
    with service.db.read() as db:
        model = actions.find(db, name)
        return model, actions.find_ready(db, model, number)


def thresholds(service: Service, name: str, number: int | None = None) -> Thresholds:
    model, version = _ready(service, name, number)
    policy, labels = version.policy or model.policy, version.facts["labels"]
    routed = routing(policy, held_out(service.db, version.held_out_id), labels)
    values = routed.thresholds.tolist()
    return Thresholds(
        version=version.number,
        policy=policy,
        threshold=values[0] if len(values) == 1 else None,
        by_label=None if len(values) == 1 else dict(zip(map(spell, labels), values, strict=True)),
        notes=routed.notes,
    )


def spell(label: Label) -> str:
    """A label as the key of a JSON object."""
    return label if isinstance(label, str) else to_json(label)


def change(service: Service, by: Key, name: str, policy: Policy) -> Thresholds:
    rules = policy.model_dump()
    with service.change() as db:
        model = actions.find(db, name, lock=True)
        check(rules, actions.find_ready(db, model).facts["labels"])
        actions.update(db, model, policy=rules)
        # The newest word wins: a policy that came with a waiting version must not undo this one.
        db.execute(versions.update().where(versions.c.model_id == model.id).values(policy=None))
        record(db, by, "policy.changed", name, policy=rules)
    return thresholds(service, name)


def what_if(service: Service, name: str, threshold: float, label: str | None, number: int | None) -> WhatIf:
    _, version = _ready(service, name, number)
    position = None if label is None else position_of(label, version.facts["labels"])
    return WhatIf.model_validate(
        reasoning.what_if(held_out(service.db, version.held_out_id), threshold, position)
    )
