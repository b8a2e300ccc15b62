"""The form that tries a prediction, and the same request as a curl line."""

import json
import shlex
from typing import Any

import orjson
from fastapi import Response
from starlette.concurrency import run_in_threadpool

from casetwin.case_bases import actions as case_bases
from casetwin.console import forms
from casetwin.console.pages.models import find_live
from casetwin.console.pages.predictions import described
from casetwin.console.visits import Predicting, Visit, page_router
from casetwin.files.values import typed
from casetwin.models.policies import spell
from casetwin.models.shapes import Version
from casetwin.predictions import records
from casetwin.predictions.shapes import Item, Options, Recorded
from casetwin.web.shapes import Name, Paging

router = page_router("/models/{model}/try")

SAMPLED_CASES = 100


@router.get("")
def try_page(visit: Predicting, model: Name) -> Response:
    shown, live = find_live(visit, model)
    if live is None or live.facts is None:
        return visit.page("try", model=shown, live=None)
    asked = visit.form.text("prediction")
    prediction = records.get(visit.service, visit.key, asked) if asked else None
    # Only an admin may page through cases.
    samples = _samples(visit, live) if visit.key.is_admin else []
    values = prediction.features if prediction else samples[0] if samples else {}
    body = {"features": {name: values.get(name) for name, _ in live.facts.features}} | _rest(live, prediction)
    return visit.page(
        "try",
        model=shown,
        live=live,
        body=body,
        sampled=bool(samples),
        categories={name: _seen(samples, name) for name, kind in live.facts.features if kind == "category"},
        curl=_curl(f"{visit.request.base_url}v1/models/{model}/predict", body),
        **described(visit, prediction) if prediction else {"prediction": None},
    )


@router.post("")
async def try_prediction(visit: Predicting, model: Name) -> Response:
    form, predictor = visit.form, visit.request.app.state.predictor
    with visit.attempt():
        numbers = {name: text and typed(text) for name, text in form.each("number").items()}
        item: Item = {"features": numbers | form.each("text")}
        if solution := form.text("solution"):
            item["solution"] = solution if form.text("labelled") else typed(solution)
        if given := form.each("probability"):
            item["probabilities"] = {label: forms.number(text, label) or 0.0 for label, text in given.items()}
        options: Options = {"mode": "live" if form.text("live") else "shadow"}
        [answer] = await predictor.predict(visit.key, model, [item], options)
        return visit.go(f"/models/{model}/try", prediction=orjson.loads(answer)["id"])
    return await run_in_threadpool(try_page, visit, model)


def _samples(visit: Visit, live: Version) -> list[dict[str, Any]]:
    with visit.service.db.read() as db:
        page = case_bases.page_cases(db, case_bases.find(db, live.case_base), Paging(limit=SAMPLED_CASES))
    return [case.cells for case in page.items]


def _seen(samples: list[dict[str, Any]], name: str) -> list[str]:
    return sorted({spell(cells[name]) for cells in samples if cells.get(name) is not None})


def _rest(live: Version, prediction: Recorded | None) -> dict[str, Any]:
    """The fields of the request beside its features."""
    rest: dict[str, Any] = {}
    if (black_box := live.recipe.black_box).kind == "supplied":
        rest["solution"] = prediction and prediction.solution
        if black_box.probability_columns:
            given = prediction and prediction.supplied_probabilities
            rest["probabilities"] = given or dict.fromkeys(black_box.probability_columns)
    return rest | {"mode": prediction.mode if prediction else "shadow"}


def _curl(url: str, body: dict[str, Any]) -> str:
    parts = (
        f"curl {shlex.quote(url)}",
        '-H "Authorization: Bearer $CASETWIN_KEY"',
        "-H 'Content-Type: application/json'",
        f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}",
    )
    return " \\\n  ".join(parts)
