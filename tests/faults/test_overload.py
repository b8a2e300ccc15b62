import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

from casetwin.limits import BODY_BYTES, MB, WAITING_BYTES
from servers import ok, refused, until


def test_large_bodies_past_the_budget_get_a_503_while_small_ones_pass(start):
    server = start("--no-jobs")
    head = (
        f"POST /v1/models/any/predict HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {server.key}\r\n"
        f"Content-Length: {BODY_BYTES}\r\nExpect: 100-continue\r\n\r\n"
    )

    def large():
        return server.api.post("/v1/models/any/predict", content=b" " * 2 * MB)

    with ExitStack() as stalled:
        for _ in range(WAITING_BYTES // BODY_BYTES):
            connection = stalled.enter_context(
                socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
            )
            connection.sendall(head.encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
        refused(reply := large(), 503, "too many requests")
        assert reply.headers["retry-after"] == "1"
        ok(server.api.get("/v1/models"))
    until(lambda: large().status_code == 422)
