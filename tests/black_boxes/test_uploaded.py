import io
import pickle
import zipfile

import joblib
import numpy as np
import onnx
import pandas as pd
import pytest
import skops.io
from onnx import parser
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import making
from casetwin.black_boxes import actions
from casetwin.black_boxes.columns import Input
from casetwin.black_boxes.uploaded import files, serving
from casetwin.black_boxes.uploaded.onnx_model import OnnxModel
from casetwin.black_boxes.uploaded.skops_model import SkopsModel
from casetwin.problems import BlackBoxFailed, BlackBoxTimedOut, Invalid, Problem, TooLarge
from making import houses, loans
from servers import ok, refused

HOUSES, LOANS = pd.DataFrame(houses(100, seed=1)), pd.DataFrame(loans(100, seed=1))
SIZES, PRICES = HOUSES[["area", "age"]], HOUSES["price"]


def over_columns(estimator, text, numbers):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((encoder, text), (StandardScaler(), numbers)), estimator)


def graph(body, domains=""):
    header = f'<ir_version: 8, opset_import: ["": 17{domains}]> model (float[N, 1] x) => (float[N, 1] y)'
    return parser.parse_model(f"{header} {{ {body} }}")


# Doubles its input, after counting up to the input's largest value.
COUNTING = graph("""
    most = ReduceMax <keepdims = 0> (x)
    turns = Cast <to = 7> (most)
    go = Constant <value = bool {1}> ()
    same = Loop (turns, go, x) <body = turn (int64 i, bool on, float[N, 1] a) => (bool still, float[N, 1] b) {
        still = Identity (on)
        b = Identity (a)
    }>
    y = Add (same, x)
""").SerializeToString()


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_takes_named_columns_and_gives_either_form_of_probabilities(fit, upload, zipmap):
    frame = LOANS[["job", "debt", "income"]].rename(columns={"debt": "debt (k)"})
    model = over_columns(LogisticRegression(), ["job"], ["debt (k)", "income"]).fit(frame, LOANS["repaid"])
    sample = frame[:1].astype({"debt (k)": np.float32, "income": np.float32})
    file = to_onnx(model, sample, options={"zipmap": zipmap}).SerializeToString()
    new = pd.DataFrame(loans(60)).rename(columns={"debt": "debt (k)"})
    trained = fit(rows := new.to_dict("records"), upload(file))
    assert trained.solutions(rows) == model.predict(new).tolist()
    np.testing.assert_allclose(trained.answer(rows).probabilities, model.predict_proba(new), atol=1e-5)


def test_onnx_takes_a_matrix_in_the_order_given_and_its_classes_get_labels(fit, upload):
    matrix = LOANS[["debt", "income"]].to_numpy(np.float32)
    model = LogisticRegression().fit(matrix, (LOANS["repaid"] == "bad").astype(int))
    spec, rows = upload(to_onnx(model, matrix[:1]).SerializeToString()), LOANS.to_dict("records")
    ordered = spec | {"inputs": ["debt", "income"]}
    for wrong, words in [
        (spec, "takes 2 columns"),
        (ordered, "Give `labels`"),
        (ordered | {"trained_on": "all"}, "only a skops model"),
        (spec | {"inputs": ["debt", "incme"]}, "Did you mean `income`"),
    ]:
        with pytest.raises(Invalid, match=words):
            fit(rows, wrong)
    trained = fit(rows, ordered | {"labels": ["good", "bad"]})
    assert trained.solutions(rows) == np.array(["good", "bad"])[model.predict(matrix)].tolist()
    with pytest.raises(BlackBoxFailed, match="finite number"):
        trained.answer([rows[0] | {"debt": None}])


def test_a_pipeline_is_converted_when_its_answers_stay_the_same(fit, upload):
    model = over_columns(Ridge(), ["district"], ["area", "age"]).fit(HOUSES.assign(serial=0), PRICES)
    trained, rows = fit(houses(60), upload(skops.io.dumps(model))), houses(20, seed=2)
    rows[0]["district"] = "unheard of"
    assert trained.state["format"] == "onnx"
    assert trained.solutions(rows) == pytest.approx(model.predict(pd.DataFrame(rows).assign(serial=0)), 1e-6)


