import json
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import numpy as np
import pytest

import making
from casetwin.limits import BATCH_ITEMS
from casetwin.predictions.shapes import Prediction
from making import features, predict, predict_all
from servers import ok, refused

HOUSE = {"area": 120.5, "age": 30, "district": "north"}
LOAN = {"income": 45.0, "debt": 22.0, "job": "retired"}


def stored(api, model, **search):
    return ok(api.get("/v1/predictions", params={"model": model, "limit": 1000} | search))["items"]


def without_id(answer):
    """Vector instructions may round the last bit of a figure differently in a batch."""
    return json.loads(json.dumps(answer | {"id": None}), parse_float=lambda text: f"{float(text):.9g}")


def test_a_number_comes_with_its_confidence_and_real_cases(api, houses):
    answer = predict(api, houses, HOUSE)
    assert Prediction.model_validate(answer).model_dump(mode="json", exclude_unset=True) == answer
    assert UUID(answer["id"]).version == 7
    assert answer["solution"] == pytest.approx(314_000, rel=0.1)
    assert 0 < answer["confidence"] < 1
    assert answer["interval"][0] < 314_000 < answer["interval"][1]
    explanation, tolerance = answer["explanation"], answer["tolerance"]["absolute"]
    assert len(explanation["cases"]) == 3
    for case in [*explanation["cases"], *explanation["bracketing"].values()]:
        assert case["features"] | {"price": case["solution"]} in making.houses()
        assert case["agrees"] == (abs(case["solution"] - answer["solution"]) <= tolerance)
        assert all(case["features"][name] != HOUSE[name] for name in case["differences"])
    brackets = explanation["bracketing"]
    assert brackets["supporting"]["agrees"] and not brackets["opposing"]["agrees"]
    assert brackets["below"]["solution"] <= answer["solution"] <= brackets["above"]["solution"]


def test_a_label_comes_with_probabilities_and_plausible_labels(api, loans):
    answer = predict(api, loans, LOAN, cases=5)
    assert sum(answer["probabilities"].values()) == pytest.approx(1)
    assert answer["probabilities"][answer["solution"]] == pytest.approx(answer["confidence"])
    assert set(answer["plausible"]) <= {"good", "bad"} and "interval" not in answer
    assert len(answer["explanation"]["cases"]) == 5
    assert answer["explanation"]["bracketing"]["opposing"]["solution"] != answer["solution"]


def test_confident_answers_are_right_more_often(api, loans):
    rows = making.loans(600, seed=1)
    answers = predict_all(api, loans, rows, cases=0, mode="shadow")
    right = np.array([a["solution"] == row["repaid"] for a, row in zip(answers, rows, strict=True)])
    accepted = np.array([a["decision"] == "accept" for a in answers])
    assert right[accepted].mean() > right[~accepted].mean() + 0.15
    assert all(a["confidence"] >= a["threshold"] == 0.8 for a in answers if a["decision"] == "accept")
    assert all(a["reasons"] for a in answers if a["decision"] == "review")
    assert "explanation" not in answers[0]


def test_a_prediction_reads_back_as_it_was_given(api, houses, loans):
    for model, row in ((houses, HOUSE), (loans, LOAN)):
        answer = predict(api, model, row, reference="order 12")
        back = ok(api.get(f"/v1/predictions/{answer['id']}"))
        assert {name: back[name] for name in answer} == answer
        assert (back["features"], back["outcome"], back["mode"]) == (row, None, "live")


def test_a_batch_and_concurrent_calls_answer_as_single_calls_do(api, houses):
    rows = making.houses(1500, seed=2)
    batch = predict_all(api, houses, rows, mode="shadow")
    assert len({answer["id"] for answer in batch}) == len(rows)
    with ThreadPoolExecutor(16) as pool:
        singles = pool.map(lambda row: predict(api, houses, row, mode="shadow"), rows[::15])
        assert [*map(without_id, singles)] == [*map(without_id, batch[::15])]


def test_a_doubtful_answer_is_queued_unless_it_is_a_shadow(api, houses):
    absurd = HOUSE | {"area": 90_000}
    live, shadow = predict(api, houses, absurd), predict(api, houses, absurd, mode="shadow")
    assert "unfamiliar" in live["reasons"] and shadow["decision"] == "review"
    assert ok(api.get(f"/v1/predictions/{live['id']}"))["review"]["status"] == "pending"
    assert ok(api.get(f"/v1/predictions/{shadow['id']}"))["review"] is None


def test_a_value_is_the_same_however_it_is_spelt(api, houses):
    spellings = (HOUSE | {"age": age} for age in (30, 30.0, "30"))
    first, *others = map(without_id, predict_all(api, houses, [*spellings, dict(reversed(HOUSE.items()))]))
    assert all(other == first for other in others)


