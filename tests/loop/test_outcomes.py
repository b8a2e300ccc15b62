import pytest
from sqlalchemy import create_engine, text

import making
from making import as_csv, features, houses, loans, predict, predict_all
from servers import ok, refused


def outcome(api, made):
    return ok(api.get(f"/v1/predictions/{made['id']}"))["outcome"]


def tell(api, made, solution, **fields):
    return api.post(f"/v1/predictions/{made['id']}/outcome", json={"solution": solution} | fields)


def upload(api, model, content, **form):
    return api.post(f"/v1/models/{model}/outcomes/file", data=form, files={"file": ("truth.csv", content)})


def stored(server, table, made, columns="*"):
    engine = create_engine(server.database_url)
    with engine.connect() as db:
        query = text(f"SELECT {columns} FROM {table} WHERE prediction_id = :id")
        rows = [tuple(row) for row in db.execute(query, {"id": made["id"]})]
    engine.dispose()
    return rows


def test_an_outcome_is_marked_by_the_tolerance_and_can_be_replaced(api, pricing):
    made = predict(api, pricing, houses(1, seed=4)[0])
    assert outcome(api, made) is None
    near = ok(tell(api, made, made["solution"] + 9999))
    assert near["right"] and outcome(api, made) == near == ok(tell(api, made, made["solution"] + 9999))
    assert ok(tell(api, made, made["solution"] - 10_001))["right"] is False
    for wrong in "dear", True, "", 1e300:
        refused(tell(api, made, wrong), 422, "`price`")
    refused(tell(api, made, None), 422, "solution")
    refused(tell(api, made, 1, new_label=True), 422, "applies to classes")
    assert outcome(api, made)["solution"] == made["solution"] - 10_001


def test_labels_keep_their_type_and_an_unknown_one_must_be_declared(api, name):
    making.model(api, name, loans(labels=(7, 9)))
    made = predict(api, name, loans(1, seed=4)[0])
    given = ok(tell(api, made, str(made["solution"])))
    assert given["right"] and type(given["solution"]) is int
    refused(tell(api, made, 8), 422, "`7`, `9`", "new_label")
    refused(tell(api, made, "eight", new_label=True), 422, "whole numbers")
    assert ok(tell(api, made, 8, new_label=True))["right"] is False


def test_an_outcome_overrides_a_verdict_whichever_comes_first(server, api, pricing):
    early, late = predict_all(api, pricing, houses(2, seed=5))
    ok(tell(api, early, 5))
    for made in early, late:
        ok(api.post(f"/v1/reviews/{made['id']}/verdict", json={"verdict": "correct", "solution": 7}))
    assert stored(server, "truths", late, "source, solution") == [("verdict", "7")]
    assert outcome(api, late) is None
    ok(tell(api, late, 5))
    for made in early, late:
        ok(api.post(f"/v1/reviews/{made['id']}/verdict", json={"verdict": "cannot_tell", "amend": True}))
        assert stored(server, "truths", made, "source, solution") == [("outcome", "5")]


def test_many_outcomes_are_stored_by_id_or_reference_or_not_at_all(api, name, pricing):
    row = houses(1, seed=6)[0]
    twice = [predict(api, pricing, row, reference=name) for _ in range(2)]
    plain, address = predict(api, pricing, row), f"/v1/models/{pricing}/outcomes"
    good = [{"reference": name, "solution": 1}, {"id": plain["id"], "solution": 2}]
    unknown = {"reference": "nobody", "solution": 3}
    for bad, word in (
        (unknown, "skip_unknown"),
        ({"id": twice[0]["id"], "solution": 4}, "another solution"),
        ({"id": plain["id"], "solution": "x"}, "number"),
        ({"solution": 1}, "either"),
    ):
        refused(api.post(address, json={"outcomes": [*good, bad]}), 422, "outcomes[2]", word)
    assert outcome(api, plain) is None
    receipt = ok(api.post(address, json={"outcomes": [*good, unknown], "skip_unknown": True}))
    assert (receipt["recorded"], receipt["unknown"]) == (3, 1)
    assert [outcome(api, made)["solution"] for made in (*twice, plain)] == [1, 1, 2]


def test_a_file_of_outcomes_is_read_as_it_was_written(api, name, pricing):
    items = [{"features": features(row), "reference": f"00{n}{name}"} for n, row in enumerate(houses(3, 7))]
    made = ok(api.post(f"/v1/models/{pricing}/predict/batch", json={"items": items}))["predictions"]
    european = f"Reference;Price\n000{name};1.234,5\n001{name};\n002{name};99,25\n"
    refused(upload(api, pricing, european + "nobody;1\n"), 422, "Line 5", "`nobody`")
    refused(upload(api, pricing, european + f"001{name};dear\n"), 422, "Line 5", "number")
    refused(upload(api, pricing, european + ";1\n"), 422, "line 5", "empty")
    refused(upload(api, pricing, "who,solution\na,1\n"), 422, "`reference`")
    assert outcome(api, made[0]) is None
    receipt = ok(upload(api, pricing, european + "nobody;1\n", skip_unknown="true"))
    assert (receipt["recorded"], receipt["unknown"]) == (2, 1) and "line 3" in receipt["notes"][-1]
    ok(upload(api, pricing, as_csv([{"id": made[1]["id"], "solution": 8}])))
    assert [outcome(api, one)["solution"] for one in made] == [1234.5, 8, 99.25]


@pytest.mark.parametrize("own", [{}, {"id": "customer 7", "solution": 9}])
def test_the_answers_in_a_scored_file_are_never_taken_for_outcomes(api, pricing, own):
    file = as_csv([features(houses(1, seed=10)[0]) | own])
    _, [scored] = making.score(api, pricing, file, queue_reviews="true")
    made = {"id": scored["casetwin_prediction_id" if own else "prediction_id"]}
    refused(upload(api, pricing, as_csv([scored | {"actual": 5}])), 422, "`price`", "only the answer")
    assert outcome(api, made) is None
    ok(upload(api, pricing, as_csv([scored | {"price": 5}])))
    assert outcome(api, made)["solution"] == 5


def test_a_predict_key_gives_outcomes_only_for_its_own_predictions(server, name, pricing):
    caller, stranger = server.client_with("predict"), server.client_with("predict")
    made = predict(caller, pricing, houses(1, seed=8)[0], reference=name)
    body = {"outcomes": [{"reference": name, "solution": 1}]}
    refused(tell(stranger, made, 1), 404)
    refused(stranger.post(f"/v1/models/{pricing}/outcomes", json=body), 422, "this key")
    refused(tell(server.client_with("review"), made, 1), 403)
    assert ok(caller.post(f"/v1/models/{pricing}/outcomes", json=body))["recorded"] == 1


def test_erasing_a_prediction_takes_its_review_verdict_and_outcome(server, api, name, pricing):
    made = predict(api, pricing, houses(1, seed=9)[0], reference=name)
    ok(api.post(f"/v1/reviews/{made['id']}/verdict", json={"verdict": "confirm"}))
    ok(tell(api, made, 1))
    tables = "reviews", "verdicts", "truths"
    assert all(stored(server, table, made) for table in tables)
    ok(api.post("/v1/erasures", json={"model": pricing, "reference": name}))
    assert not any(stored(server, table, made) for table in tables)
