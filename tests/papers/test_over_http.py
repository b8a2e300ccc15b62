"""The papers' methods and reasoners, chosen over HTTP."""

import pytest

import making
from servers import ok, refused


def test_an_answer_shows_the_term_the_indicators_and_the_adaptation(api, name):
    rows = making.houses()
    twin = {"reasoner": "confcbr", "options": {"cases": 2, "rules": 3, "hill_climb": True}}
    making.model(api, name, rows, method="weighted_average", twin=twin)
    answer = making.predict(api, name, making.houses(1, seed=1)[0])
    explanation = answer["explanation"]
    assert answer["confidence_kind"] == "score"
    assert explanation["term"] in ("good", "questionable", "poor")
    assert {"best_similarity", "agreeing_share", "cbr_confidence"} <= set(explanation["indicators"])

    def price(case_id):
        return ok(api.get(f"/v1/case-bases/{name}/cases/{case_id}"))["cells"]["price"]

    first, second = explanation["adaptation"]["base_cases"]
    changes = [price(rule["to_case"]) - price(rule["from_case"]) for rule in first["rules"]]
    assert first["adapted"] == pytest.approx(price(first["case"]) + sum(changes) / 3)
    assert answer["second_opinion"]["solution"] == pytest.approx((first["adapted"] + second["adapted"]) / 2)
    assert ok(api.get(f"/v1/predictions/{answer['id']}"))["explanation"] == explanation


def test_settings_that_cannot_work_are_refused_before_training(api, name):
    making.register(api, name, making.loans(60))
    for twin, word in [
        ({"reasoner": "confcbr"}, "classes"),
        ({"reasoner": "knn", "options": {"alpha": 1}}, "alpha"),
        ({"reasoner": "knn", "options": {"cases": 0}}, "whole number"),
    ]:
        refused(api.post("/v1/models", json={"name": name, "case_base": name, "twin": twin}), 422, word)
