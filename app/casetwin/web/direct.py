"""Routes on which FastAPI's own parsing would cost more than the work."""

from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from casetwin.limits import BODY_BYTES
from casetwin.problems import Invalid
from casetwin.web.access import caller
from casetwin.web.errors import describe

T = TypeVar("T")


def parse(adapter: TypeAdapter[T], body: bytes) -> T:
    try:
        return adapter.validate_json(body)
    except ValidationError as error:
        raise Invalid(describe(error.errors(include_input=False))) from None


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


class Shortcut:
    """Takes a request for a `DirectRoute` straight there, past the layers that it has no use for.

    One whose length is unknown or too great goes the long way, which counts its bytes.
    """

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self.app = app
        self.routes = [
            (route, route.get_route_handler()) for route in routes if isinstance(route, DirectRoute)
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and int(dict(scope["headers"]).get(b"content-length", -1)) in range(
            BODY_BYTES
        ):
            for route, handle in self.routes:
                if match := route.path_regex.match(scope["path"]):
                    scope["route"], scope["path_params"] = route, match.groupdict()
                    return await (await handle(Request(scope, receive)))(scope, receive, send)
        await self.app(scope, receive, send)
