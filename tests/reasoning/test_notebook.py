import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from casetwin_models.cases import Unsuitable
from casetwin_models.frames import to_table
from casetwin_models.notebook import Twinned
from casetwin_models.policy import Policy

RANDOM = np.random.default_rng(0)
HOUSES = pd.DataFrame(
    {
        "area": RANDOM.uniform(50, 200, 80),
        "town": RANDOM.choice(["Ayr", "Ely"], 80),
        "sold": pd.date_range("2024-01-01", periods=80),
    },
    index=range(100, 180),
)
PRICES = 3 * HOUSES.area + 50 * (HOUSES.town == "Ely") + RANDOM.normal(0, 20, 80)


def pipeline(model):
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["area"])), model
    )


@pytest.fixture(scope="module")
def model():
    return clone(Twinned(pipeline(LinearRegression()))).fit(HOUSES, PRICES, times=HOUSES.sold)


def test_a_pipeline_gets_its_raw_columns_and_keeps_its_answers(model):
    assessed = model.assess(HOUSES)
    assert assessed.index.equals(HOUSES.index)
    assert (assessed.solution == model.predict(HOUSES)).all()
    assert [cases[0] for cases in assessed.cases] == list(range(80))
    assert model.validation_.kind == "time"


def test_polars_and_reordered_columns_give_the_same_figures(model):
    reordered = pl.from_pandas(HOUSES).select("sold", "town", "area")
    assert model.assess(reordered)["confidence"].to_list() == model.assess(HOUSES).confidence.tolist()


def test_the_policy_changes_without_fitting_again(model):
    for threshold, decision in ((1, "review"), (0, "accept")):
        assert (
            model.set_params(policy=Policy(min_confidence=threshold)).assess(HOUSES).decision.mode()[0]
            == decision
        )


@pytest.mark.parametrize("labels", [(False, True), (7, -3), ("low", "high")])
@pytest.mark.parametrize("classifier", [LogisticRegression(max_iter=500), RidgeClassifier()])
def test_labels_come_back_as_given(labels, classifier):
    y = [labels[dear] for dear in (PRICES > 400).tolist()]
    assessed = Twinned(pipeline(classifier)).fit(HOUSES, y).assess(pl.from_pandas(HOUSES))
    assert {(type(label), label) for label in assessed["solution"]} == {
        (type(label), label) for label in labels
    }
    assert (
        np.mean([label in plausible for label, plausible in zip(y, assessed["plausible"], strict=True)])
        > 0.85
    )


def test_probabilities_are_matched_by_label_when_a_fold_lacks_a_class():
    y = np.where(PRICES > 400, "high", "low").astype(object)
    y[0] = "a rarity"
    held = Twinned(pipeline(LogisticRegression(max_iter=500))).fit(HOUSES, y).twin_.held_out_
    assert not held.right[0]
    assert held.right.mean() > 0.85


def test_a_whole_number_is_the_same_value_beside_a_null():
    whole = to_table(pd.DataFrame({"rooms": [3, 4], "zone": pd.Categorical(["3", "4"])}))
    gappy = to_table(pd.DataFrame({"rooms": [3, None], "zone": [3, None]}), whole.features)
    assert (gappy.numbers[0, 0], gappy.categories[:, 0].tolist()) == (3, ["3", None])


def test_frames_that_do_not_fit_are_refused(model):
    for frame, words in [
        (HOUSES.drop(columns="town"), "no column 'town'"),
        (HOUSES.assign(area="large"), "was a number"),
        (HOUSES.assign(area=np.inf), "infinite"),
        (HOUSES.to_numpy(), "data frame"),
    ]:
        with pytest.raises(Unsuitable, match=words):
            model.assess(frame)
    with pytest.raises(Unsuitable, match="missing value"):
        clone(model).fit(HOUSES, PRICES.where(PRICES > 400))


def test_the_examples_in_the_manual_run(capsys):
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "Similar cases point to" in capsys.readouterr().out