def test_an_unseen_category_is_answered_and_named(api, houses):
    assert "moon" in predict(api, houses, HOUSE | {"district": "moon"})["explanation"]["summary"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"features": {"area": 1, "age": 2, "distrct": "north"}}', ["distrct", "district"]),
        ('{"features": {"area": 1, "age": 2}}', ["district", "null"]),
        ('{"features": {"area": "big", "age": 2, "district": "north"}}', ["area", "big"]),
        ('{"features": {"area": NaN, "age": 2, "district": "north"}}', ["area"]),
        ('{"features": {"area": 1, "age": 2, "district": "north"}, "colour": 1}', ["colour"]),
        ('{"features": {"area": 1, "age": 2, "district": "north"}, "solution": 1}', ["solution"]),
        ('{"features": {"area": 1, "age": 2, "district": "north"}, "cases": 99}', ["cases"]),
        ('{"features": ' + "[" * 5000, ["JSON"]),
        ("", ["JSON"]),
    ],
)
def test_a_bad_query_names_its_cause(api, houses, body, words):
    refused(api.post(f"/v1/models/{houses}/predict", content=body), 422, *words)


def test_a_bad_item_is_named_and_nothing_is_stored(api, houses, name):
    items = [{"features": HOUSE, "reference": name}] * 700 + [{"features": HOUSE | {"age": "old"}}]
    refused(api.post(f"/v1/models/{houses}/predict/batch", json={"items": items}), 422, "items[700]", "age")
    assert stored(api, houses, reference=name) == []
    too_many = {"items": [{"features": {}}] * (BATCH_ITEMS + 1)}
    refused(api.post(f"/v1/models/{houses}/predict/batch", json=too_many), 422, str(BATCH_ITEMS))


def test_a_retry_makes_no_second_prediction(api, houses, name):
    def send(row):
        body = {"items": [{"features": row, "reference": name}] * 300}
        return api.post(f"/v1/models/{houses}/predict/batch", json=body, headers={"Idempotency-Key": name})

    with ThreadPoolExecutor(6) as pool:
        first, *others = map(ok, pool.map(send, [HOUSE] * 6))
    assert all(other == first for other in [*others, ok(send(HOUSE))])
    assert len(stored(api, houses, reference=name)) == 300
    refused(send(HOUSE | {"age": 31}), 409, "Idempotency-Key")


def test_a_predict_key_reads_only_its_own_and_may_be_limited_to_ids(server, api, houses, loans):
    limited = server.client_with("predict", models=[houses], case_values=False)
    answer = predict(limited, houses, HOUSE)
    back = ok(limited.get(f"/v1/predictions/{answer['id']}"))
    for case in answer["explanation"]["cases"] + back["explanation"]["cases"]:
        assert case["id"] and (case["features"], case["solution"], case["differences"]) == (None, None, [])
    refused(limited.get(f"/v1/predictions/{predict(api, houses, HOUSE)['id']}"), 404)
    refused(limited.post(f"/v1/models/{loans}/predict", json={"features": LOAN}), 403, "other models")


def test_private_and_ignored_values_appear_in_no_explanation(api, name):
    rows = [row | {"owner": f"owner {number}"} for number, row in enumerate(making.houses(100))]
    making.register(api, name, rows, private="district", ignore="owner")
    making.train(api, name, black_box={"algorithm": "linear"})
    for district in ("north", "atlantis"):
        explanation = str(predict(api, name, rows[0] | {"district": district})["explanation"])
        assert not any(word in explanation for word in ("north", "south", "harbour", "atlantis", "owner"))


@pytest.mark.parametrize("labels", [(True, False), (3, 7), ("01", "02")])
def test_labels_keep_their_type(api, name, labels):
    making.model(api, name, making.loans(100, labels=labels))
    answer = predict(api, name, {"income": 90, "debt": 0, "job": "retired"})
    for solution in (
        answer["solution"],
        answer["plausible"][0],
        answer["explanation"]["cases"][0]["solution"],
    ):
        assert (solution, type(solution)) == (labels[0], type(labels[0]))


def test_a_supplied_answer_comes_back_untouched(api, name):
    rows = [row | {"answer": 2000 * row["area"] - 900 * row["age"] + 120_000} for row in making.houses()]
    box = {"kind": "supplied", "solution_column": "answer", "trained_on": "none", "version": "a"}
    making.model(api, name, rows, black_box=box)
    near, far = (predict(api, name, HOUSE, solution=value) for value in (314_000, 614_000.25))
    assert (near["solution"], type(near["solution"]), far["solution"]) == (314_000, int, 614_000.25)
    assert far["confidence"] < near["confidence"] and far["decision"] == "review"
    path = f"/v1/models/{name}/predict"
    refused(api.post(path, json={"features": features(HOUSE)}), 422, "solution")
    refused(api.post(path, json={"features": HOUSE, "solution": 1, "black_box_version": "b"}), 409, "'a'")
