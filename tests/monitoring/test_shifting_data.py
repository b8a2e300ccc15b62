"""The whole loop, over HTTP, on data whose distribution shifts."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from standardwebhooks import Webhook

import making
from servers import ok, until


@pytest.fixture
def receiver(server):
    """A webhook's address, and the messages that reached it with a good signature."""
    messages, signature = [], Webhook(server.env["CASETWIN_SECRET_WEBHOOK"])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            messages.append(signature.verify(body, dict(self.headers)))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}", messages
        listener.shutdown()


def after_the_shift(count, seed):
    """Most applicants are now self-employed, and they repay only from a far higher income."""
    rng, rows = np.random.default_rng(seed), making.loans(count, seed + 100)
    for row in rows:
        if row["job"] == "self-employed" or rng.random() < 0.6:
            bad = row["income"] - 1.5 * row["debt"] + rng.normal(0, 7) < 42
            row |= {"job": "self-employed", "repaid": "bad" if bad else "good"}
    return rows


class World:
    """Asks for predictions, and knows their truth."""

    def __init__(self, server, name):
        self.api, self.reviewer, self.name = server.api, server.client_with("review"), name
        self.truths = {}

    def ask(self, rows):
        answers = making.predict_all(self.api, self.name, rows)
        self.truths |= {answer["id"]: row["repaid"] for answer, row in zip(answers, rows, strict=True)}
        return answers

    def error(self, answers, decision=None):
        chosen = [answer for answer in answers if decision in (None, answer["decision"])]
        return np.mean([answer["solution"] != self.truths[answer["id"]] for answer in chosen])

    def review(self):
        """Empty the queue, and give the ids that were in it."""
        seen = set()
        while (
            reply := self.reviewer.post("/v1/reviews/claim", json={"model": self.name})
        ).status_code != 204:
            item = ok(reply)
            truth = self.truths[id_ := item["prediction_id"]]
            verdict = {"verdict": "correct", "solution": truth}
            verdict = {"verdict": "confirm"} if item["solution"] == truth else verdict
            ok(self.reviewer.post(f"/v1/reviews/{id_}/verdict", json=verdict | {"claim": item["claim"]}))
            seen.add(id_)
        return seen

    def tell(self, answers):
        outcomes = [{"id": answer["id"], "solution": self.truths[answer["id"]]} for answer in answers]
        ok(self.api.post(f"/v1/models/{self.name}/outcomes", json={"outcomes": outcomes}))


def test_a_shift_is_signalled_and_learned_from(api, server, look, receiver, name):
    url, messages = receiver
    model, world = f"/v1/models/{name}", World(server, name)
    making.model(api, name, making.loans(600), black_box={"algorithm": "gradient_boosting"}, audit_rate=0.2)
    ok(api.put(f"{model}/webhook", json={"url": url, "secret": "webhook"}))

    def told(kind):
        return [message["data"] for message in messages if message["type"] == kind]

    # Before the shift, the errors are mostly routed to review, and the audits bear the promise out.
    usual = world.ask(making.loans(400, seed=1))
    assert world.error(usual, "review") > 3 * world.error(usual, "accept")
    reviewed = world.review()
    assert reviewed > {answer["id"] for answer in usual if answer["decision"] == "review"}
    until(lambda: look(name)["promise"]["status"] == "holding")
    total = look(name)["total"]
    assert total["accuracy"]["value"] == pytest.approx(1 - world.error(usual), abs=0.1)
    assert total["drifted"] == []
    until(lambda: len(messages) == len(reviewed))

    # The shifted queries look familiar, so only their drift shows until the outcomes come.
    shifted = world.ask(after_the_shift(2000, seed=2))
    assert world.error(shifted, "accept") > 0.25
    document = look(name)
    assert (document["total"]["drifted"], document["promise"]["status"]) == (["job"], "holding")
    world.tell(shifted[:1000])
    [alarm] = until(lambda: told("promise.broken"))
    assert (alarm["model"], alarm["version"]) == (name, 1)
    assert "promise is broken" in alarm["summary"]
    assert [check["label"] for check in alarm["checks"]] == [None, None]
    world.tell(shifted[1000:])
    until(lambda: look(name)["promise"]["checks"][0]["realised_error"]["known"] > 1000)
    document = look(name, segment="job")
    assert document["promise"]["status"] == "broken"
    excess = {segment["name"]: segment["overconfidence"] for segment in document["segments"]}
    assert excess["self-employed"]["interval"][0] > 0.1 > excess["employed"]["value"]

    # Retaining trains a version that does better on the withheld outcomes, and then on new queries.
    retained = ok(api.post(f"{model}/retain", json={"verdicts": True}))
    assert retained["added"] + retained["withheld"] == len(reviewed) + len(shifted)
    assert making.ended(api, name, retained["version"])["status"] == "ready"
    trial = ok(api.get(f"{model}/versions/2/trial"))
    assert {measure["name"]: measure["change"] for measure in trial["measures"]}["accuracy"] == "better"
    ok(api.post(f"{model}/promote", json={"version": 2}))
    later = world.ask(after_the_shift(1000, seed=3))
    assert world.error(later) < world.error(shifted) / 2
    assert world.error(later, "accept") < 0.1
    world.tell(later)
    until(lambda: look(name)["promise"]["status"] == "holding")
    # By now the model has more truths than monitoring reads, so this is an estimate from a sample.
    accuracy = look(name, version=2)["total"]["accuracy"]["value"]
    assert accuracy == pytest.approx(1 - world.error(later), abs=0.025)
    assert len(told("promise.broken")) == 1
