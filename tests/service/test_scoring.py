import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import Ridge

import making
from making import as_csv, predict_all, score
from servers import ok, refused


def recorded(api, model):
    return ok(api.get("/v1/predictions", params={"model": model, "limit": 1000}))["items"]


def test_the_same_rows_come_back_in_order_with_the_answers_of_predict(api, loans):
    rows = [row | {"note": f"=SUM({number})"} for number, row in enumerate(making.loans(45_000, seed=3))]
    rows[20_500]["debt"] = "plenty"
    before = recorded(api, loans)
    scoring, scored = score(api, loans, as_csv(rows))
    assert recorded(api, loans) == before
    assert (scoring["rows"], scoring["bad_rows"], scoring["first_bad_rows"]) == (45_000, 1, [20_502])
    assert [row["note"] for row in scored] == [f"'{row['note']}" for row in rows]
    assert "20502" in scored[20_500]["error"] and "plenty" in scored[20_500]["error"]
    assert scored[20_500]["solution"] == ""
    asked = [{name: row[name] for name in ("income", "debt", "job")} for row in rows[::999]]
    for row, answer in zip(scored[::999], predict_all(api, loans, asked, mode="shadow"), strict=True):
        assert (row["solution"], row["decision"]) == (answer["solution"], answer["decision"])
        assert float(row["confidence"]) == pytest.approx(answer["confidence"], abs=1e-12)
        assert [row[f"case_{n}"] for n in (1, 2, 3)] == [
            case["id"] for case in answer["explanation"]["cases"]
        ]


def test_supplied_answers_are_scored_and_queued_when_asked(api, name):
    rows = [row | {"solution": "bad" if row["debt"] > 25 else "good"} for row in making.loans(260)]
    box = {"kind": "supplied", "solution_column": "solution", "trained_on": "none"}
    making.model(api, name, rows[:200], black_box=box)
    rows[203]["solution"] = "unheard of"
    scoring, scored = score(api, name, as_csv(rows[200:]), queue_reviews="true")
    assert scoring["first_bad_rows"] == [5] and "unheard of" in scored.pop(3)["casetwin_error"]
    stored = {prediction["id"]: prediction for prediction in recorded(api, name)}
    assert {row["casetwin_prediction_id"] for row in scored} == stored.keys()
    doubtful = [
        stored[row["casetwin_prediction_id"]] for row in scored if row["casetwin_decision"] == "review"
    ]
    assert doubtful and all(prediction["review"]["status"] == "pending" for prediction in doubtful)


def test_queued_rows_keep_their_other_columns_and_get_a_reference(api, name):
    rows = [
        row | {"loan": f"L{at}", "day": f"{13 + at % 15}/01/2024", "branch": f"b{at % 9}", "fee": at}
        for at, row in enumerate(making.loans(104))
    ]
    roles = {"id_column": "loan", "time_column": "day", "group_column": "branch", "ignore": "fee"}
    making.register(api, name, rows[:100], **roles)
    making.train(api, name, black_box={"algorithm": "linear"})
    new = [making.features(row) for row in rows[100:]]
    new[1]["fee"], new[2]["day"], new[3]["loan"] = "waived", "soon", "L" * 201
    scored = score(api, name, as_csv(new), queue_reviews="true")[1]
    assert "soon" in scored[2]["error"] and "200 characters" in scored[3]["error"]
    assert {one["reference"]: one["features"] for one in recorded(api, name)} == {
        "L100": new[0] | {"day": "2024-01-23"},
        "L101": new[1] | {"day": "2024-01-24", "fee": None},
    }
    score(api, name, as_csv([new[0] | {"Reference": "007"}]), queue_reviews="true")
    outcomes = {"outcomes": [{"reference": "007", "solution": "good"}]}
    assert ok(api.post(f"/v1/models/{name}/outcomes", json=outcomes))["recorded"] == 1


def test_answers_never_come_back_under_the_name_of_the_target(api, name):
    queries = [making.features(row) | {"reference": at} for at, row in enumerate(making.loans(3))]
    rows = [making.features(row) | {"Solution": row["repaid"]} for row in making.loans(100)]
    making.register(api, name, rows, target="Solution")
    making.train(api, name, black_box={"algorithm": "linear"})
    scored = score(api, name, as_csv(queries), queue_reviews="true")[1]
    assert "casetwin_solution" in scored[0]
    sent = api.post(f"/v1/models/{name}/outcomes/file", files={"file": ("scored.csv", as_csv(scored))})
    refused(sent, 422, "`Solution`")


def test_a_row_that_an_uploaded_model_fails_on_stops_no_other(api, name):
    frame = pd.DataFrame(rows := making.houses(60))
    ridge = Ridge().fit(frame[["area", "age"]], frame["price"])
    ok(api.post("/v1/black-boxes", data={"name": name}, files={"file": skops.io.dumps(ridge)}), 201)
    making.model(api, name, rows, black_box={"kind": "uploaded", "file": name, "trained_on": "none"})
    rows[3]["age"] = rows[59]["area"] = None
    scoring, scored = score(api, name, as_csv(rows))
    assert scoring["first_bad_rows"] == [5, 61] and "black box" in scored[3]["error"]
    expected = ridge.predict(frame[["area", "age"]].drop([3, 59]))
    assert [float(row["solution"]) for row in scored if not row["error"]] == pytest.approx(expected)


def test_a_mark_of_a_missing_value_is_read_as_one_and_comes_back_as_written(api, loans):
    content = b"income,debt,job,note\n40,unknown,retired,unknown\n40,,retired,\n"
    marked, empty = score(api, loans, content, missing="unknown")[1]
    assert (marked["debt"], marked["note"], marked["error"]) == ("unknown", "unknown", "")
    assert float(marked["confidence"]) == pytest.approx(float(empty["confidence"]))


def test_a_file_of_only_bad_rows_is_still_answered(api, loans):
    scoring, scored = score(api, loans, b"income,debt,job\n1,much,retired\n")
    assert scoring["bad_rows"] == 1 and "much" in scored[0]["error"]


def test_a_scoring_is_its_keys_own_and_can_be_deleted(server, api, loans):
    mine, other = server.client_with("predict"), server.client_with("predict")
    path = f"/v1/scorings/{score(mine, loans, as_csv(making.loans(5)))[0]['id']}"
    refused(other.get(f"{path}/file"), 404)
    refused(other.delete(path), 404)
    ok(mine.delete(path), 204)
    refused(api.get(f"{path}/file"), 404, "deleted")


def test_a_file_without_a_feature_is_refused_at_once(api, loans):
    files = {"file": ("rows.csv", b"income,dept,job\n1,2,retired\n")}
    refused(api.post(f"/v1/models/{loans}/scorings", files=files), 422, "debt", "dept")
