"""A file of queries through a model, which is how a user with no code fills the review queue."""

from fastapi import Response

from casetwin import limits
from casetwin.console.pages.models import find_live
from casetwin.console.visits import Predicting, page_router
from casetwin.files.reader import spooled
from casetwin.scoring import actions
from casetwin.scoring.routes import get_scored_file
from casetwin.web.shapes import Count, Name

router = page_router("/models/{model}/scorings")


@router.get("")
def scoring_form(visit: Predicting, model: Name) -> Response:
    return visit.page("scoring", model=find_live(visit, model)[0], scoring=None)


@router.post("", max_body_size=limits.UPLOAD_BYTES)
def order_scoring(visit: Predicting, model: Name) -> Response:
    with visit.attempt(), spooled(visit.form.file("file")) as path:
        options = actions.ScoringOptions.model_validate(visit.form.texts("queue_reviews"))
        scoring = actions.order(visit.service, visit.key, model, path, options)
        return visit.go(f"/models/{model}/scorings/{scoring.id}")
    return scoring_form(visit, model)


@router.get("/{id}")
def scoring_page(visit: Predicting, model: Name, id: Count) -> Response:
    with visit.service.db.read() as db:
        scoring = actions.get(db, visit.key, id)
    return visit.page("scoring", model=find_live(visit, model)[0], scoring=scoring)


@router.get("/{id}/file")
def download_scored(visit: Predicting, model: Name, id: Count) -> Response:
    return get_scored_file(visit.service, visit.key, id)
