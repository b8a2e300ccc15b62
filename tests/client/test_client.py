"""The client against a real service."""

import csv

import httpx2
import numpy as np
import pandas as pd
import polars as pl
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import making
from casetwin.client import BadInput, Client, JobFailed, Refused, predictions

LINEAR = {"algorithm": "linear"}
QUERIES = [making.features(row) for row in making.houses(25, seed=1)]


def stored(client, name):
    things = *client.models.list(), *client.case_bases.list(), *client.black_boxes.list()
    return [thing.name for thing in things if thing.name.startswith(name)]


def test_every_kind_of_table_gets_the_same_answers_in_order(client, houses, monkeypatch):
    monkeypatch.setattr(predictions, "BATCH_ROWS", 10)
    queries = [*QUERIES, {"area": None, "age": None, "district": None}]
    frame = pd.DataFrame(queries, index=range(126, 100, -1))
    expected = [client.predict(houses, query).solution for query in queries]
    for table in (queries, frame, frame.convert_dtypes(), pl.DataFrame(queries)):
        assert [answer.solution for answer in client.predict_batch(houses, table)] == pytest.approx(expected)

    answers = client.predict_batch(houses, frame)
    joined = frame.join(answers.to_pandas())
    assert joined["solution"].tolist() == pytest.approx(expected)
    assert joined["low"].iloc[0] == answers[0].interval[0]
    assert answers[3:5].to_pandas().index.tolist() == [123, 122]
    assert answers.to_polars()["decision"].to_list() == [answer.decision for answer in answers]
    assert answers[0].to_dict() == answers.to_dicts()[0]
    assert client.predict(houses, frame.iloc[0]).solution == pytest.approx(expected[0])


def test_a_table_beyond_the_services_limit_is_answered(client, houses):
    answers = client.predict_batch(houses, pd.DataFrame(QUERIES * 401), cases=0, mode="shadow")
    assert len({answer["id"] for answer in answers.to_dicts()}) == 10_025
    assert answers[-1].solution == pytest.approx(answers[24].solution)


def test_an_empty_table_gets_an_empty_frame(client, houses):
    assert client.predict_batch(houses, []).to_pandas()["confidence"].tolist() == []


def test_a_batch_that_fails_half_way_names_its_row_and_can_be_carried_on(client, houses, name, monkeypatch):
    monkeypatch.setattr(predictions, "BATCH_ROWS", 10)
    spoilt = [*QUERIES[:23], QUERIES[23] | {"area": "large"}, QUERIES[24]]
    options = {"references": [name] * 25, "idempotency_key": name}
    with pytest.raises(Refused, match=r"Row 23: `area`.*first 20 rows") as caught:
        client.predict_batch(houses, spoilt, **options)
    again = client.predict_batch(houses, QUERIES, **options)
    assert [answer.id for answer in caught.value.answered] == [answer.id for answer in again[:20]]
    assert len(list(client.predictions.list(houses, reference=name))) == 25


def test_a_fault_that_the_client_can_see_sends_nothing(client, houses, name, monkeypatch):
    monkeypatch.setattr(predictions, "BATCH_ROWS", 10)
    with pytest.raises(BadInput, match="Row 25, column 'area'"):
        client.predict_batch(houses, [*QUERIES, QUERIES[0] | {"area": np.inf}], references=[name] * 26)
    with pytest.raises(BadInput, match="each of the 25 rows"):
        client.predict_batch(houses, QUERIES, references=[name])
    assert not list(client.predictions.list(houses, reference=name))


def test_a_prediction_whose_answer_is_lost_is_recorded_once(server, houses, name):
    class Lossy(httpx2.HTTPTransport):
        lost = 0

        def handle_request(self, request):
            reply = super().handle_request(request)
            if self.lost:
                return reply
            self.lost += 1
            reply.read()
            raise httpx2.ReadError("reset")

    with Client(server.url, server.key, transport=Lossy()) as client:
        answer = client.predict(houses, QUERIES[0], reference=name)
        assert [found.id for found in client.predictions.list(houses, reference=name)] == [answer.id]


