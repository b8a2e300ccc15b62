"""Routes on which FastAPI's own parsing would cost more than the work."""

from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from casetwin.web.access import caller


class DirectRoute(APIRoute):
    """For `async def endpoint(request, model, body) -> Response`, which OpenAPI describes as usual.

    The body goes from bytes to checked values in one pass, and no dependencies are solved. It takes a
    key with the role predict.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint, parse = self.endpoint, TypeAdapter(get_type_hints(self.endpoint)["body"]).validate_json

        async def handle(request: Request) -> Response:
            caller(request, "predict")
            try:
                body = parse(await request.body())
            except ValidationError as error:
                raise RequestValidationError(error.errors(include_input=False)) from None
            response: Response = await endpoint(request, request.path_params["model"], body)
            return response

        return handle