def test_a_pipeline_gets_categories_as_it_learned_them(fit, upload):
    def frame(rows):
        ages = pd.Series([row["age"] for row in rows])
        districts = pd.Series([row["district"] or np.nan for row in rows], dtype=object)
        return pd.DataFrame({"rooms": (ages % 3).astype(str), "floor": ages % 4, "district": districts})

    rows = houses(80)
    rows[0]["district"] = None
    model = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"), Ridge()
    ).fit(frame(rows), [row["price"] for row in rows])
    cases = [row | {"rooms": row["age"] % 3, "floor": row["age"] % 4} for row in rows]
    trained = fit(cases, upload(skops.io.dumps(model)), categorical=["floor"])
    assert trained.solutions(cases) == pytest.approx(model.predict(frame(rows)), 1e-6)


def by_level(levels, dtype=None):
    """Features, and prices that are far apart for each level."""
    at = np.arange(len(HOUSES)) % len(levels)
    kinds = pd.Series([levels[one] for one in at], dtype=dtype)
    return HOUSES[["age"]].assign(kind=kinds), 1000.0 * (at % 2) + HOUSES["age"]


def test_a_blank_category_reaches_the_encoder_that_learned_it(fit, upload):
    frame, prices = by_level(["flat", "", "house"])
    model = over_columns(Ridge(), ["kind"], ["age"]).fit(frame, prices)
    trained = fit(rows := frame.assign(price=prices).to_dict("records"), upload(skops.io.dumps(model)))
    assert trained.solutions(rows) == pytest.approx(model.predict(frame), 1e-5)


@pytest.mark.parametrize("levels", [["1", "NA", "2"], ["1.1", "1.10", "2"], ["2024-01", "2024-02"]], ids=str)
def test_texts_that_were_read_as_numbers_or_dates_never_reach_the_encoder_as_others(fit, upload, levels):
    frame, prices = by_level(levels)
    model = over_columns(Ridge(), ["kind"], ["age"]).fit(frame, prices)
    rows, spec = frame.assign(price=prices).to_dict("records"), upload(skops.io.dumps(model))
    with pytest.raises(Invalid, match=r"learned `kind` as texts.*`categorical`"):
        fit(rows, spec)
    assert fit(rows, spec, categorical=["kind"]).solutions(rows) == pytest.approx(model.predict(frame), 1e-5)


@pytest.mark.parametrize("levels", [["01", "02", np.nan], ["1", "2", np.nan]], ids=str)
def test_codes_reach_an_encoder_that_stands_behind_another_step(fit, upload, levels):
    frame = by_level(levels, object)[0]
    prices = 1000.0 * (frame["kind"] == levels[0]) + frame["age"]
    fill = make_column_transformer((SimpleImputer(strategy="constant"), ["kind"]), remainder="passthrough")
    rest = over_columns(Ridge(), ["simpleimputer__kind"], ["remainder__age"])
    model = make_pipeline(fill.set_output(transform="pandas"), rest).fit(frame, prices)
    rows = frame.assign(price=prices).replace({np.nan: None}).to_dict("records")
    trained = fit(rows, upload(skops.io.dumps(model)))
    assert trained.solutions(rows) == pytest.approx(model.predict(frame), 1e-5)


def exported(model, frame):
    return to_onnx(model, frame[:1].astype({"age": np.float32})).SerializeToString()


@pytest.mark.parametrize("levels", [[" a", " b"], [" 1", " 2"], ["1.0", "2.5"], ["a", np.nan]], ids=str)
def test_an_onnx_encoder_gets_its_texts_as_it_lists_them(fit, upload, levels):
    frame, prices = by_level(levels, object)
    model = over_columns(Ridge(), ["kind"], ["age"]).fit(frame, prices)
    rows = frame.assign(price=prices).replace({np.nan: None}).to_dict("records")
    trained = fit(rows, upload(exported(model, frame)))
    assert trained.solutions(rows) == pytest.approx(model.predict(frame), 1e-4)


