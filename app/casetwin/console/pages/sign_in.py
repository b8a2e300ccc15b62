import re

from anyio import to_thread
from fastapi import Response

from casetwin.console import sessions
from casetwin.console.visits import SESSION, Anonymous, SignedIn, Visit, page_router

router = page_router()

FORM_BYTES = 16_384
_is_local = re.compile(r"/(?:[a-z][\w./?&=%+:-]*)?", re.ASCII).fullmatch


@router.get("/sign-in")
def sign_in_page(visit: Anonymous) -> Response:
    return visit.set_cookie(visit.page("sign_in"), SESSION, visit.token, sessions.SESSION_SECONDS)


@router.post("/sign-in", max_body_size=FORM_BYTES)
async def sign_in(visit: Anonymous) -> Response:
    request, secret, wanted = visit.request, visit.form.text("key") or "", visit.form.text("next") or "/"
    with visit.attempt():
        address = request.client.host if request.client else ""
        request.scope["key"] = await request.app.state.sign_in(secret, address)
        token = await to_thread.run_sync(_begin, visit, secret)
        response = visit.go(wanted if _is_local(wanted) else "/")
        return visit.set_cookie(response, SESSION, token, sessions.SESSION_SECONDS)
    return sign_in_page(visit)


def _begin(visit: Visit, secret: str) -> str:
    """The token is always a new one: whoever knew the old one gains nothing."""
    with visit.service.change() as db:
        sessions.end(db, visit.token)
        return sessions.begin(db, secret)


@router.post("/sign-out")
def sign_out(visit: SignedIn) -> Response:
    with visit.service.change() as db:
        sessions.end(db, visit.token)
    return visit.set_cookie(visit.go("/sign-in"), SESSION, "", 0)
