"""Every route in the OpenAPI document, with every kind of key."""

import json
import re

import pytest

import making
from servers import ok, until

OPEN = {"live", "ready"}
# Every other operation is for admins alone, so a new route is closed until it is listed here.
PREDICT = {
    "predict", "predict_batch", "list_predictions", "get_prediction", "invocations", "infer", "infer_version",
    "model_metadata", "version_metadata", "model_ready", "version_ready", "server_metadata", "server_live",
    "server_ready", "score_file", "get_scoring", "get_scored_file", "delete_scoring", "get_job", "cancel_job",
    "record_outcome", "record_outcomes", "record_outcomes_from_file", "get_metrics",
}  # fmt: skip
REVIEW = {
    "count_reviews", "claim_next_review", "get_review", "claim_review", "release_review", "skip_review",
    "give_verdict",
}  # fmt: skip
EITHER = {"list_models", "get_model", "list_reviews", "list_verdicts"}


@pytest.fixture(scope="module")
def operations(api):
    """Each operation's name, method and path."""
    paths = ok(api.get("/openapi.json"))["paths"]
    return [(about["operationId"], method, path) for path in paths for method, about in paths[path].items()]


def statuses(client, operations, **names):
    """The body is empty and the names are of nothing, so an allowed call changes nothing."""

    def fill(path):
        return re.sub(r"\{(\w+)\}", lambda part: names.get(part[1], "2000000000"), path)

    return {name: client.request(method, fill(path)).status_code for name, method, path in operations}


def test_without_a_live_key_only_health_answers(server, api, operations):
    revoked = ok(api.post("/v1/keys", json={"name": "gone", "role": "admin"}))
    for key, expected in ((revoked["key"], {401, 429}), (None, {401})):
        client = server.client(key)
        # Another loopback address, so that these failures do not count against the other tests.
        client.headers["X-Forwarded-For"] = "127.0.0.2"
        ok(api.delete(f"/v1/keys/{revoked['id']}"))
        found = statuses(client, operations)
        assert {name for name, status in found.items() if status not in expected} == OPEN


@pytest.mark.parametrize(("role", "own"), [("predict", PREDICT), ("review", REVIEW)])
def test_a_role_reaches_only_its_own_routes(server, operations, role, own):
    found = statuses(server.client_with(role, models=["2000000000"]), operations)
    assert {name for name, status in found.items() if status != 403} == OPEN | EITHER | own


def test_an_admin_reaches_every_route(api, operations):
    harmless = [operation for operation in operations if operation[0] != "claim_next_review"]
    assert set(statuses(api, harmless).values()) <= {200, 404, 422}


@pytest.mark.parametrize("role", ["predict", "review"])
def test_a_key_for_another_model_learns_nothing_of_this_one(server, api, operations, loans, role):
    answer = making.predict(api, loans, {"income": 9000, "debt": 1, "job": "retired"})
    stranger = server.client_with(role, models=["another"])
    about_it = [(name, method, path) for name, method, path in operations if "{model}" in path]
    assert set(statuses(stranger, about_it, model=loans, version="1").values()) == {403}

    bodies = {"outcome": {"solution": "good"}, "verdict": {"verdict": "confirm"}, "release": {"claim": "a"}}
    for _, method, path in operations:
        if path.startswith(("/v1/predictions/{id}", "/v1/reviews/{id}")):
            body = bodies.get(path.rpartition("/")[2].replace("skip", "release"))
            assert stranger.request(method, path.format(id=answer["id"]), json=body).status_code in (403, 404)
        elif method == "get" and "{" not in path:
            listed = stranger.get(path).text
            assert loans not in listed and answer["id"] not in listed


def test_guessing_is_limited_and_locks_nobody_out(server):
    def call(key):
        return server.client(key).get("/v1/models", headers={"X-Forwarded-For": "127.0.0.3"})

    ok(call(server.key))
    guesser = server.client("guess")
    guesser.headers["X-Forwarded-For"] = "127.0.0.3"
    assert any(guesser.get("/v1/models").status_code == 429 for _ in range(250))
    ok(call(server.key))


def test_logs_are_structured_and_hold_no_secret_or_value(start):
    server = start(log_level="debug")
    rows = [
        row | {"job": f"secret-{row['job']}"} for row in making.loans(60, labels=("secret-yes", "secret-no"))
    ]
    making.model(server.api, "loans", rows)
    key = ok(server.api.post("/v1/keys", json={"name": "caller", "role": "predict"}))["key"]
    making.predict(server.client(key), "loans", rows[0], reference="secret-reference")
    bad = server.api.post("/v1/models/loans/predict", json={"features": rows[0] | {"debt": "secret-debt"}})
    server.api.get("/v1/case-bases/loans/cases/secret-id?revision=secret-revision")
    server.client("secret-guess").get("/v1/models")
    until(lambda: '"status":401' in server.log.read_text())

    text = server.log.read_text()
    assert not any(secret in text for secret in ("secret-", key, server.key))
    lines = [json.loads(line) for line in text.splitlines() if not line.startswith(("Console:", "Docs:"))]
    [line] = [line for line in lines if line["request_id"] == bad.headers["x-request-id"]]
    assert (line["route"], line["status"]) == ("/v1/models/{model}/predict", 422)
