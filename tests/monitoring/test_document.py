import time
from collections import Counter

import numpy as np
import pytest

import making
from servers import ok, refused, until


def send_outcomes(api, name, answers, rows, target="repaid"):
    outcomes = [{"id": one["id"], "solution": row[target]} for one, row in zip(answers, rows, strict=True)]
    ok(api.post(f"/v1/models/{name}/outcomes", json={"outcomes": outcomes}))


@pytest.fixture(scope="module")
def loans(api):
    """A model with an outcome for each of its predictions, and some shadow ones."""
    name, rows = making.model(api, "watched-loans", making.loans(600)), making.loans(900, seed=1)
    answers = making.predict_all(api, name, rows, cases=0)
    send_outcomes(api, name, answers, rows)
    strange = [row | {"income": 900} for row in rows[:300]]
    send_outcomes(api, name, making.predict_all(api, name, strange, mode="shadow", cases=0), strange)
    return name, list(zip(answers, rows, strict=True))


def check(figures, pairs):
    confidence = np.array([answer["confidence"] for answer, _ in pairs])
    right = np.array([answer["solution"] == row["repaid"] for answer, row in pairs])
    accepted = np.array([answer["decision"] == "accept" for answer, _ in pairs])
    assert (figures["predictions"], figures["due"]) == (len(pairs), len(pairs))
    assert figures["reviewed"] == (~accepted).sum()
    assert figures["confidence_histogram"] == np.histogram(confidence, 10, (0, 1))[0].tolist()
    expected = {
        "review_rate": (~accepted).mean(),
        "unfamiliar_share": np.mean(["unfamiliar" in answer["reasons"] for answer, _ in pairs]),
        "estimated_accuracy": confidence.mean(),
        "estimated_accepted_error": 1 - confidence[accepted].mean(),
        "outcome_share": 1,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    realised = {
        "accuracy": right.mean(),
        "accepted_error": 1 - right[accepted].mean(),
        "overconfidence": confidence.mean() - right.mean(),
    }
    for name, value in realised.items():
        assert figures[name]["value"] == pytest.approx(value)
        assert figures[name]["interval"][0] - 1e-9 <= value <= figures[name]["interval"][1] + 1e-9
    assert figures["waiting"] >= figures["reviewed"]
    assert figures["drifted"] == []


def test_the_figures_are_those_of_the_live_predictions(look, loans):
    name, pairs = loans
    document = look(name)
    check(document["total"], pairs)
    assert sum(bucket["predictions"] for bucket in document["buckets"]) == len(pairs)
    assert sum(band["accuracy"]["known"] for band in document["calibration"]) == len(pairs)
    assert document["queue"]["pending"] == document["total"]["waiting"]
    assert document["queue"]["oldest_age"] > 0
    assert (document["samples"], document["segments"]) == ([], None)
    assert until(lambda: look(name)["promise"]["status"] != "unknown")
    assert look(name)["promise"]["status"] == "holding"


def test_every_figure_is_also_given_by_label(look, loans):
    name, pairs = loans
    labels = look(name)["labels"]
    assert [figures["label"] for figures in labels] == ["good", "bad"]
    for figures in labels:
        check(figures, [pair for pair in pairs if pair[0]["solution"] == figures["label"]])


def test_every_figure_is_also_given_by_category(look, loans):
    name, pairs = loans
    segments = look(name, segment="job")["segments"]
    assert {figures["name"] for figures in segments} == {"employed", "self-employed", "retired"}
    for figures in segments:
        check(figures, [pair for pair in pairs if pair[1]["job"] == figures["name"]])


def test_a_number_divides_into_ranges(look, loans):
    name, pairs = loans
    first, *others = look(name, segment="income")["segments"]
    edge = float(first["name"].removeprefix("under "))
    assert first["predictions"] == sum(row["income"] < edge for _, row in pairs)
    assert first["predictions"] + sum(figures["predictions"] for figures in others) == len(pairs)


def test_a_column_that_is_no_feature_can_be_a_segment(api, look, name):
    making.register(api, name, [row | {"agent": "ann"} for row in making.houses()], ignore="agent")
    making.train(api, name, black_box={"algorithm": "linear"})
    rows = making.houses(40, seed=1)
    agents = [{"agent": "ann"}, {"agent": "<b>"}, {"agent": {"nested": 1}}, {}] * 10
    making.predict_all(api, name, [row | agent for row, agent in zip(rows, agents, strict=True)])
    document = look(name, segment="agent")
    found = {figures["name"]: figures["predictions"] for figures in document["segments"]}
    assert found == {"ann": 10, "<b>": 10, "(missing)": 20}
    assert document["labels"] is None


def test_drift_names_the_feature_and_the_segment_where_it_is(api, look, name):
    making.model(api, name, making.houses(500))
    rows = making.houses(600, seed=1)
    making.predict_all(api, name, [row | {"age": 75} if row["district"] == "north" else row for row in rows])
    document = look(name, segment="district")
    assert [feature["feature"] for feature in document["drift"] if feature["drifted"]] == ["age"]
    drifted = {figures["name"]: figures["drifted"] for figures in document["segments"]}
    assert drifted == {"north": ["age"], "south": [], "harbour": []}


def test_a_model_with_no_predictions_has_no_made_up_figures(api, look, name):
    document = look(making.model(api, name, making.loans()), segment="job")
    total = document["total"]
    assert (total["predictions"], total["review_rate"], total["drifted"]) == (0, None, None)
    assert total["accuracy"]["value"] is None
    assert total["accuracy"]["reason"]
    assert document["labels"] == document["segments"] == document["drift"] == document["calibration"] == []
    assert document["promise"]["status"] == "unknown"


@pytest.mark.parametrize("audit_rate", [0, 0.2])
def test_verdicts_count_by_their_chance_of_selection(api, look, name, audit_rate):
    making.model(api, name, making.loans(), audit_rate=audit_rate)
    answers = making.predict_all(api, name, making.loans(300, seed=1), cases=0)
    accepted = {answer["id"] for answer in answers if answer["decision"] == "accept"}
    # Every doubtful answer is wrong, and every accepted one right.
    while (reply := api.post("/v1/reviews/claim", json={"model": name})).status_code == 200:
        item = reply.json()
        verdict = {"verdict": "correct", "solution": "bad" if item["solution"] == "good" else "good"}
        verdict = {"verdict": "confirm"} if item["prediction_id"] in accepted else verdict
        ok(api.post(f"/v1/reviews/{item['prediction_id']}/verdict", json=verdict | {"claim": item["claim"]}))
    total = look(name)["total"]
    assert (total["outcome_share"], total["waiting"]) == (0, 0)
    if audit_rate:
        assert total["accuracy"]["value"] == pytest.approx(len(accepted) / 300)
    else:
        assert total["accuracy"]["value"] is None
        assert "no audits" in total["accuracy"]["reason"]


def test_young_predictions_stay_out_of_the_realised_figures(api, look, plant, name):
    making.model(api, name, making.loans(), outcome_delay=7200)
    now = time.time()
    old = [{"moment": now - 7400 - at * 900, "right": True} for at in range(100)]
    plant(name, old + [{"moment": now - at * 30, "right": False} for at in range(200)])
    for bucket in ("hour", "day"):
        document = look(name, bucket=bucket)
        total = document["total"]
        assert (total["predictions"], total["due"], total["outcome_share"]) == (300, 100, 1)
        assert total["accuracy"]["value"] == 1
    assert document["promise"]["status"] != "broken"


def test_outcomes_do_not_speak_for_a_time_that_has_none(api, look, plant, name):
    making.model(api, name, making.loans())

    def realised(**view):
        document = look(name, segment="job", **view)
        parts = document["total"], *document["labels"], *document["segments"], *document["calibration"]
        return [part["accuracy"] for part in parts]

    now = time.time()
    plant(name, [{"moment": now - 20_000 - at * 60, "right": True} for at in range(200)])
    plant(name, [{"moment": now - 8000 - at * 60} for at in range(100)])
    assert all(found["value"] is None and "Part of the period" in found["reason"] for found in realised())
    assert [found["value"] for found in realised(until=now - 19_000)] == [1] * 4


def test_versions_can_be_looked_at_apart(api, look, name):
    making.model(api, name, making.houses())
    making.train(api, name, features=["area", "district"])
    rows = making.houses(50, seed=1)
    making.predict_all(api, name, rows)
    making.predict_all(api, name, [{"area": 90, "district": "north"}] * 35, version=2)
    counts = Counter({version: look(name, version=version)["total"]["predictions"] for version in (1, 2)})
    assert counts == {1: 50, 2: 35}
    assert look(name)["total"]["predictions"] == counts.total()
    assert {feature["feature"] for feature in look(name, version=2)["drift"]} == {"area", "district"}


def test_what_cannot_be_shown_is_refused_with_the_remedy(api, server, loans):
    path = f"/v1/models/{loans[0]}/monitoring"
    refused(api.get(path, params={"segment": "jobs"}), 422, "Did you mean `job`")
    refused(api.get(path, params={"since": "9999-12-31T23:59:59-12:00"}), 422, "empty")
    refused(api.get(path, params={"until": "0001-01-01T00:00:00+12:00"}), 422, "empty")
    refused(api.get(path, params={"since": "2001-01-01"}), 422, "at most 400")
    refused(api.get(path, params={"since": "2001-01-01", "bucket": "minute"}), 422, "kept for 2 days")
    refused(api.get(path, params={"version": 7}), 404, "no version 7")
    refused(api.get("/v1/models/absent/monitoring"), 404, "no model")
    for role in ("predict", "review"):
        refused(server.client_with(role).get(path), 403, "admin")
