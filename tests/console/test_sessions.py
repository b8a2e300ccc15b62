import re
import socket
import time

import pytest
from sqlalchemy import select

from casetwin.console import chores
from casetwin.console.routes import PARTS
from casetwin.console.tables import sessions
from casetwin.console.visits import SESSION
from casetwin.keys.actions import digest
from servers import ok, until

ROUTES = [
    (method, route.path)
    for part in PARTS
    for route in part.router.routes
    for method in route.methods
    if route.path != "/sign-in"
]
FOR_ALL = r"/|/sign-out"
OPEN_TO = {
    "review": rf"{FOR_ALL}|/review.*",
    "predict": rf"{FOR_ALL}|/predictions.*|/models/\{{model\}}/(try|scorings.*)",
}


def ask(someone, method, path, **fields):
    path = re.sub(r"\{\w+\}", "999999", path)
    return someone.post(path, **fields) if method == "POST" else someone.get(path)


def test_every_page_needs_a_session(server, visitor):
    stranger = visitor(server)
    for method, path in ROUTES:
        assert ask(stranger, method, path).headers["location"].startswith("/sign-in"), path


def test_a_key_in_a_header_is_no_session(api):
    assert api.get("/keys").headers["location"] == "/sign-in?next=%2Fkeys"


@pytest.mark.parametrize("role", OPEN_TO)
def test_a_role_reaches_only_its_own_pages(server, visitor, make_key, role):
    someone = visitor(server, make_key(role)["key"])
    for method, path in sorted(ROUTES, key=lambda route: route[1] == "/sign-out"):
        allowed = re.fullmatch(OPEN_TO[role], path) is not None
        reply = ask(someone, method, path)
        assert (reply.status_code != 403) == allowed and reply.status_code < 500, path


def test_every_form_needs_the_token_of_its_own_session(server, visitor, admin):
    other = visitor(server, server.key)
    for path in ["/sign-in", *(path for method, path in ROUTES if method == "POST")]:
        for token in ("", "é", other.csrf):
            assert ask(admin, "POST", path, csrf=token, key=server.key).status_code == 403, path


def test_a_form_from_another_site_is_refused_even_with_the_token(admin):
    reply = admin.http.post("/sign-out", data={"csrf": admin.csrf}, headers={"Sec-Fetch-Site": "same-site"})
    assert reply.status_code == 403


def test_a_wrong_key_is_told_so_and_not_echoed(server, visitor):
    stranger = visitor(server)
    reply = stranger.post("/sign-in", key="not-the-key")
    assert reply.status_code == 401 and "unknown or revoked" in stranger.alert(reply)
    assert "not-the-key" not in reply.text


def test_signing_in_gives_a_new_guarded_cookie(server, visitor):
    someone = visitor(server)
    before = someone.http.cookies[SESSION]
    cookie = someone.post("/sign-in", key=server.key).headers["set-cookie"]
    assert before not in cookie
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert "Secure" in someone.get("/sign-in", headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]


def test_signing_in_leads_only_to_the_console(server, visitor):
    assert visitor(server).go("/sign-in", key=server.key, next="/review?model=a") == "/review?model=a"
    for elsewhere in ("//example.org", "/\\example.org", "https://example.org", "/\t/example.org"):
        assert visitor(server).go("/sign-in", key=server.key, next=elsewhere) == "/"


def test_only_digests_are_stored(server, service, admin):
    token = admin.http.cookies[SESSION]
    with service.db.read() as db:
        stored = str(db.execute(select(sessions)).all())
    assert digest(token) in stored and token not in stored and server.key not in stored


def test_a_session_ends_on_the_server_when_its_user_signs_out(server, admin):
    cookie = {"Cookie": f"{SESSION}={admin.http.cookies[SESSION]}"}
    assert server.client(None).get("/keys", headers=cookie).status_code == 200
    admin.go("/sign-out")
    assert server.client(None).get("/keys", headers=cookie).status_code == 303


def test_a_session_expires_and_is_swept(service, admin):
    own = sessions.c.digest == digest(admin.http.cookies[SESSION])
    with service.db.write() as db:
        db.execute(sessions.update().where(own).values(expires=time.time() - 1))
    until(lambda: admin.get("/keys").status_code == 303)
    chores.sweep(service)
    with service.db.read() as db:
        assert db.execute(select(sessions).where(own)).first() is None


def test_a_session_ends_with_its_key(server, visitor, make_key, admin):
    key = make_key("review")
    reviewer = visitor(server, key["key"])
    assert reviewer.get("/review").status_code == 200
    admin.go(f"/keys/{key['id']}/revoke")
    assert reviewer.get("/review").status_code == 303


def test_any_replica_knows_a_session_unless_the_admin_key_has_changed(start, visitor):
    first = start("--no-jobs")
    made = ok(first.api.post("/v1/keys", json={"name": "second admin", "role": "admin"}))
    second = start("--no-jobs", admin_key="another-admin-key-of-the-test-suite")
    for key, status in ((made["key"], 200), (first.key, 303)):
        cookie = {"Cookie": f"{SESSION}={visitor(first, key).http.cookies[SESSION]}"}
        assert second.client(None).get("/keys", headers=cookie).status_code == status


def test_an_upload_without_a_session_is_answered_before_its_body_is_sent(server):
    head = (
        "POST /uploads HTTP/1.1\r\nHost: console\r\n"
        "Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 1000000\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.api.base_url.port), timeout=60) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 303")


def test_pages_carry_a_strict_policy_and_stay_out_of_openapi(api, admin):
    for path in ("/", "/sign-in", "/models/absent"):
        headers = admin.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"] and headers["cache-control"] == "no-store"
    assert not set(ok(api.get("/openapi.json"))["paths"]) & {path for _, path in ROUTES}
