from typing import Any

from fastapi import Response
from pydantic import TypeAdapter

from casetwin import limits
from casetwin.console import search
from casetwin.console.visits import Predicting, Visit, page_router
from casetwin.models import actions as models
from casetwin.outcomes import actions as outcomes
from casetwin.outcomes.shapes import NewOutcome
from casetwin.predictions import records
from casetwin.predictions.shapes import Recorded
from casetwin.web.shapes import Paging

router = page_router("/predictions")

_search = TypeAdapter(records.Search).validate_python


@router.get("")
def predictions_page(visit: Predicting) -> Response:
    form, page = visit.form, None
    with visit.attempt():
        if (prediction_id := form.text("id")) is not None:
            return visit.go(f"/predictions/{records.get(visit.service, visit.key, prediction_id).id}")
        asked = form.texts("model", "reference", "decision", "since", "until")
        wanted = _search(asked | {"max_confidence": form.share("max_confidence")})
        page = search.page(visit.service, visit.key, wanted, visit.paging(25))
    with visit.service.db.read() as db:
        names = [model.name for model in models.page(db, visit.key, Paging(limit=limits.PAGE_ITEMS)).items]
    return visit.page("predictions", page=page, names=names)


@router.get("/{id}")
def prediction_page(visit: Predicting, id: str) -> Response:
    return visit.page("prediction", **described(visit, records.get(visit.service, visit.key, id)))


@router.post("/{id}/outcome")
def send_outcome(visit: Predicting, id: str) -> Response:
    with visit.attempt():
        new = NewOutcome.model_validate({"solution": visit.form.solution() or ""})
        with visit.service.db.write() as db:
            outcomes.record_one(db, visit.key, id, new)
        return visit.go(f"/predictions/{id}", "The outcome is recorded.")
    return prediction_page(visit, id)


def described(visit: Visit, prediction: Recorded) -> dict[str, Any]:
    """A prediction, with its version's facts. No case shows a private feature, so none is compared."""
    with visit.service.db.read() as db:
        version = models.find_version(db, models.find(db, prediction.model), prediction.version)
    facts = models.show_version(version).facts
    columns = [feature for feature in facts.features if feature.name not in facts.private] if facts else []
    return {"prediction": prediction, "facts": facts, "columns": columns}
