"""The OpenAPI document: what FastAPI finds, with the key and the errors that the gate adds."""

from typing import Any

from fastapi import FastAPI

from casetwin.web.errors import MEDIA_TYPE, ProblemDocument
from casetwin.web.gate import KEYED

ERRORS = {
    "401": "The key is missing, unknown or revoked.",
    "403": "The key's role or list of models does not allow this.",
    "404": "Something that the request names does not exist.",
    "409": "The request conflicts with what is stored.",
    "422": "The request is invalid. Nothing was stored.",
    "429": "Too many unknown keys came from this address. Wait for `Retry-After`.",
    "503": "The server is overloaded, or its database is unavailable. Wait for `Retry-After`.",
}
BODY_ERRORS = {"400": "The body cannot be parsed.", "413": "The request is past a stated limit."}
BLACK_BOX_ERRORS: dict[int | str, dict[str, Any]] = {
    502: {"description": "The black box failed."},
    504: {"description": "The black box did not answer in time."},
}


def complete(app: FastAPI) -> None:
    found = app.openapi

    def openapi() -> dict[str, Any]:
        return app.openapi_schema or _amend(found())

    app.openapi = openapi  # type: ignore[method-assign]


def _amend(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = ProblemDocument.model_json_schema()
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            errors = {"503": ERRORS["503"]}
            if path.startswith(KEYED):
                operation["security"] = [{"key": []}]
                errors = ERRORS | (BODY_ERRORS if "requestBody" in operation else {})
            responses = operation["responses"]
            responses |= {status: {"description": text} for status, text in errors.items()}
            for status, response in responses.items():
                if status >= "400":
                    response["content"] = content
            operation["responses"] = dict(sorted(responses.items()))
    return document
