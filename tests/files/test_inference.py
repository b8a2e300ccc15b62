import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casetwin.files.queries import Queries
from casetwin.files.schema import Schema
from casetwin.problems import Invalid


def test_what_the_user_calls_missing_is_missing_in_requests_too(read):
    intake = read({"n": ["-999", "-999.0", 5], "kind": ["unknown", "-999", "a"]}, missing=["-999", "unknown"])
    assert [row[1:] for row in intake.rows] == [[None, None], [None, None], [5, "a"]]
    queries = Queries(Schema(task=intake.task, columns=intake.columns), ["n", "kind"])
    table = queries.table([{"n": -999, "kind": "unknown"}, {"n": "-999.0", "kind": -999}])
    assert pd.isna(table.numbers).all() and pd.isna(table.categories).all()


def test_one_word_among_few_numbers_leaves_them_numbers_and_is_noted(read):
    intake = read({"rooms": ["three"] + [1, 2, 4] * 7})
    assert intake.rows[:2] == [[0, None], [1.5, 1]]
    assert any("`three` on line 2" in note for note in intake.notes)


@pytest.mark.parametrize(
    "levels", [["1", "2", "3+"], ["None", "1", "2"], ["NA", "None"], ["?", "a"], ["5%", "9%"], ["1,5", "2.5"]]
)
def test_categories_that_look_like_something_else_survive(read, levels):
    assert [row[1] for row in read({"kind": levels * 10}).rows] == levels * 10


def test_a_sign_for_missing_numbers_is_missing_among_categories_too(read):
    intake = read({"n": ["?", "NA", *range(18)], "kind": ["?", "NA"] * 10})
    assert intake.rows[:2] == [[0, None, None], [1.5, None, "NA"]]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2024-03", "2024-03-01"),
        ("2024-03-05 14:30:00.25", "2024-03-05T14:30:00.250000Z"),
        ("2024-03-05T00:30:00+01:00", "2024-03-04T23:30:00Z"),
        ("Tue, 5th March 2024 2:30 PM", "2024-03-05T14:30:00Z"),
        ("05.03.99", "1999-03-05"),
        ("1.2.10", "1.2.10"),
    ],
)
def test_a_date_is_stored_as_iso_8601_in_utc(read, text, moment):
    assert read({"day": [text] * 2}).rows[0][1] == moment


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1],
        [True, False],
        [-1, 7, 3],
        [0.0, 1.0],
        ["01", "02"],
        ["class 1", "NA"],
        ["1.1", "1.10"],
        ["1,000", "2,000"],
    ],
)
def test_labels_keep_their_spelling_and_type(read, labels):
    intake = read({"label": labels * 10}, target="label")
    assert intake.task == "classification"
    assert repr([row[1] for row in intake.rows]) == repr(labels * 10)


SHUFFLED = [i * 7 % 30 for i in range(30)]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("", range(30), "ignored"),
        ("Unnamed: 0", [0, 1, 2] * 10, "ignored"),
        ("instant", range(1, 31), "ignored"),
        ("PassengerId", [n * 13 for n in SHUFFLED], "ignored"),
        ("order no", [n + 5000 for n in SHUFFLED], "ignored"),
        ("customer", [f"C-{n}" for n in SHUFFLED], "ignored"),
        ("income", [n * 1301 for n in SHUFFLED], "feature"),
        ("visits", range(30), "feature"),
        ("depth", SHUFFLED, "feature"),
        ("number of staff", SHUFFLED, "feature"),
        ("price index", [n + 90 for n in SHUFFLED], "feature"),
        ("year", range(1990, 2020), "feature"),
        ("days_open", range(30), "feature"),
        ("acid", SHUFFLED, "feature"),
        ("store_id", [1, 2, 3] * 10, "feature"),
    ],
)
def test_identifiers_are_not_features_but_counts_and_measures_are(read, name, values, role):
    content = pd.DataFrame({name: values, "price": SHUFFLED}).to_csv(index=False)
    assert read(content).columns[0].role == role


ODD = [
    "NA",
    "None",
    "nan",
    "?",
    "-",
    "1",
    "2.5",
    "1,5",
    "1,000",
    "1.000",
    "01",
    "1e999",
    "inf",
    "true",
    "01/02/2024",
    "2020-01-01",
]
ODD += [
    "a;b",
    "a\tb",
    "a|b",
    'say "a"',
    "a\nb",
    "price",
    "Total",
    "=1",
    "$5",
    "[{",
    "*",
    "^a$",
    "(1)",
    "13/01/2024",
    "01/13/2024",
]
WORDS = st.sampled_from(ODD) | st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Z"]), min_size=1, max_size=6
)


@settings(max_examples=150)
@given(
    st.dictionaries(
        WORDS.filter(lambda name: name != "price"),
        st.lists(WORDS, min_size=1, max_size=5),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
)
def test_what_pandas_writes_loads_with_no_options(read, categories, index):
    prices = [i / 7 for i in range(20)]
    frame = pd.DataFrame(
        {name: (levels * 20)[:20] for name, levels in categories.items()} | {"price": prices}
    )
    intake = read(frame.to_csv(index=index))
    assert intake.frame.get_column("price").to_list() == prices
    assert len(intake.columns) == len(frame.columns) + index
    for column, (_, values) in zip(intake.columns[index:], frame.items(), strict=True):
        if (column.type, column.spelling, column.marks) == ("category", "text", ()):
            assert intake.frame.get_column(column.name).to_list() == list(values)


NAMES = st.sampled_from(["a", "b", "price"])
FORMS = st.fixed_dictionaries(
    {},
    optional=dict.fromkeys(["target", "id_column", "time_column", "group_column", "confidence_column"], NAMES)
    | dict.fromkeys(["ignore", "keep", "categorical", "numeric", "datetime"], NAMES.map(lambda name: [name]))
    | {"task": st.sampled_from(["regression", "classification"]), "missing": st.lists(WORDS, max_size=2)},
)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.none() | WORDS, st.none() | WORDS), min_size=1, max_size=4), FORMS, st.data())
def test_any_options_give_cases_or_a_refusal(read, rows, form, data):
    chosen = data.draw(st.sets(st.sampled_from(sorted(form)), max_size=3)) if form else ()
    columns = dict(zip("ab", zip(*rows, strict=True), strict=True))
    try:
        intake = read(columns, **{option: form[option] for option in chosen})
    except Invalid as refusal:
        assert "`" in str(refusal)
    else:
        assert 0 < len(intake.rows) <= len(rows)
