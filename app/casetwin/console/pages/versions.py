"""From one version to the next: outcomes, retaining, the trial, promotion and the way back."""

from contextlib import suppress

from fastapi import Response

from casetwin import limits
from casetwin.console.pages.models import find_live, version_page
from casetwin.console.visits import Admin, page_router
from casetwin.files.reader import spooled
from casetwin.models import actions
from casetwin.models.routes import cancel_training
from casetwin.monitoring import promise
from casetwin.outcomes import actions as outcomes
from casetwin.outcomes.shapes import OutcomesForm
from casetwin.problems import NotFound
from casetwin.reports import actions as reports
from casetwin.retaining import actions as retaining
from casetwin.retaining import trial
from casetwin.retaining.shapes import Retain
from casetwin.reviews import items
from casetwin.web.shapes import Count, Name

router = page_router("/models/{model}")


@router.get("/versions")
def versions_page(visit: Admin, model: Name) -> Response:
    shown, live = find_live(visit, model)
    with visit.service.db.read() as db:
        page = actions.page_of_versions(db, model, visit.paging(20))
        [counts] = items.counts(db, visit.key, model)
        history = actions.find(db, model).history
    return visit.page("versions", model=shown, live=live, page=page, counts=counts, history=history)


@router.post("/outcomes", max_body_size=limits.UPLOAD_BYTES)
def send_outcomes(visit: Admin, model: Name) -> Response:
    with visit.attempt(), spooled(visit.form.file("file")) as path:
        form = OutcomesForm.model_validate(visit.form.texts("skip_unknown"))
        receipt = outcomes.record_file(visit.service, visit.key, model, path, form)
        # The next page that shows the promise must not contradict the figures beside it.
        with visit.service.db.read() as db:
            row = actions.find(db, model)
        promise.check(visit.service, row, patience=0)
        told = [f"Outcomes recorded: {receipt.recorded:,}."]
        told += [f"Rows that match no prediction: {receipt.unknown:,}."] if receipt.unknown else []
        return visit.go(f"/models/{model}/versions", *told, *receipt.notes)
    return versions_page(visit, model)


@router.post("/retain")
def retain_cases(visit: Admin, model: Name) -> Response:
    with visit.attempt():
        wanted = Retain(
            verdicts=bool(visit.form.text("verdicts")), withhold=visit.form.share("withhold") or 0
        )
        kept = retaining.retain(visit.service, visit.key, model, wanted)
        told = f"Cases added: {kept.added:,}. Corrected: {kept.corrected:,}. Withheld: {kept.withheld:,}."
        return visit.go(f"/models/{model}/versions/{kept.version or ''}".rstrip("/"), told, *kept.notes)
    return versions_page(visit, model)


@router.get("/versions/{number}/trial")
def trial_page(visit: Admin, model: Name, number: Count) -> Response:
    """A page of its own, which the version's page fetches, since a trial loads two versions."""
    found = None
    with suppress(NotFound):
        found = trial.run(visit.service, model, number)
    return visit.page("trial", model=find_live(visit, model)[0], number=number, trial=found)


@router.post("/versions/{number}/promote")
def make_live(visit: Admin, model: Name, number: Count) -> Response:
    with visit.service.change() as db:
        actions.promote(db, visit.key, model, number)
    return visit.go(f"/models/{model}/versions", f"Version {number} is live.")


@router.post("/rollback")
def go_back(visit: Admin, model: Name) -> Response:
    with visit.service.change() as db:
        changed = actions.roll_back(db, visit.key, model)
    return visit.go(f"/models/{model}/versions", f"Version {changed.live} is live again.")


@router.post("/versions/{number}/cancel")
def stop_training(visit: Admin, model: Name, number: Count) -> Response:
    with visit.attempt():
        cancel_training(visit.service, visit.key, model, number)
        return visit.go(f"/models/{model}/versions/{number}")
    return version_page(visit, model, number)


@router.post("/versions/{number}/comparison")
def compare_methods(visit: Admin, model: Name, number: Count) -> Response:
    with visit.service.db.write() as db:
        reports.order_comparison(db, visit.key, model, number)
    return visit.go(f"/models/{model}/versions/{number}#comparison")
