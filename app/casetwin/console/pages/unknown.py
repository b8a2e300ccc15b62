"""The page for an address that leads nowhere."""

from fastapi import APIRouter, Response
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import Scope

from casetwin.console.visits import Anonymous, PageRoute
from casetwin.problems import NotFound
from casetwin.web.gate import KEYED


class BrowserRoute(PageRoute):
    """Leaves the API's addresses, other callers and the redirect from a trailing slash as they are."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        path = scope["path"].removeprefix(scope["root_path"])
        is_browsing = scope.get("method") == "GET" and "text/html" in Headers(scope=scope).get("accept", "")
        if is_browsing and not path.startswith(KEYED) and not path.endswith("/"):
            return super().matches(scope)
        return Match.NONE, {}


router = APIRouter(route_class=BrowserRoute, include_in_schema=False)


@router.get("/{path:path}")
def unknown_page(_: Anonymous) -> Response:
    raise NotFound("There is no page at this address.")