@pytest.mark.parametrize(
    ("levels", "save", "words"),
    [
        (["1.1", "1.10"], exported, "`categorical`"),
        (["2024-01", "2024-02"], exported, "`categorical`"),
        (["a", "a "], exported, "tells apart `a`, `a `"),
        (["a", "a "], None, "tells apart `a`, `a `"),
        (["a", "", np.nan], None, "tells apart blank texts and missing values"),
    ],
)
def test_categories_that_a_case_base_reads_as_one_are_refused(fit, upload, levels, save, words):
    frame, prices = by_level(levels)
    model = over_columns(Ridge(), ["kind"], ["age"]).fit(frame, prices)
    rows = frame.assign(price=prices).replace({np.nan: None}).to_dict("records")
    with pytest.raises(Problem, match=words):
        fit(rows, upload(save(model, frame) if save else skops.io.dumps(model)))


def test_long_whole_numbers_reach_the_encoder_exactly_beside_a_missing_one(fit, upload):
    frame, prices = by_level([2**60 + 1, 2**60 + 2])
    model = over_columns(Ridge(), ["kind"], ["age"]).fit(frame, prices)
    trained = fit(rows := frame.assign(price=prices).to_dict("records"), upload(skops.io.dumps(model)))
    answers = trained.solutions([*rows, rows[0] | {"kind": None}])
    assert answers[:-1] == pytest.approx(model.predict(frame), 1e-5)
    with pytest.raises(Invalid, match="long codes"):
        fit(rows, upload(skops.io.dumps(model)), numeric=["kind"])


def test_a_long_code_goes_to_an_integer_input_exactly_or_not_at_all():
    def numbers(*codes):
        return Input("card", "category", np.array(codes, object)).numbers(np.int64).tolist()

    assert numbers(str(2**53 + 1), "7") == [2**53 + 1, 7]
    with pytest.raises(BlackBoxFailed, match="so large a number"):
        numbers(str(2**62 + 1))


@pytest.mark.parametrize("first", [SimpleImputer(strategy="most_frequent"), FunctionTransformer()], ids=str)
def test_codes_are_followed_through_steps_that_drop_their_names(fit, upload, first):
    frame, prices = by_level(["1", "2"], object)
    moved = make_column_transformer((first, ["kind"]), remainder="passthrough")
    model = make_pipeline(moved, over_columns(Ridge(), [0], [1])).fit(frame, prices)
    trained = fit(rows := frame.assign(price=prices).to_dict("records"), upload(skops.io.dumps(model)))
    assert trained.solutions(rows) == pytest.approx(model.predict(frame), 1e-5)


def test_dates_that_a_model_computes_with_are_refused(fit, upload):
    days = pd.date_range("2024-01-01", periods=len(HOUSES), unit="ns")
    model = make_pipeline(StandardScaler(), Ridge()).fit(pd.DataFrame({"sold": days}), PRICES)
    rows = HOUSES.assign(sold=days.strftime("%Y-%m-%d")).to_dict("records")
    with pytest.raises(Invalid, match="dates in `sold`"):
        fit(rows, upload(skops.io.dumps(model)))


def test_a_query_on_a_split_goes_the_way_that_the_model_sends_it(fit, upload):
    frame = pd.DataFrame({"rooms": HOUSES["age"] % 12 * 2})
    prices = 1000.0 * frame["rooms"]
    model = make_pipeline(SimpleImputer(), StandardScaler(), DecisionTreeRegressor()).fit(frame, prices)
    trained = fit(frame.assign(price=prices).to_dict("records"), upload(skops.io.dumps(model)))
    assert trained.solutions((frame + 1).to_dict("records")) == model.predict(frame + 1).tolist()


BY_TYPE = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category")),
        (StandardScaler(), make_column_selector(dtype_include="number")),
    ),
    Ridge(),
)


