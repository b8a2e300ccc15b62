"""Every failure as an RFC 9457 problem document."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy import exc
from starlette.exceptions import HTTPException
from starlette.types import Scope

from casetwin import limits
from casetwin.problems import Conflict, Invalid, Problem, Unavailable
from casetwin.web.shapes import Document
from casetwin_models.cases import Unsuitable

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}, 503: {"Retry-After": "1"}}
MOST_CAUSES = 5
TOO_LARGE = (
    f"The body is too large: a file may have {limits.UPLOAD_BYTES // limits.MB} MB, "
    f"and any other body {limits.BODY_BYTES // limits.MB} MB. Send it in parts."
)


class ProblemDocument(Document):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause and the remedy."""


def respond(scope: Scope, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail.encode(errors="replace").decode()
    document = ProblemDocument(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump()
    # Clients of the other protocols look for the message under their own names.
    if scope["path"].startswith("/v2"):
        document["error"] = detail
    elif scope["path"].endswith("/invocations"):
        document |= {"error_code": "BAD_REQUEST" if status < 500 else "INTERNAL_ERROR", "message": detail}
    headers = {**HEADERS.get(status, {}), **(headers or {})}
    return Response(orjson.dumps(document), status, headers, MEDIA_TYPE)


def as_problem(error: BaseException) -> Problem | None:
    """What to tell the user of an exception, or None when it is our own fault."""
    match error:
        case Problem():
            return error
        case Unsuitable():
            return Invalid(str(error))
        case exc.IntegrityError():
            return Conflict("Another request changed the same thing first. Look again, then retry.")
        case exc.OperationalError() | exc.InterfaceError() | exc.TimeoutError():
            return Unavailable("The database is unreachable, busy or out of space. Retry shortly.")
        case OSError(errno=28):
            return Unavailable("The server's disk is full. Retry once there is space.")
    return None


def describe(errors: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors as sentences. They never echo the input, which may be large or private."""
    sentences = []
    for error in errors[:MOST_CAUSES]:
        steps = error["loc"][1:] if error["loc"][:1] in (("body",), ("query",), ("path",)) else error["loc"]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
        subject = f"`{place[:200]}`" if place else "The body"
        match error["type"]:
            case "extra_forbidden":
                sentences.append(
                    f"{subject} is not a field of this request. Remove it, or check its spelling."
                )
            case "missing":
                sentences.append(f"{subject} is required.")
            case "json_invalid":
                sentences.append(f"The body is not valid JSON: {error['ctx']['error']}.")
            case "model_attributes_type" | "model_type" if not place:
                sentences.append("Send a JSON object, with `Content-Type: application/json`.")
            case _:
                sentences.append(f"{subject}: {error['msg'].removeprefix('Value error, ').rstrip('.')}.")
    return " ".join(sentences)


def install(app: FastAPI) -> None:
    """The framework's own errors. The gate answers for every other exception."""

    @app.exception_handler(Exception)
    async def pass_on(request: Request, error: Exception) -> Response:
        raise error

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return respond(request.scope, 422, describe(error.errors()))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if error.__cause__ and (problem := as_problem(error.__cause__)):
            return respond(request.scope, problem.status, str(problem))
        details = {
            404: "There is nothing at this address. See /docs for the routes.",
            405: f"This address does not take {request.method}. See /docs for the routes.",
            413: TOO_LARGE,
        }
        return respond(
            request.scope, error.status_code, details.get(error.status_code, error.detail), error.headers
        )