def test_a_pipeline_and_a_frame_become_a_live_model(client, name):
    def loans(seed):
        frame = pd.DataFrame(making.loans(seed=seed, labels=(True, False)))
        return frame.assign(remark=np.where(frame.index % 2, "odd", "even"))

    columns = make_column_transformer((OneHotEncoder(), ["job"]), (StandardScaler(), ["income", "debt"]))
    features = loans(1)[["income", "debt", "job"]]
    pipeline = make_pipeline(columns, LogisticRegression()).fit(features, loans(1)["repaid"])
    shares = []
    assert client.deploy(name, pipeline, loans(2), "repaid", trained_on="none", progress=shares.append).live
    assert shares[-1] == 1
    answers = client.predict_batch(name, features).to_pandas()
    assert answers["solution"].tolist() == pipeline.predict(features).tolist()
    assert answers["solution"].dtype == bool

    with pytest.raises(BadInput, match="promote"):
        client.deploy(name, pipeline, loans(3), "repaid", trained_on="none")
    second = client.deploy(name, pipeline, loans(3), "repaid", trained_on="none", promote=True)
    assert (second.version, second.live, second.case_base) == (2, True, f"{name}-2")
    assert client.models.roll_back(name).live == 1


def test_an_onnx_file_whose_converter_respelt_the_columns_is_deployed(client, name):
    frame = pd.DataFrame(making.houses(60)).rename(columns={"area": "area (m2)"})
    sizes = frame[["area (m2)", "age"]].astype("float32")
    model = make_pipeline(make_column_transformer((StandardScaler(), list(sizes))), LinearRegression())
    file = to_onnx(model.fit(sizes, frame["price"]), sizes[:1]).SerializeToString()
    client.deploy(name, file, frame, "price", trained_on="none")
    answers = client.predict_batch(name, sizes).to_pandas()
    assert answers["solution"].tolist() == pytest.approx(model.predict(sizes), 1e-4)


def test_columns_may_be_named_by_numbers(client, name):
    frame = pd.DataFrame(making.houses(60)).set_axis(range(4), axis=1)
    client.train(name, frame, frame.columns[-1], ignore=2, categorical=1, black_box=LINEAR)
    columns = client.case_bases.get(name).columns
    assert [column.role for column in columns] == ["feature", "feature", "ignored", "target"]
    assert columns[1].type == "category"


def test_a_deployment_that_fails_leaves_nothing_behind(client, name):
    frame = pd.DataFrame(making.houses())
    model = LinearRegression().fit(frame[["area", "age"]], frame["price"])
    with pytest.raises(TypeError, match="trained_on"):
        client.deploy(name, model, frame, "price")
    with pytest.raises(BadInput, match="not a scikit-learn model"):
        client.deploy(name, {"weights": 1}, frame, "price", trained_on="none")
    with pytest.raises(Refused, match="tolerence"):
        client.deploy(name, model, frame, "price", trained_on="none", tolerence=5)
    with pytest.raises(JobFailed, match="trained_on"):
        client.deploy(name, model, frame.assign(price=-frame["price"]), "price", trained_on="all")
    timed = frame.assign(age=pd.to_timedelta(frame["age"], unit="D"))
    with pytest.raises(BadInput, match="'age' as a duration"):
        client.deploy(name, model, timed, "price", trained_on="none")
    assert stored(client, name) == []


