"""Where the service is wired together."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp

from casetwin import limits
from casetwin.black_boxes.routes import router as black_boxes
from casetwin.case_bases.routes import router as case_bases
from casetwin.console.routes import router as console
from casetwin.erasure.routes import router as erasure
from casetwin.events.routes import router as events
from casetwin.jobs.routes import router as jobs
from casetwin.keys.routes import router as keys
from casetwin.keys.sign_in import SignIn
from casetwin.models.routes import router as models
from casetwin.monitoring.routes import router as monitoring
from casetwin.outcomes.routes import router as outcomes
from casetwin.predictions import figures
from casetwin.predictions.predictor import Predictor
from casetwin.predictions.routes import router as predictions
from casetwin.protocols.routes import router as protocols
from casetwin.reports.routes import router as reports
from casetwin.reviews.routes import router as reviews
from casetwin.scoring.routes import router as scoring
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin.web import errors, openapi
from casetwin.web.direct import Shortcut
from casetwin.web.gate import Gate
from casetwin.web.health import router as health
from casetwin.webhooks.routes import router as webhooks
from casetwin_models import twin

# Routes are tried in order, so the busiest come first.
ROUTERS = (
    predictions, protocols, case_bases, black_boxes, models, reports, reviews, outcomes, monitoring,
    webhooks, scoring, erasure, jobs, keys, events, health, console,
)  # fmt: skip

DESCRIPTION = """
Each answer of your model comes back with the probability that it is right, the real cases that speak for
and against it, and a decision: accept, or send to a person.

Press **Authorize** and paste a key. The examples work against the demo that `make run` starts.
"""


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    twin.warm_up()
    figures.warm_up()
    # Answers are many short-lived containers with no cycles, so frequent collection finds nothing.
    gc.freeze()
    gc.set_threshold(50_000)
    # The event loop gets its turn from a busy thread after 1 ms, not 5.
    sys.setswitchinterval(0.001)
    yield
    app.state.predictor.close()


def create_app(settings: Settings) -> ASGIApp:
    app = FastAPIOffline(
        title="casetwin",
        version=version("casetwin"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        # Swagger UI would otherwise send the document's address to its maker's validator.
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = service = Service(settings)
    app.state.predictor = Predictor(service)
    app.state.sign_in = SignIn(service)
    # The gate words the refusal. A route that takes a file sets its own `max_body_size`.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=limits.BODY_BYTES)
    errors.install(app)
    for router in ROUTERS:
        app.include_router(router)
    openapi.complete(app)
    return Gate(Shortcut(app, [*predictions.routes, *protocols.routes]), app.state.sign_in)
