from fastapi import APIRouter
from fastapi.staticfiles import StaticFiles

from casetwin.console.pages import (
    case_bases,
    keys,
    models,
    predictions,
    reviews,
    sign_in,
    training,
    trying,
    uploads,
    versions,
)

router = APIRouter()
for part in (reviews, models, versions, training, trying, predictions, case_bases, uploads, keys, sign_in):
    router.include_router(part.router)
router.mount("/static", StaticFiles(packages=[("casetwin.console", "static")]))