@pytest.mark.parametrize(
    "model",
    [
        BY_TYPE,
        GridSearchCV(BY_TYPE, {"ridge__alpha": [0.1]}, cv=2),
        HistGradientBoostingRegressor(max_iter=10, learning_rate=0.5, min_samples_leaf=5),
    ],
    ids=["selector", "search", "boosting"],
)
def test_copies_take_as_categories_the_columns_that_the_model_did(model):
    frame, prices = by_level(["flat", "house", "barn"], "category")
    inputs = [
        Input("age", "number", frame["age"].to_numpy(float)),
        Input("kind", "category", frame["kind"].to_numpy(object)),
    ]
    copy = SkopsModel(skops.io.dumps(model.fit(frame, prices))).refit(inputs, prices.to_numpy(), inputs)
    assert copy["predict"] == pytest.approx(model.predict(frame))


def test_a_model_that_learned_every_case_is_measured_on_copies(fit, upload):
    coin = np.random.default_rng(0).choice(["bad", "good"], len(LOANS))
    model = RandomForestClassifier(10, bootstrap=False).fit(LOANS[["income", "debt"]], coin)
    rows = LOANS.assign(repaid=coin).to_dict("records")
    spec = upload(skops.io.dumps(model)) | {"trained_on": "all"}
    trained = fit(rows, spec)
    assert trained.solutions(rows) == coin.tolist()
    assert (trained.evidence.answers.solutions == trained.cases.solutions).mean() < 0.7


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Ridge().fit(SIZES, np.log(PRICES)), "does worse on these cases"),
        (make_pipeline(FrozenEstimator(Ridge().fit(SIZES, PRICES))), "frozen"),
    ],
)
def test_copies_that_would_flatter_the_model_are_refused(fit, upload, model, words):
    with pytest.raises(Invalid, match=words):
        fit(HOUSES.to_dict("records"), upload(skops.io.dumps(model)) | {"trained_on": "all"})


def test_a_model_whose_answers_have_changed_is_not_served(service, fit, upload):
    state = fit(houses(40), upload(COUNTING) | {"inputs": ["age"]}).state
    with pytest.raises(BlackBoxFailed, match="no longer answers as it did"):
        actions.load(service.settings, state | {"file": graph("y = Identity (x)").SerializeToString()})


def test_a_model_that_hangs_or_dies_fails_alone_and_starts_again(fit, upload, monkeypatch):
    rows = houses(40)
    trained = fit(rows, upload(COUNTING) | {"inputs": ["age"]})
    with monkeypatch.context() as patch, pytest.raises(BlackBoxTimedOut):
        patch.setattr(serving, "ANSWER_SECONDS", 1)
        trained.answer([rows[0] | {"age": 1e15}])
    assert trained.solutions([rows[0] | {"age": 4}]) == [8]
    process = trained.black_box.source.child._process
    process.kill()
    process.wait()
    assert trained.solutions([rows[0] | {"age": 5}]) == [10]


def test_a_model_that_wants_too_much_memory_fails_alone(fit, upload):
    greedy = graph("""
        size = Cast <to = 7> (x)
        most = ReduceMax <axes = [0], keepdims = 0> (size)
        block = ConstantOfShape (most)
        zero = ReduceSum (block)
        y = Add (x, zero)
    """)
    rows = houses(40)
    trained = fit(rows, upload(greedy.SerializeToString()) | {"inputs": ["age"]})
    with pytest.raises(BlackBoxFailed):
        trained.answer([rows[0] | {"age": 1.25e9}])
    assert trained.solutions([rows[0] | {"age": 4}]) == [4]


@pytest.mark.parametrize("compress", [0, 3, "gzip", "bz2", "xz", "lzma"])
def test_a_pickle_is_refused_with_the_way_to_convert_it(compress):
    joblib.dump(Ridge(), file := io.BytesIO(), compress)
    with pytest.raises(Invalid, match=r"pickle or joblib.*skops\.io\.dump"):
        files.recognise(file.getvalue())


