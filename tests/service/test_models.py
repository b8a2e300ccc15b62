import pytest

import making
from making import predict, predict_all, train
from servers import ok, refused, until

HOUSE = {"area": 120.5, "age": 30, "district": "north"}


def test_a_later_version_inherits_and_waits_for_promotion(api, name):
    making.model(api, name, making.houses(150), features=["area", "age"])
    path = f"/v1/models/{name}"
    ok(api.post(f"/v1/case-bases/{name}/cases", json={"cases": making.houses(50, seed=1)}))
    second = train(api, name, black_box={"algorithm": "random_forest"}, policy={"min_confidence": 0.6})
    first = ok(api.get(f"{path}/versions/1"))
    assert (first["revision"], first["facts"]["cases"], second["revision"], second["facts"]["cases"]) == (
        1,
        150,
        2,
        200,
    )
    assert second["recipe"]["features"] == ["area", "age"]
    assert (
        second["facts"]["tolerance"] == first["facts"]["tolerance"]
        and second["facts"]["tolerance_is_default"]
    )

    def answering(**options):
        answer = predict(api, name, HOUSE, **options)
        return answer["version"], answer["threshold"]

    assert (answering(), answering(version=2)) == ((1, 0.8), (2, 0.6))
    ok(api.post(f"{path}/promote", json={"version": 2}))
    assert answering() == (2, 0.6)
    ok(api.post(f"{path}/rollback"))
    assert answering() == (1, 0.6)
    refused(api.post(f"{path}/rollback"), 409, "Promote")
    actions = [event["action"] for event in ok(api.get("/v1/events"))["items"] if event["subject"] == name]
    assert actions[:2] == ["model.rolled_back", "model.promoted"]


def test_a_policy_changes_without_training(api, name):
    making.model(api, name, making.loans(800))
    rows, path = making.loans(500, seed=1), f"/v1/models/{name}/policy"

    def under(policy):
        return ok(api.put(path, json=policy)), predict_all(api, name, rows, cases=0, mode="shadow")

    _, answers = under({"min_confidence": 0.5, "by_label": {"bad": {"min_confidence": 0.99}}})
    assert {(a["solution"], a["threshold"]) for a in answers} == {("good", 0.5), ("bad", 0.99)}
    _, answers = under({"review_budget": 0.3})
    assert sum(a["decision"] == "review" for a in answers) / len(rows) == pytest.approx(0.3, abs=0.08)
    certified, answers = under({"max_error_rate": 0.06})
    wrong = [
        a["solution"] != r["repaid"] for a, r in zip(answers, rows, strict=True) if a["decision"] == "accept"
    ]
    assert len(wrong) > 150 and sum(wrong) / len(wrong) < 0.075
    what_if = ok(api.get(f"/v1/models/{name}/what-if", params={"threshold": certified["threshold"]}))
    assert what_if["error_rate"] < 0.06 and 0 < what_if["share_reviewed"] < 1
    hopeless, answers = under({"max_error_rate": 0.0001})
    assert "more cases" in hopeless["notes"][0] and {a["decision"] for a in answers} == {"review"}
    refused(api.put(path, json={"by_label": {"fine": {"min_confidence": 0.9}}}), 422, "fine", "good")
    refused(api.put(path, json={"min_confidence": 0.5, "review_budget": 0.1}), 422, "only one")


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ({"case_base": "nowhere"}, 404, ["nowhere"]),
        ({"case_base": None}, 422, ["case_base"]),
        ({"tolerance": {"absolute": 1}}, 422, ["tolerance", "regression"]),
        ({"features": ["incom"]}, 422, ["incom", "income"]),
        ({"features": ["repaid"]}, 422, ["repaid", "target"]),
        ({"twin": {"weights": {"colour": 1}}}, 422, ["colour"]),
        ({"twin": {"options": {"alpha": 1}}}, 422, ["alpha"]),
        ({"twin": {"reasoner": "confcbr"}}, 422, ["confcbr"]),
        ({"black_box": {"kind": "supplied", "solution_column": "job"}}, 422, ["trained_on"]),
        ({"methd": "naive"}, 422, ["methd"]),
    ],
)
def test_a_bad_request_stores_no_model(api, loans, name, settings, status, words):
    refused(api.post("/v1/models", json={"name": name, "case_base": loans} | settings), status, *words)
    refused(api.get(f"/v1/models/{name}"), 404)


def test_a_failed_training_says_why_and_leaves_the_live_version(api, name):
    rows = making.loans(100)
    making.model(api, name, rows)
    policy = {"by_label": {"unheard of": {"min_confidence": 0.9}}}
    ok(api.post("/v1/models", json={"name": name, "policy": policy}), 202)
    failed = making.ended(api, name, 2)
    assert failed["status"] == "failed" and "unheard of" in failed["error"]
    assert predict(api, name, rows[0])["version"] == 1
    refused(api.post(f"/v1/models/{name}/promote", json={"version": 2}), 409, "failed")
    assert train(api, name)["policy"] is None


def test_a_cancelled_training_stops_and_the_next_one_runs(api, name):
    making.register(api, name, making.houses(30_000))
    ok(api.post("/v1/models", json={"name": name, "case_base": name, "black_box": {"algorithm": "mlp"}}), 202)
    path = f"/v1/models/{name}/versions/1"
    until(lambda: ok(api.get(path))["status"] == "training")
    refused(api.post(f"/v1/models/{name}/predict", json={"features": HOUSE}), 409, "no live version")
    assert ok(api.post(f"{path}/cancel"))["error"] == "Cancelled."
    making.model(api, f"{name}-next", making.loans(60))
    assert ok(api.get(path))["status"] == "failed"


def test_what_is_referred_to_is_not_deleted_by_accident(api, name):
    making.model(api, name, making.houses(80))
    train(api, name)
    answer, path = predict(api, name, HOUSE), f"/v1/models/{name}"
    refused(api.delete(f"{path}/versions/1"), 409, "live")
    refused(api.delete(f"/v1/case-bases/{name}"), 409)
    ok(api.delete(f"{path}/versions/2"), 204)
    assert train(api, name)["version"] == 3
    refused(api.delete(path), 409, "with_predictions")
    ok(api.delete(path, params={"with_predictions": True}), 204)
    refused(api.get(f"/v1/predictions/{answer['id']}"), 404)
    refused(api.post(f"{path}/predict", json={"features": HOUSE}), 404)
    ok(api.delete(f"/v1/case-bases/{name}"), 204)


def test_answers_survive_a_restart_and_a_small_memory_budget(start):
    server = start()
    asked = {"houses": making.houses(120), "loans": making.loans(120)}
    for name, rows in asked.items():
        making.model(server.api, name, rows, black_box={"algorithm": "gradient_boosting"})

    def answers(api):
        return [
            predict(api, name, rows[at]) | {"id": None} for at in range(3) for name, rows in asked.items()
        ]

    before = answers(server.api)
    server.kill()
    assert answers(start("--no-jobs", model_memory_mb=1).api) == before
