"""The list of models, and a model's report, policy, settings and monitoring."""

from contextlib import suppress
from typing import Any

from fastapi import Response
from pydantic import TypeAdapter

from casetwin.case_bases import actions as case_bases
from casetwin.console import forms
from casetwin.console.visits import Admin, SignedIn, Visit, page_router
from casetwin.models import actions, deletion, policies
from casetwin.models.shapes import Loop, Model, Policy, Version
from casetwin.monitoring import actions as monitoring
from casetwin.monitoring import promise
from casetwin.monitoring.shapes import View
from casetwin.problems import Invalid, NotFound
from casetwin.reports import actions as reports
from casetwin.reports import evaluation
from casetwin.reviews import items
from casetwin.web.shapes import Count, Name

router = page_router()

HOUR = 3600
_view = TypeAdapter(View).validate_python


@router.get("/")
def home_page(visit: SignedIn) -> Response:
    if visit.key.role == "review":
        return visit.go("/review")
    with visit.service.db.read() as db:
        page = actions.page(db, visit.key, visit.paging(12))
        if not visit.key.is_admin:
            return visit.page("models", page=page)
        rows = [actions.find(db, model.name) for model in page.items]
        shown = {row.name: actions.find_version(db, row, row.live) for row in rows if row.live}
        queues = {row.name: items.counts(db, visit.key, row.name)[0] for row in rows}
    return visit.page(
        "models",
        page=page,
        versions={name: actions.show_version(version) for name, version in shown.items()},
        queues=queues,
        promises={row.name: promise.check(visit.service, row) for row in rows if row.live},
    )


@router.get("/models/{model}")
def model_page(visit: Admin, model: Name) -> Response:
    with visit.service.db.read() as db:
        row = actions.find(db, model)
    return version_page(visit, model, row.live) if row.live else visit.go(f"/models/{model}/versions")


@router.get("/models/{model}/versions/{number}")
def version_page(visit: Admin, model: Name, number: Count) -> Response:
    service, comparison = visit.service, None
    with service.db.read() as db:
        row = actions.find(db, model)
        version = actions.show_version(actions.find_version(db, row, number))
        with suppress(NotFound):
            comparison = reports.comparison(db, visit.key, model, number)
    if version.status != "ready":
        return visit.page("training", model=actions.show(row), version=version)
    report = evaluation.show(service, model, number)
    tried = forms.Form(visit.request.query_params).share("threshold")
    threshold = report.routing.threshold if tried is None else tried
    return visit.page(
        "version",
        model=actions.show(row),
        version=version,
        report=report,
        what_if=report.routing if tried is None else policies.what_if(service, model, tried, None, number),
        threshold=threshold,
        comparison=comparison,
        promise=promise.check(service, row) if version.live else None,
    )


@router.post("/models/{model}/policy")
def set_policy(visit: Admin, model: Name) -> Response:
    with visit.attempt():
        levels = visit.form.each("level")
        by_label = {
            label: rule_of(rule, levels.get(label)) for label, rule in visit.form.each("rule").items() if rule
        }
        rules = rule_of(visit.form.text("rule"), visit.form.text("level")) | {"by_label": by_label or None}
        changed = policies.change(visit.service, visit.key, model, Policy.model_validate(rules))
        return visit.go(f"/models/{model}", "The policy is saved, and applies from now on.", *changed.notes)
    return model_page(visit, model)


def rule_of(rule: str | None, level: str | None) -> dict[str, Any]:
    if not (rule and level):
        raise Invalid("A rule needs a percentage. Fill it in.")
    return {rule: forms.share(level, rule)}


@router.get("/models/{model}/monitoring")
def monitoring_page(visit: Admin, model: Name) -> Response:
    shown, live = find_live(visit, model)
    figures, columns = None, []
    if live:
        with visit.service.db.read() as db:
            columns = case_bases.find(db, live.case_base).schema.columns
        with visit.attempt():
            view = _view(visit.form.texts("since", "until", "bucket", "version", "segment"))
            figures = monitoring.monitor(visit.service, model, view)
    return visit.page("monitoring", model=shown, figures=figures, columns=columns)


@router.get("/models/{model}/settings")
def settings_page(visit: Admin, model: Name) -> Response:
    return visit.page("settings", model=find_live(visit, model)[0])


@router.post("/models/{model}/settings")
def save_settings(visit: Admin, model: Name) -> Response:
    with visit.attempt():
        loop = Loop(
            audit_rate=visit.form.share("audit_rate") or 0,
            review_expiry=visit.form.number("review_expiry", HOUR),
            outcome_delay=visit.form.number("outcome_delay", HOUR) or 0,
        )
        with visit.service.change() as db:
            actions.change_loop(db, visit.key, model, loop)
        return visit.go(f"/models/{model}/settings", "The settings are saved.")
    return settings_page(visit, model)


@router.post("/models/{model}/delete")
def remove_model(visit: Admin, model: Name) -> Response:
    with visit.attempt():
        if visit.form.text("confirmation") != model:
            raise Invalid(f"Nothing was deleted. Type `{model}` to confirm.")
        deletion.delete_model(visit.service, visit.key, model, with_predictions=True)
        return visit.go("/", f"Deleted {model}. Its case base is still there.")
    return settings_page(visit, model)


def find_live(visit: Visit, name: str) -> tuple[Model, Version | None]:
    with visit.service.db.read() as db:
        row = actions.find(db, name)
        live = actions.show_version(actions.find_version(db, row, row.live)) if row.live else None
    return actions.show(row), live
