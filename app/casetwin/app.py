"""Where the service is wired together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from casetwin import limits
from casetwin.black_boxes.routes import router as black_boxes
from casetwin.case_bases.routes import router as case_bases
from casetwin.console.routes import router as console
from casetwin.events.routes import router as events
from casetwin.jobs.routes import router as jobs
from casetwin.keys.routes import router as keys
from casetwin.keys.sign_in import SignIn
from casetwin.models.routes import router as models
from casetwin.monitoring.routes import router as monitoring
from casetwin.outcomes.routes import router as outcomes
from casetwin.predictions.routes import router as predictions
from casetwin.protocols.routes import router as protocols
from casetwin.reports.routes import router as reports
from casetwin.reviews.routes import router as reviews
from casetwin.scoring.routes import router as scoring
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin.web import errors, openapi
from casetwin.web.gate import Gate
from casetwin.web.health import router as health
from casetwin.webhooks.routes import router as webhooks

# Routes are tried in order, so the busiest come first.
ROUTERS = (
    predictions, protocols, case_bases, black_boxes, models, reports, reviews, outcomes, monitoring,
    webhooks, scoring, jobs, keys, events, health, console,
)  # fmt: skip

DESCRIPTION = """
Each answer of your model comes back with the probability that it is right, the real cases that speak for
and against it, and a decision: accept, or send to a person.

Press **Authorize** and paste a key. The examples work against the demo that `make run` starts.
"""


def create_app(settings: Settings) -> FastAPI:
    app = FastAPIOffline(
        title="casetwin",
        version=version("casetwin"),
        description=DESCRIPTION,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        # Swagger UI would otherwise send the document's address to its maker's validator.
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = service = Service(settings)
    app.state.sign_in = SignIn(service)
    # Inside the gate, which words the refusal. A route that takes a file sets its own `max_body_size`.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=limits.BODY_BYTES)
    app.add_middleware(Gate, sign_in=app.state.sign_in)
    errors.install(app)
    for router in ROUTERS:
        app.include_router(router)
    openapi.complete(app)
    return app
