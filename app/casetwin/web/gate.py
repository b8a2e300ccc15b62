"""What every request passes first: its id, its key, the load limit, and a last word on failures."""

import logging
import secrets
import time
from itertools import count

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casetwin import limits, logs
from casetwin.keys.sign_in import SignIn
from casetwin.problems import Invalid, NotSignedIn, Unavailable
from casetwin.web.errors import MEDIA_TYPE, TOO_LARGE, as_problem, respond

log = logging.getLogger(__name__)

KEYED = ("/v1", "/v2", "/metrics")


class Gate:
    """Plain ASGI, so that it costs little and the key is checked before any body is read.

    It adds two things to the scope: the `key`, and the headers as a dict, `by_header`.
    """

    def __init__(self, app: ASGIApp, sign_in: SignIn) -> None:
        self.app, self.sign_in = app, sign_in
        self.prefix, self.numbers = secrets.token_hex(6), count(1)
        self.open = self.held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request_id, started, status = f"{self.prefix}-{next(self.numbers)}", time.perf_counter(), 0
        logs.request_id.set(request_id)

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if status == 413 and (b"content-type", MEDIA_TYPE.encode()) not in message["headers"]:
                    # The framework refuses a large body in plain text.
                    return await respond(scope, 413, TOO_LARGE)(scope, receive, send)
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            elif status == 413 and message.get("body") == b"Content Too Large":
                return None
            await send(message)

        headers = scope["by_header"] = dict(scope["headers"])
        size = _size_in_memory(headers)
        self.open, self.held_bytes = self.open + 1, self.held_bytes + size
        try:
            await self.admit(scope, headers, size)
            await self.app(scope, receive, answer)
        except ClientDisconnect:
            status = 499
        except Exception as error:
            problem = as_problem(error)
            if problem is None or (problem.status == 503 and problem is not error):
                log.exception("Request failed")
            if status:
                raise
            detail = f"An internal error occurred. The server's log has it under request {request_id}."
            await respond(scope, problem.status if problem else 500, str(problem or detail))(
                scope, receive, answer
            )
        finally:
            self.open, self.held_bytes = self.open - 1, self.held_bytes - size
            _log(scope, status, started)

    async def admit(self, scope: Scope, headers: dict[bytes, bytes], size: int) -> None:
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            raise Invalid("The address holds a NUL character. Remove it.")
        path = scope["path"].removeprefix(scope["root_path"])
        full = self.open > limits.OPEN_REQUESTS or (
            size > limits.MB and self.held_bytes > limits.WAITING_BYTES
        )
        if full and not path.startswith("/health/"):
            raise Unavailable("The server has too many requests in hand. Retry shortly.")
        if path.startswith(KEYED):
            scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
            if scheme.lower() != "bearer":
                raise NotSignedIn("Send your key in the header `Authorization: Bearer KEY`.")
            scope["key"] = await self.sign_in(secret.strip(), (scope.get("client") or ("",))[0])


def _size_in_memory(headers: dict[bytes, bytes]) -> int:
    """What the body will take up. A file goes to disk, and a body of unknown length counts as sizeable."""
    if headers.get(b"content-type", b"").startswith(b"multipart/"):
        return 0
    unknown = 2 * limits.MB if b"transfer-encoding" in headers else 0
    return min(int(headers.get(b"content-length", unknown)), limits.BODY_BYTES)


def _log(scope: Scope, status: int, started: float) -> None:
    """Successful reads and predictions are logged at debug: the latter have a record of their own."""
    routine = status < 400 and (scope["method"] == "GET" or "recorded" in scope)
    level = logging.DEBUG if routine else logging.INFO
    if log.isEnabledFor(level):
        fields = {
            "method": scope["method"],
            # The pattern and not the path, which can hold a case's id.
            "route": getattr(scope.get("route"), "path", None),
            "status": status,
            "key": getattr(scope.get("key"), "id", None),
            "milliseconds": round((time.perf_counter() - started) * 1000, 1),
        }
        log.log(level, "Request", extra={"fields": fields})