def test_a_frame_keeps_its_types_as_a_case_base(client, name, tmp_path):
    frame = pd.DataFrame(making.houses(250)).assign(
        sold=pd.date_range("2024-01-01 09:00", periods=250, tz="Europe/Paris"),
        zone=pd.Categorical([1, 2] * 125),
        code=["007", "010"] * 125,
        rooms=pd.array([3, None] * 125, "Int64"),
    )
    frame.loc[1, "sold"] = pd.NaT
    made = client.case_bases.register(name, frame, "price", private="district")
    types = {column.name: (column.type, column.missing) for column in made.columns}
    assert [types[column] for column in ("sold", "zone", "code", "rooms")] == [
        ("datetime", 1), ("category", 0), ("category", 0), ("number", 125),
    ]  # fmt: skip
    cases = list(client.case_bases.cases(name))
    assert len(cases) == 250
    assert cases[0].cells.items() >= {"sold": "2024-01-01T08:00:00Z", "code": "007", "rooms": 3}.items()

    assert client.case_bases.add(name, frame[:2]).cases == 252
    client.case_bases.correct(name, 1, {"area": np.float32(50)})
    assert client.case_bases.case(name, 1).cells["area"] == 50
    client.case_bases.remove(name, 2)
    with pytest.raises(BadInput, match=r"nowhere/cases\.csv cannot be written"):
        client.case_bases.export(name, tmp_path / "nowhere" / "cases.csv")
    client.case_bases.export(name, tmp_path / "cases.csv")
    assert client.case_bases.preview(tmp_path / "cases.csv").cases == 251


def test_a_supplied_black_box_brings_its_answers_and_the_loop_closes(client, server, name):
    frame = pd.DataFrame(making.loans(labels=(0, 1)))
    frame["p1"] = 1 / (1 + np.exp((frame["income"] - 1.5 * frame["debt"] - 12) / 4))
    frame = frame.assign(p0=1 - frame["p1"], answer=(frame["p1"] > 0.5).astype(int))
    past, new = frame[:300], frame[300:]
    supplied = {"kind": "supplied", "solution_column": "answer", "probability_columns": {0: "p0", 1: "p1"}}
    client.train(name, past, "repaid", black_box=supplied | {"trained_on": "none"})
    assert (
        client.models.set_policy(name, min_confidence=0.9, by_label={0: {"min_confidence": 1}}).by_label["0"]
        == 1
    )

    chances = new[["p0", "p1"]].set_axis([0, 1], axis=1)
    answers = client.predict_batch(
        name, new, solutions=new["answer"], probabilities=chances, references=new.index
    )
    assert answers.to_pandas()["solution"].equals(new["answer"])

    key = client.keys.create("reviewer", "review", models=[name])
    with Client(server.url, key.key) as reviewer:
        skipped = reviewer.reviews.claim(reviewer.reviews.claim_next(name), seconds=30)
        reviewer.reviews.skip(skipped)
        review = reviewer.reviews.claim_next(name)
        assert review.prediction_id != skipped.prediction_id
        verdict = reviewer.reviews.give(review, "correct", 1 - review.solution, comment="Checked.")
    assert list(client.reviews.verdicts(name)) == [verdict]
    assert list(client.reviews.verdicts(name, after=verdict.id)) == []
    assert client.predictions.get(review.prediction_id).review.verdict == verdict

    truths = pd.DataFrame({"reference": new.index.astype(float), "solution": new["repaid"]})
    assert client.outcomes.record_many(name, truths).recorded == 100
    assert client.models.monitor(name).total.outcome_share == 1
    assert client.erase_reference(name, 300).predictions == 1
    retained = client.models.retain(name)
    assert retained.added + retained.withheld == 99
    assert client.models.trial(name, retained.version).predictions == retained.withheld


def test_scoring_writes_every_row_and_reports_the_bad_ones(client, houses, tmp_path):
    done = client.score(houses, [*QUERIES, QUERIES[0] | {"area": "large"}], tmp_path / "out.csv")
    scored = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert (done.rows, done.bad_rows) == (26, 1)
    assert [bool(row["error"]) for row in scored] == [False] * 25 + [True]
    with pytest.raises(Refused):
        client.scorings.get(done.id)
