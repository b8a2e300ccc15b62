"""Routes on which FastAPI's own parsing would cost more than the work."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, get_type_hints

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from casetwin.web.access import caller

T = TypeVar("T")


def parse(adapter: TypeAdapter[T], body: bytes) -> T:
    try:
        return adapter.validate_json(body)
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False)) from None


class DirectRoute(APIRoute):
    """For `async def endpoint(request, model, body) -> Response`, which OpenAPI describes as usual.

    The body goes from bytes to checked values in one pass, and no dependencies are solved. It takes a
    key with the role predict.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint, shape = self.endpoint, get_type_hints(self.endpoint)["body"]
        adapter = TypeAdapter(shape)
        # A protocol with bodies other than JSON reads them itself.
        read = getattr(shape, "read", None)

        async def handle(request: Request) -> Response:
            caller(request, "predict")
            body = await read(request) if read else parse(adapter, await request.body())
            response: Response = await endpoint(request, request.path_params["model"], body)
            return response

        return handle
