"""The reports over HTTP."""

import json

import pytest
from sqlalchemy import create_engine

import making
from servers import ok, refused, until


def finished(api, path):
    job = ok(api.post(path), 202)
    state = until(lambda: (state := ok(api.get(path)))["job"]["ended"] and state, 300)
    assert (state["job"]["id"], state["job"]["status"]) == (job["id"], "done"), state["job"]["error"]
    return state


def stored(server, table):
    engine = create_engine(server.database_url)
    with engine.connect() as db:
        rows = db.exec_driver_sql(f"SELECT job_id, result FROM {table}").all()
    engine.dispose()
    return dict(rows)


def nulls_without_reason(value):
    if isinstance(value, list):
        return [name for item in value for name in nulls_without_reason(item)]
    if not isinstance(value, dict):
        return []
    own = [name for name, item in value.items() if item is None and name not in value.get("undefined", ())]
    return own + nulls_without_reason(list(value.values()))


@pytest.fixture(scope="module")
def houses(api):
    return f"/v1/models/{making.model(api, 'reported-houses', making.houses(600))}"


@pytest.fixture(scope="module")
def loans(api):
    return f"/v1/models/{making.model(api, 'reported-loans', making.loans())}"


def test_a_report_warns_that_the_default_tolerance_flatters(api, houses):
    report = ok(api.get(f"{houses}/versions/1/report"))
    assert report["tolerance_is_default"]
    assert report["black_box"]["share_right"] == pytest.approx(0.9, abs=0.02)
    assert "about 90% right" in report["verdict"]["summary"]
    assert report["verdict"]["informative"] == "yes"
    assert report["validation"]["kind"] == "shuffled"
    assert next(iter(report["feature_weights"])) == "area"
    assert nulls_without_reason(report) == []


def test_a_report_follows_the_policy_as_it_is_now(api, loans):
    ok(api.put(f"{loans}/policy", json={"min_confidence": 0.9}))
    routing = ok(api.get(f"{loans}/versions/1/report"))["routing"]
    expected = ok(api.get(f"{loans}/what-if", params={"threshold": 0.9}))
    assert routing["threshold"] == 0.9
    assert all(routing[name] == expected[name] for name in ("accepted", "share_reviewed", "error_rate"))

    ok(api.put(f"{loans}/policy", json={"min_confidence": 0.9, "by_label": {"bad": {"review_budget": 1}}}))
    report = ok(api.get(f"{loans}/versions/1/report"))
    bad, good = report["routing"]["classes"]
    assert (bad["label"], bad["threshold"], bad["answered"]["share_reviewed"]) == ("bad", 1, 1)
    assert report["routing"]["accepted"] == good["answered"]["accepted"] < routing["accepted"]
    # Only "good" is accepted, so each accepted answer to a bad case is wrong.
    assert bad["actual"]["accepted"] == round(good["answered"]["error_rate"] * good["answered"]["accepted"])
    assert nulls_without_reason(report) == ["tolerance"]


def test_reports_are_for_admins(server, houses):
    with server.client_with("predict") as client:
        for path in (f"{houses}/versions/1/comparison", "/v1/case-bases/reported-houses/health"):
            refused(client.get(path), 403)
            refused(client.post(path), 403)
        refused(client.get(f"{houses}/versions/1/report"), 403)


def test_a_report_that_cannot_exist_says_why(api, houses, name):
    refused(api.get(f"{houses}/versions/9/report"), 404, "no version 9")
    refused(api.post(f"{houses}/versions/9/comparison"), 404, "no version 9")
    refused(api.post(f"/v1/case-bases/{name}/health"), 404, name)
    making.register(api, name, making.houses(30))
    refused(api.get(f"/v1/case-bases/{name}/health"), 404, "POST")


def test_a_comparison_has_every_method_and_agrees_with_the_report(api, houses):
    result = finished(api, f"{houses}/versions/1/comparison")["result"]
    methods = {method["method"]: method for method in result["methods"]}
    assert set(methods) == {
        "calibrated",
        "weighted_average",
        "fuzzy_preference",
        "naive",
        "cbr_confidence",
        "random",
    }
    assert [one["reasoner"] for one in result["reasoners"]] == [
        "auto",
        "nearest",
        "knn",
        "confknn",
        "ear",
        "confcbr",
    ]
    report = ok(api.get(f"{houses}/versions/1/report"))
    assert methods["calibrated"]["rho"] == pytest.approx(report["confidence"]["rho"])
    assert methods["calibrated"]["rho_interval"][0] > methods["random"]["rho_interval"][1]
    assert nulls_without_reason(result) == []


def test_a_comparison_of_classes_goes_when_its_version_does(server, api, name):
    making.model(api, name, making.loans(120), method="naive")
    state = finished(api, f"/v1/models/{name}/versions/1/comparison")
    assert state["result"]["methods"][-1]["method"] == "black_box_probability"
    assert state["result"]["reasoners"][-1]["reasoner"] == "confknn"
    assert state["job"]["id"] in stored(server, "comparisons")
    ok(api.delete(f"/v1/models/{name}"))
    assert state["job"]["id"] not in stored(server, "comparisons")


def test_a_health_report_names_cases_and_forgets_erased_ones(server, api, name):
    rows = [{"ref": f"house-{at}"} | row for at, row in enumerate(making.houses())]
    rows.append(rows[7] | {"ref": "typo", "price": 7_654_321})
    making.register(api, name, rows, id_column="ref")
    path = f"/v1/case-bases/{name}/health"
    state = finished(api, path)
    typo = {"id": "typo", "solution": 7_654_321, "current": True}
    assert state["result"]["mislabelled"]["items"][0]["case"] == typo
    assert [case["id"] for case in state["result"]["contradictions"]["items"][0]["members"]] == [
        "house-7",
        "typo",
    ]
    kept = json.dumps(stored(server, "health_reports")[state["job"]["id"]])
    assert "typo" not in kept
    assert "7654321" not in kept

    ok(api.patch(f"/v1/case-bases/{name}/cases/house-7", json={"cells": {"age": 1}}))
    ok(api.post("/v1/erasures", json={"case_base": name, "case": "typo"}))
    old, erased = ok(api.get(path))["result"]["contradictions"]["items"][0]["members"]
    assert (old["id"], old["current"]) == ("house-7", False)
    assert erased == {"id": None, "solution": None, "current": False}

    again = finished(api, path)
    assert again["revision"] > state["revision"]
    assert again["result"]["contradictions"]["count"] == 0
    ok(api.delete(f"/v1/case-bases/{name}"))
    assert again["job"]["id"] not in stored(server, "health_reports")
