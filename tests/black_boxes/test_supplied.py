import pytest
from pydantic import TypeAdapter, ValidationError

from casetwin.black_boxes.shapes import BlackBoxSpec
from casetwin.files.queries import BadRow
from casetwin.problems import Invalid
from casetwin.web.errors import describe
from making import houses, loans

PLAIN = {"kind": "supplied", "solution_column": "answer", "trained_on": "none"}
WITH_PROBABILITIES = PLAIN | {"probability_columns": {"good": "p_good", "bad": "p_bad"}}
GOOD = {"solution": "good", "probabilities": {"good": 0.7, "bad": 0.3}}


def answered(labels=("good", "bad")):
    return [
        row
        | {"answer": row["repaid"], "p_good": 0.75, "p_bad": 0.25, "split": ["train", "test", "test"][at % 3]}
        for at, row in enumerate(loans(90, labels=labels))
    ]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"kind": "pickle"}, "one of builtin, supplied"),
        ({"trained_on": "none"}, "`trained_on` does not apply to a builtin"),
        (PLAIN | {"algorithm": "mlp"}, "`algorithm` does not apply to a supplied"),
        ({"kind": "supplied", "solution_column": "answer"}, "`trained_on` is required"),
        (PLAIN | {"trained_on": "some"}, '"none", "all" or'),
        (PLAIN | {"trained_on": {"column": "answer", "values": [1]}}, "named twice"),
    ],
)
def test_a_wrong_description_is_refused_in_plain_words(spec, words):
    with pytest.raises(ValidationError) as caught:
        TypeAdapter(BlackBoxSpec).validate_python(spec)
    assert words in describe(caught.value.errors())


def test_learned_and_unanswered_cases_are_no_evidence(fit):
    rows = answered()
    rows[1]["answer"] = rows[2]["split"] = None
    trained = fit(
        rows, WITH_PROBABILITIES | {"trained_on": {"column": "split", "values": ["train", "tuning"]}}
    )
    assert trained.evidence.rows.tolist() == [at for at in range(2, 90) if at % 3]
    assert trained.cases.labels == ("bad", "good")
    assert trained.evidence.answers.probabilities[0].tolist() == [0.25, 0.75]
    assert "30 cases that the black box has learned" in trained.notes


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"trained_on": "all"}, "out-of-fold"),
        ({"trained_on": {"column": "split", "values": ["learn"]}}, "No case has `learn`"),
        ({"trained_on": {"column": "split", "values": ["test", "Train"]}}, "No case has `Train`"),
        ({"trained_on": {"column": "split", "values": ["test", "train"]}}, "needs 20 cases"),
        ({"solution_column": "anwser"}, "Did you mean `answer`"),
        ({"solution_column": "repaid"}, "is the target"),
        ({"solution_column": "job"}, "the cases' labels are `bad`, `good`"),
        ({"probability_columns": {"good": "p_good", "bad": "debt"}}, "sum to 1"),
        ({"probability_columns": {"good": "p_good", "bad": "job"}}, "must hold numbers"),
    ],
)
def test_what_would_give_false_evidence_is_refused(fit, change, words):
    with pytest.raises(Invalid, match=words):
        fit(answered(), PLAIN | change)


def test_a_label_that_only_the_black_box_gives_is_added(fit):
    rows = answered()
    rows[4]["answer"] = "unsure"
    trained = fit(rows, PLAIN)
    assert trained.cases.labels == ("bad", "good", "unsure") and trained.evidence.answers.solutions[4] == 2


@pytest.mark.parametrize(("labels", "spellings"), [((3, 7), [7, 7.0, "7"]), ((False, True), [True, "true"])])
def test_a_label_is_found_however_it_is_spelt(fit, labels, spellings):
    rows, given = answered(labels), [{"solution": spelling} for spelling in spellings]
    assert set(fit(rows, PLAIN).answer(rows[: len(given)], given).solutions) == {1}


def test_a_wrong_answer_is_refused_with_its_index(fit):
    rows = answered()
    trained = fit(rows, WITH_PROBABILITIES)
    for change, words in [
        ({"solution": None}, "`solution` is required"),
        ({"solution": "fine"}, "`fine` is not a label"),
        ({"solution": ["good"]}, "not a label"),
        ({"probabilities": None}, "`probabilities` is required"),
        ({"probabilities": {"good": 0.5}}, "sum to 1"),
        ({"probabilities": {"good": 1.5, "bad": -0.5}}, "from 0 to 1"),
        ({"probabilities": {"good": float("nan"), "bad": 1}}, "from 0 to 1"),
        ({"probabilities": {"good": 0.5, "ugly": 0.5}}, "`ugly` is not a label"),
    ]:
        with pytest.raises(BadRow, match=words) as caught:
            trained.answer(rows[:3], [GOOD, GOOD | change, GOOD])
        assert caught.value.index == 1


def test_a_supplied_number_is_untouched_and_has_no_probabilities(fit):
    rows = [row | {"answer": row["price"] + 0.5} for row in houses(40)]
    trained = fit(rows, PLAIN)
    assert trained.answer(rows[:2], [{"solution": 0.1}, {"solution": 3}]).solutions.tolist() == [0.1, 3]
    for item in [{"solution": value} for value in ("high", True, float("inf"), "")] + [
        GOOD | {"solution": 1}
    ]:
        with pytest.raises(BadRow):
            trained.answer(rows[:1], [item])
    with pytest.raises(Invalid, match="does not apply to regression"):
        fit(rows, PLAIN | {"probability_columns": {"a": "area", "b": "age"}})


def test_a_prediction_gives_the_cells_that_make_it_evidence():
    spec = TypeAdapter(BlackBoxSpec).validate_python(PLAIN | {"probability_columns": {"0": "no", "1": "yes"}})
    assert spec.recorded(1, {1: 1.0}) == {"answer": 1, "no": 0.0, "yes": 1.0}
