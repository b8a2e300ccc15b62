import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sqlalchemy import create_engine, text
from standardwebhooks import Webhook, WebhookVerificationError

from making import houses, loans, predict, predict_all
from servers import ok, refused, until


class Receiver(ThreadingHTTPServer):
    """Notes each call, and answers with `status` once `answering` is set."""

    def __init__(self, status):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.calls, self.answering = status, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.answering.set()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
        self.server.calls.append((body, dict(self.headers), self.path))
        self.server.answering.wait()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def listen(api):
    """Gives a model a webhook, and the receiver behind it."""
    with ExitStack() as stack:

        def listen(model, status=200):
            receiver = stack.enter_context(Receiver(status))
            threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(receiver.shutdown)
            stack.callback(receiver.answering.set)
            ok(api.put(f"/v1/models/{model}/webhook", json={"url": receiver.url, "secret": "webhook"}))
            stack.callback(api.delete, f"/v1/models/{model}/webhook")
            return receiver

        yield listen


def confirm(api, model, row, **options):
    made = predict(api, model, row, **options)
    return ok(api.post(f"/v1/reviews/{made['id']}/verdict", json={"verdict": "confirm", "comment": "größer"}))


def undelivered(api, model, **params):
    return ok(api.get(f"/v1/models/{model}/webhook/messages", params=params))["items"]


def test_a_verdict_arrives_signed(server, api, pricing, listen):
    receiver, checker = listen(pricing), Webhook(server.env["CASETWIN_SECRET_WEBHOOK"])
    verdict = confirm(api, pricing, houses(1)[0], reference="order-1")
    until(lambda: ok(api.get(f"/v1/models/{pricing}/webhook"))["last_delivered"])
    [(body, headers, _)] = receiver.calls
    message = checker.verify(body, headers)
    assert (message["type"], message["data"]) == ("review.verdict", verdict)
    assert verdict["reference"] == "order-1" and undelivered(api, pricing) == []
    with pytest.raises(WebhookVerificationError):
        checker.verify(body.replace(b"confirm", b"correct"), headers)


def test_a_failure_is_listed_tried_again_given_up_and_retried_on_request(server, api, pricing, listen):
    receiver = listen(pricing, status=307)
    confirm(api, pricing, houses(1)[0])
    until(lambda: undelivered(api, pricing)[0]["attempts"] == 2)
    assert "307" in undelivered(api, pricing, status="pending")[0]["error"]
    # The waits add up to more than a day, so they are skipped.
    engine = create_engine(server.database_url)
    with engine.begin() as db:
        db.execute(text("UPDATE messages SET attempts = 9, due = 1"))
    engine.dispose()
    [failed] = until(lambda: undelivered(api, pricing, status="failed"))
    assert ok(api.get(f"/v1/models/{pricing}/webhook"))["failed"] == 1

    receiver.status = 204
    assert ok(api.post(f"/v1/models/{pricing}/webhook/retry")) == {"messages": 1}
    until(lambda: not undelivered(api, pricing))
    assert {(headers["webhook-id"], path) for _, headers, path in receiver.calls} == {(failed["id"], "/hook")}


def test_an_endpoint_that_hangs_holds_up_no_other(api, pricing, doubting, listen):
    dead, alive = listen(pricing), listen(doubting)
    dead.answering.clear()
    confirm(api, pricing, houses(1)[0])
    until(lambda: dead.calls)
    confirm(api, doubting, loans(1)[0])
    until(lambda: alive.calls)
    assert undelivered(api, pricing)[0]["attempts"] == 0


def test_the_caller_hears_of_an_expired_review(api, doubting, listen):
    receiver = listen(doubting)
    [made] = predict_all(api, doubting, loans(1))
    ok(api.patch(f"/v1/models/{doubting}", json={"review_expiry": 0.01}))
    [(body, _, _)] = until(lambda: receiver.calls)
    assert b"review.expired" in body and made["id"].encode() in body


def test_messages_go_with_their_prediction_and_a_webhook_with_its_model(api, doubting, listen):
    listen(doubting, status=410)
    for reference in "erased", "kept":
        verdict = confirm(api, doubting, loans(1)[0], reference=reference)
    until(lambda: len(undelivered(api, doubting, status="failed")) == 2)
    ok(api.post("/v1/erasures", json={"model": doubting, "reference": "erased"}))
    assert [one["prediction_id"] for one in undelivered(api, doubting)] == [verdict["prediction_id"]]
    ok(api.delete(f"/v1/models/{doubting}", params={"with_predictions": True}))


def test_a_webhook_needs_an_allowed_host_and_a_secret_that_can_sign(api, pricing):
    address = f"/v1/models/{pricing}/webhook"
    with Receiver(200) as receiver:
        unlisted = receiver.url.replace("127.0.0.1", "localhost")
        refused(api.put(address, json={"url": unlisted, "secret": "webhook"}), 422, "CASETWIN_ALLOWED_HOSTS")
        refused(api.put(address, json={"url": receiver.url, "secret": "no"}), 422, "CASETWIN_SECRET_NO")
        refused(api.put(address, json={"url": receiver.url, "secret": "remote"}), 422, "whsec_")
    refused(api.get(address), 404, "no webhook")
