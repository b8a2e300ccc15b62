"""The only way out: calls to hosts that the operator allows, with secrets held in the environment."""

import asyncio
import os
import threading
from collections.abc import Mapping
from contextlib import aclosing
from functools import cache
from typing import Annotated, NamedTuple, TypeAlias

import httpx2
from pydantic import Field

from casetwin.limits import MB
from casetwin.problems import Invalid
from casetwin.settings import Settings

Url: TypeAlias = Annotated[str, Field(pattern=r"^https?://[!-~]+$", max_length=2000)]
SecretName: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$", max_length=100)]

PORTS = {"http": 80, "https": 443}


class CallFailed(Exception):
    """No whole reply came. The message is a clause, such as "could not be reached", with no secret in it."""


class CallTimedOut(CallFailed):
    pass


class ReplyTooLarge(CallFailed):
    pass


class Reply(NamedTuple):
    status: int
    body: bytes


def check_url(settings: Settings, url: str) -> httpx2.URL:
    """The address as it will be called, if that is allowed."""
    try:
        address = httpx2.URL(url)
    except (httpx2.InvalidURL, ValueError):
        address = httpx2.URL()
    if address.scheme not in PORTS or not address.raw_host or not 0 <= (address.port or 0) < 2**16:
        raise Invalid("`url` is not an address. Give one that starts with http:// or https://.")
    if address.userinfo:
        raise Invalid("`url` holds credentials, which would be stored and shown. Name a `secret` instead.")
    host = address.raw_host.decode().lower()
    host = f"[{host}]" if ":" in host else host
    with_port = f"{host}:{PORTS[address.scheme] if address.port is None else address.port}"
    if host not in settings.allowed_hosts and with_port not in settings.allowed_hosts:
        raise Invalid(f"casetwin may not call {with_port}. Add it to CASETWIN_ALLOWED_HOSTS.")
    return address


def secret(name: str) -> str:
    variable = f"CASETWIN_SECRET_{name.upper()}"
    if not (value := os.environ.get(variable, "").strip()):
        raise Invalid(f"There is no secret `{name}`. Set {variable} for the server and its workers.")
    if not (value.isascii() and value.isprintable()):
        raise Invalid(f"{variable} cannot go in a header. Set it to one line of ASCII.")
    return value


def post(
    settings: Settings,
    url: str,
    body: bytes,
    headers: Mapping[str, str],
    *,
    seconds: float,
    most_bytes: int = MB,
) -> Reply:
    """POST JSON, and wait `seconds` in all. A redirect is a reply like any other."""
    plain = {"Content-Type": "application/json", "Accept-Encoding": "identity", "User-Agent": "casetwin"}
    request = httpx2.Request("POST", check_url(settings, url), content=body, headers={**plain, **headers})
    loop, transport = _sender()
    call = asyncio.wait_for(_send(transport, request, most_bytes), seconds)
    try:
        return asyncio.run_coroutine_threadsafe(call, loop).result()
    except TimeoutError:
        raise CallTimedOut("did not answer in time") from None
    except httpx2.ConnectError:
        raise CallFailed("could not be reached, or its certificate is not trusted") from None
    except (httpx2.HTTPError, OSError) as error:
        raise CallFailed(f"broke off its reply ({type(error).__name__})") from None


@cache
def _sender() -> tuple[asyncio.AbstractEventLoop, httpx2.AsyncHTTPTransport]:
    """An event loop, since only cancelling bounds a reply that trickles.

    A bare transport, since it knows nothing of redirects, proxies or cookies.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="outbound", daemon=True).start()
    return loop, httpx2.AsyncHTTPTransport(limits=httpx2.Limits(max_connections=None, keepalive_expiry=1))


async def _send(transport: httpx2.AsyncHTTPTransport, request: httpx2.Request, most_bytes: int) -> Reply:
    body = bytearray()
    async with aclosing(await transport.handle_async_request(request)) as response:
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > most_bytes:
                raise ReplyTooLarge(f"sent a reply of more than {most_bytes:,} bytes")
    return Reply(response.status_code, bytes(body))
