"""The report that every version has."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from sqlalchemy import select

from casetwin.models import actions, policies
from casetwin.models.tables import versions
from casetwin.reports.shapes import Report, Routed, RoutedClass, RoutingReport, StoredReport
from casetwin.service import Service
from casetwin_models.cases import Cases, Label
from casetwin_models.evaluation import report
from casetwin_models.policy import what_if
from casetwin_models.results import HeldOut
from casetwin_models.twin import Twin
from casetwin_models.validation import Validation


def evaluate(twin: Twin, cases: Cases, validation: Validation, notes: list[str]) -> dict[str, Any]:
    """The JSON to store with a version. `notes` are the black box's."""
    evaluation = asdict(report.evaluate(twin))
    if twin.tolerance_is_default_:
        evaluation["verdict"]["summary"] += (
            " The tolerance is the default, which makes any regressor look about 90% right: "
            "train again with the error that you can accept as `tolerance`."
        )
    settled = {
        "notes": [*notes, *twin.notes_],
        "validation": validation,
        "cases": len(cases),
        "tolerance": twin.tolerance_ and asdict(twin.tolerance_),
        "tolerance_is_default": twin.tolerance_is_default_,
        "feature_weights": dict(sorted(twin.feature_weights_.items(), key=lambda item: -item[1])),
    }
    return StoredReport.model_validate(evaluation | settled).model_dump(mode="json")


def show(service: Service, name: str, number: int) -> Report:
    with service.db.read() as db:
        model = actions.find(db, name)
        version = actions.find_ready(db, model, number)
        stored = db.execute(select(versions.c.report).where(versions.c.id == version.id)).scalar_one()
    held = policies.held_out(service.db, version.held_out_id)
    routing = _routing(version.policy or model.policy, held, version.facts["labels"])
    return Report.model_validate(stored | {"model": name, "version": number, "routing": routing})


def _routing(policy: dict[str, Any], held: HeldOut, labels: list[Label] | None) -> RoutingReport:
    routing = policies.routing(policy, held, labels)
    shared = len(routing.thresholds) == 1
    thresholds = np.broadcast_to(routing.thresholds, len(labels or "1"))
    # Measured from each answer's own threshold, one threshold of 0 stands for them all.
    margins = replace(held, confidence=held.confidence - thresholds[0 if shared else held.solutions])
    by_truth = replace(margins, solutions=held.truths)
    classes = [
        RoutedClass(
            label=label, threshold=thresholds[at], answered=_routed(margins, at), actual=_routed(by_truth, at)
        )
        for at, label in enumerate(labels or ())
    ]
    overall = _routed(margins)
    if not shared:
        overall.undefined["threshold"] = "It differs by label. See `classes`."
    own = {"policy": policy, "threshold": thresholds[0] if shared else None, "notes": routing.notes}
    return RoutingReport.model_validate(dict(overall) | own | {"classes": classes})


def _routed(margins: HeldOut, label: int | None = None) -> Routed:
    found = asdict(what_if(margins, 0, label))
    cause = "No answer is accepted." if found["cases"] else "There is no such held-out answer."
    undefined = {name: cause for name, figure in found.items() if figure is None}
    return Routed.model_validate(found | {"answers": found["cases"], "undefined": undefined})
