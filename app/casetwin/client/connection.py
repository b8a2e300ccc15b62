"""Calls to the service: the key, retries, pages, and errors put into our own terms."""

import ipaddress
import os
import random
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import quote

import httpx2
import orjson
from pydantic import BaseModel, ValidationError

from casetwin.client.errors import BadInput, Refused, Unreachable
from casetwin.client.values import dumps, given, plain

T = TypeVar("T", bound=BaseModel)

NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 60
PAGE_ITEMS = 200


class Page(BaseModel):
    items: list[Any]
    next: str | None


def address(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and not parsed.userinfo and not parsed.query:
            return parsed
    raise BadInput("The address must look like http://HOST:PORT or https://HOST, with no password or query.")


def is_loopback(url: str) -> bool:
    host = address(url).host
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def escaped(text: object) -> str:
    """With its dots too, or a case called `..` would lead to its case base."""
    if text == "":
        raise BadInput("A name or id is empty. Give one.")
    return quote(str(text), safe="", errors="replace").replace(".", "%2E")


def at(*parts: object) -> str:
    """The path of these parts, under /v1."""
    for part in parts:
        if "/" in str(part):
            raise BadInput(f"{part!r} is not a name or id: it holds a slash.")
    return "/".join(["/v1", *map(escaped, parts)])


def require_writable(file: Path) -> None:
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise BadInput(f"{file} cannot be written. Name a file in a folder that you may write to.")


class Connection:
    def __init__(
        self, url: str, key: str, timeout: float, retries: int, transport: httpx2.BaseTransport | None
    ) -> None:
        if not (key.isascii() and key.isprintable()):
            raise BadInput("The key holds a character that no key has. Copy it again.")
        self.url, self.retries = str(address(url)).rstrip("/"), retries
        self.http = httpx2.Client(
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 10)),
            # The server closes a connection that idles for 5 s, and a request that meets that is lost.
            limits=httpx2.Limits(keepalive_expiry=2),
            # A proxy named in the environment has no business with a key for this machine.
            trust_env=not is_loopback(url),
            transport=transport,
        )

    def get(self, shape: type[T], path: str, **query: Any) -> T:
        return self.read(shape, self.call("GET", path, query=query))

    def post(self, shape: type[T], path: str, body: Mapping[str, Any] | None = None) -> T:
        return self.read(shape, self.call("POST", path, body))

    def upload(self, shape: type[T], path: str, file: IO[bytes], form: Mapping[str, Any]) -> T:
        data = plain(given(**form))
        return self.read(shape, self.call("POST", path, data=data, files={"file": ("upload", file)}))

    def pages(self, shape: type[T], path: str, **query: Any) -> Iterator[T]:
        """Every item of a list. A page is fetched when it is reached."""
        while True:
            page = self.get(Page, path, **query, limit=PAGE_ITEMS)
            yield from (self.read(shape, item) for item in page.items)
            if page.next is None:
                return
            query["cursor"] = page.next

    def read(self, shape: type[T], document: Any) -> T:
        try:
            return shape.model_validate(document)
        except ValidationError as error:
            raise self._stranger() from error

    def _stranger(self) -> Unreachable:
        return Unreachable(
            f"What answers at {self.url} is not casetwin, or is a release that this client does not know. "
            "Check the address."
        )

    def call(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        idempotency_key: str | None = None,
        **request: Any,
    ) -> Any:
        """The answer's JSON, or None if it has none."""
        headers = given(**{"Idempotency-Key": idempotency_key})
        if body is not None:
            headers["Content-Type"], request["content"] = "application/json", dumps(body)
        reply = self._send(method, path, headers=headers, **request)
        try:
            return orjson.loads(reply.content) if reply.content else None
        except orjson.JSONDecodeError:
            raise self._stranger() from None

    def download(self, path: str, to: Path, **query: Any) -> None:
        """`to` appears, or is replaced, only once all of it has come."""
        require_writable(to)
        draft = to.with_name(f".{to.name}.{random.getrandbits(32):08x}")
        try:
            with closing(self._send("GET", path, query=query, stream=True)) as reply, self._translated():
                with draft.open("wb") as file:
                    file.writelines(reply.iter_bytes())
                draft.replace(to)
        finally:
            draft.unlink(missing_ok=True)

    def _send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        stream: bool = False,
        **parts: Any,
    ) -> httpx2.Response:
        """A request that may have been acted on is sent again only if acting twice does no harm."""
        # httpx parses the address again for a base address, and again for parameters, even empty ones.
        params = plain(given(**query)) if query else None
        request = self.http.build_request(method, self.url + path, params=params, **parts)
        harmless = method in ("GET", "PUT") or "Idempotency-Key" in request.headers
        with self._translated(harmless):
            for attempt in count():
                may_retry = attempt < self.retries
                pause = min(FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(1, 1.5), LONGEST_PAUSE_SECONDS)
                try:
                    reply = self.http.send(request, stream=stream)
                except httpx2.TransportError as error:
                    if not (may_retry and (harmless or isinstance(error, NEVER_SENT))):
                        raise
                else:
                    if reply.is_success:
                        break
                    reply.read()
                    pause = max(pause, _retry_after(reply))
                    if not (may_retry and _may_pass(reply, harmless) and pause <= LONGEST_PAUSE_SECONDS):
                        raise self._refusal(reply)
                time.sleep(pause)
        return reply

    @contextmanager
    def _translated(self, harmless: bool = True) -> Iterator[None]:
        try:
            yield
        except httpx2.RequestError as error:
            remedy = (
                "Check the address, and that the service is running."
                if harmless or isinstance(error, NEVER_SENT)
                else "The request may have been carried out: look before you repeat it."
            )
            cause = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(f"No answer from {self.url} ({cause}). {remedy}") from error

    def _refusal(self, reply: httpx2.Response) -> Refused:
        detail = _detail(reply) or (
            f"{self.url} answered {reply.status_code} {reply.reason_phrase}, and not as casetwin does. "
            "Check the address, and any proxy in front of it."
        )
        return Refused(detail, reply.status_code, reply.headers.get("x-request-id"))


def _detail(reply: httpx2.Response) -> str | None:
    if reply.headers.get("content-type", "").startswith("application/problem+json"):
        with suppress(ValueError, LookupError, TypeError):
            return str(reply.json()["detail"])
    return None


def _may_pass(reply: httpx2.Response, harmless: bool) -> bool:
    """A 429 comes before any work. Our own 502 and 504 are of a black box that was retried already."""
    status = reply.status_code
    return status == 429 or (harmless and (status == 503 or (status in (502, 504) and not _detail(reply))))


def _retry_after(reply: httpx2.Response) -> float:
    asked = reply.headers.get("retry-after", "")
    if asked.isdecimal():
        return int(asked)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds()
    return 0
