"""What every page has in common: its session, its form, its headers and how it fails."""

import hmac
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Annotated, Any, TypeAlias
from urllib.parse import quote, unquote, urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError

from casetwin.console import sessions
from casetwin.console.forms import Form
from casetwin.console.rendering import templates
from casetwin.files.limits import COLUMNS
from casetwin.keys.key import Key, Role
from casetwin.problems import Forbidden, Invalid, NotSignedIn, Problem
from casetwin.service import Service
from casetwin.web.access import caller
from casetwin.web.errors import as_problem, describe
from casetwin.web.shapes import Paging

SESSION, NOTICE = "casetwin_session", "casetwin_notice"
NOTICE_BYTES = 3000
MOST_FIELDS = 2 * COLUMNS + 100
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Visit:
    """One request for a page."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.service: Service = request.app.state.service
        # Before signing in, the token names no session and only ties the form to the browser.
        self.token = request.cookies.get(SESSION) or sessions.new_token()
        self.form = Form(request.query_params)
        self.notice = unquote(request.cookies.get(NOTICE, ""))
        self.failure: Problem | None = None

    @property
    def key(self) -> Key:
        key: Key = self.request.scope["key"]
        return key

    @property
    def csrf(self) -> str:
        return sessions.derive(self.token, "csrf")

    def paging(self, limit: int = 50) -> Paging:
        return Paging(self.form.text("cursor"), limit)

    async def read_form(self) -> None:
        if self.request.method == "POST":
            form = Form(await self.request.form(max_files=1, max_fields=MOST_FIELDS))
            ours = self.request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
            if not (ours and hmac.compare_digest(str(form.typed("csrf")).encode(), self.csrf.encode())):
                raise Forbidden("This form is from another session or site. Load its page again.")
            self.form = form

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A failure that the user can mend ends the block, and the next page shown tells of it."""
        try:
            yield
        except Exception as error:
            self.failure = _mendable(error)

    def take_failure(self, action: str | None = None) -> Problem | None:
        """The failure, once: for the form that posted to `action`, or else for the top of the page."""
        if action is not None and action.partition("?")[0] != self.request.url.path:
            return None
        failure, self.failure = self.failure, None
        return failure

    def page(self, template: str, /, **context: object) -> Response:
        status = self.failure.status if self.failure else 200
        common = {"visit": self, "key": self.request.scope.get("key"), "typed": self.form.typed}
        response = HTMLResponse(templates.get_template(f"{template}.html").render(common | context), status)
        if self.notice:
            response.delete_cookie(NOTICE)
        return response

    def go(self, path: str, /, *notice: str, **query: object) -> Response:
        """A redirect, with sentences for the page that follows to show."""
        asked = urlencode({name: value for name, value in query.items() if value is not None})
        response = RedirectResponse(f"{path}?{asked}" if asked else path, 303)
        if notice:
            self.set_cookie(response, NOTICE, quote(" ".join(notice), safe="")[:NOTICE_BYTES], 60)
        return response

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> Response:
        secure = self.request.url.scheme == "https"
        response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")
        return response


def _mendable(error: Exception) -> Problem:
    """The problem that an exception is. Our own faults go on to the gate, which logs them."""
    if isinstance(error, ValidationError | RequestValidationError):
        return Invalid(describe(error.errors()).replace("The body: ", "The form: "))
    if problem := as_problem(error):
        return problem
    raise error


class PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                response = await handler(request)
            except Exception as error:
                response = _failed(Visit(request), _mendable(error))
            finally:
                await request.close()
            response.headers.update(HEADERS)
            return response

        return handle


def _failed(visit: Visit, problem: Problem) -> Response:
    if isinstance(problem, NotSignedIn):
        url = visit.request.url
        wanted = f"{url.path}?{url.query}".rstrip("?") if visit.request.method == "GET" else "/"
        return visit.go("/sign-in", next=None if wanted == "/" else wanted)
    visit.failure = problem
    return visit.page("failure", title=HTTPStatus(problem.status).phrase)


def page_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=PageRoute, include_in_schema=False)


async def _anonymous(request: Request) -> Visit:
    visit = Visit(request)
    await visit.read_form()
    return visit


def _holding(*roles: Role) -> Callable[[Request], Awaitable[Visit]]:
    async def admit(request: Request) -> Visit:
        """No page declares a body, so nothing is read before the session and the role are checked."""
        visit = Visit(request)
        key_digest = await visit.service.recent(sessions.key_digest, visit.token)
        request.scope["key"] = await request.app.state.sign_in.by_digest(key_digest)
        caller(request, *roles)
        await visit.read_form()
        return visit

    return admit


Anonymous: TypeAlias = Annotated[Visit, Depends(_anonymous)]
Admin: TypeAlias = Annotated[Visit, Depends(_holding())]
Predicting: TypeAlias = Annotated[Visit, Depends(_holding("predict"))]
Reviewing: TypeAlias = Annotated[Visit, Depends(_holding("review"))]
SignedIn: TypeAlias = Annotated[Visit, Depends(_holding("predict", "review"))]
