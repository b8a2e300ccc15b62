"""Routes on which FastAPI's own parsing would cost more than the work."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import cached_property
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
    """For `async def endpoint(request, model, body) -> bytes` of JSON, which OpenAPI describes as usual.

    The body goes from bytes to checked values in one pass, and no dependencies are solved. It takes a
    key with the role predict.
    """

    @cached_property
    def read(self) -> Callable[[Request], Awaitable[Any]]:
        shape = get_type_hints(self.endpoint)["body"]
        adapter = TypeAdapter(shape)

        async def read_json(request: Request) -> Any:
            return parse(adapter, await request.body())

        # A protocol with bodies other than JSON reads them itself.
        return getattr(shape, "read", read_json)

    async def answer(self, request: Request) -> bytes:
        caller(request, "predict")
        answer: bytes = await self.endpoint(request, request.path_params["model"], await self.read(request))
        return answer

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            return Response(await self.answer(request), media_type="application/json")

        return handle


class Shortcut:
    """Takes a request for a `DirectRoute` straight there, past the framework's layers.

    One whose length is unknown or too great goes the long way, which counts its bytes.
    """

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self.app, self.routes = app, [route for route in routes if isinstance(route, DirectRoute)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope.get("method") == "POST"
            and 0 <= int(scope["by_header"].get(b"content-length", -1)) < BODY_BYTES
        ):
            for route in self.routes:
                if match := route.path_regex.match(scope["path"]):
                    scope["app"], scope["route"], scope["path_params"] = self.app, route, match.groupdict()
                    body = await route.answer(Request(scope, receive))
                    headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
                    await send({"type": "http.response.start", "status": 200, "headers": headers})
                    return await send({"type": "http.response.body", "body": body})
        await self.app(scope, receive, send)