def test_an_archive_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(files, "FILE_BYTES", 10_000)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("schema.json", " " * 10_001)
    with pytest.raises(TooLarge, match="unpacks"):
        files.recognise(file.getvalue())


def test_onnx_that_reaches_outside_itself_is_refused():
    with pytest.raises(Invalid, match="domain `custom`"):
        OnnxModel(graph("y = custom.Thing (x)", ', "custom": 1').SerializeToString())
    model = graph("c = Constant <value = float {1}> () y = Add (x, c)")
    model.graph.node[0].attribute[0].t.data_location = onnx.TensorProto.EXTERNAL
    with pytest.raises(Invalid, match="other files"):
        OnnxModel(model.SerializeToString())


class Homemade(BaseEstimator):
    pass


def damaged(estimator, damage):
    damage(estimator.fit(SIZES, PRICES))
    return estimator


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Homemade(), "Homemade`, which casetwin does not load"),
        (Ridge(), "not been fitted"),
        (StandardScaler().fit(SIZES), "no scikit-learn classifier or regressor"),
        (make_pipeline(CountVectorizer(input="filename"), Ridge()), "would read files"),
        (damaged(DecisionTreeRegressor(), lambda it: it.tree_.children_left.put(0, 0)), "outside itself"),
        (damaged(DecisionTreeRegressor(), lambda it: it.tree_.children_right.put(0, 999)), "outside itself"),
        (
            damaged(GradientBoostingRegressor(n_estimators=2), lambda it: it[1][0].tree_.feature.put(0, 2)),
            "outside",
        ),
        (
            damaged(
                HistGradientBoostingRegressor(max_iter=2),
                lambda it: it._predictors[1][0].nodes["left"].put(0, 99),
            ),
            "outside itself",
        ),
        (damaged(KNeighborsRegressor(), lambda it: it._tree.get_arrays()[1].put(0, 100)), "outside itself"),
    ],
)
def test_a_skops_file_that_is_unfit_or_unsound_is_refused(model, words):
    with pytest.raises(Invalid, match=words):
        SkopsModel(skops.io.dumps(model))


def test_a_matrix_is_as_wide_as_the_features_of_the_version(api, name):
    ok(api.post("/v1/black-boxes", data={"name": name}, files={"file": COUNTING}), 201)
    rows, spec = houses(60), {"kind": "uploaded", "file": name, "trained_on": "none"}
    making.model(api, name, rows, black_box=spec, features=["age"])
    assert making.predict(api, name, rows[0])["solution"] == 2 * rows[0]["age"]
    order = {"name": name, "black_box": spec | {"inputs": ["area"]}}
    refused(api.post("/v1/models", json=order), 422, "`area`, which is not a feature")


def test_an_admin_uploads_a_file_that_stays_while_it_is_used(server, api, name):
    def send(file, client=api):
        return client.post("/v1/black-boxes", data={"name": name}, files={"file": ("model", file)})

    refused(send(COUNTING, server.client_with("predict")), 403)
    refused(send(pickle.dumps(Ridge())), 422, "skops.io.dump")
    refused(send(b"area,age\n1,2\n"), 422, "neither an ONNX nor a skops")
    refused(api.get(f"/v1/black-boxes/{name}"), 404)
    document = ok(send(COUNTING), 201)
    assert (document["format"], document["width"]) == ("onnx", 1)
    assert document in ok(api.get("/v1/black-boxes"))["items"]
    refused(send(COUNTING), 409, "another name")
    rows, spec = houses(60), {"kind": "uploaded", "file": name, "inputs": ["age"], "trained_on": "none"}
    making.model(api, name, rows, black_box=spec)
    assert making.predict(api, name, rows[0])["solution"] == 2 * rows[0]["age"]
    refused(api.delete(f"/v1/black-boxes/{name}"), 409, "Version 1")
    ok(api.delete(f"/v1/models/{name}?with_predictions=true"))
    ok(api.delete(f"/v1/black-boxes/{name}"), 204)
    refused(
        api.post("/v1/models", json={"name": name, "case_base": name, "black_box": spec}), 422, "uploaded"
    )
