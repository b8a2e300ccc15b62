from fastapi import APIRouter
from fastapi.staticfiles import StaticFiles

from casetwin.console.pages import (
    case_bases,
    keys,
    models,
    predictions,
    reviews,
    scoring,
    sign_in,
    training,
    trying,
    unknown,
    uploads,
    versions,
)

PARTS = reviews, models, versions, training, trying, scoring, predictions, case_bases, uploads, keys, sign_in

router = APIRouter()
for part in PARTS:
    router.include_router(part.router)
router.mount("/static", StaticFiles(packages=[("casetwin.console", "static")]))
# Last, since it takes any address.
router.include_router(unknown.router)
