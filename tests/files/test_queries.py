import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casetwin.files import cells
from casetwin.files.frames import as_json, as_table, from_json
from casetwin.files.options import ReadOptions
from casetwin.files.queries import BadRow, Labels, Queries, read_solution
from casetwin.files.schema import Column, Schema
from casetwin.files.streaming import stream_queries
from casetwin.problems import Invalid

SCHEMA = Schema(
    task="classification",
    columns=[
        Column(name="area", type="number", spelling="decimal"),
        Column(name="town", type="category", marks=("?",)),
        Column(name="built", type="datetime", date_order="day_first"),
        Column(name="grade", type="category", spelling="integer"),
        Column(name="sold", type="category", spelling="boolean"),
        Column(name="label", type="category", role="target", spelling="integer"),
    ],
)
FEATURES = [column.name for column in SCHEMA.features]
QUERIES = Queries(SCHEMA, FEATURES)
ROW = {"area": 3, "town": "3", "built": "1970-01-02", "grade": 3, "sold": True}


def assert_same(table, other):
    np.testing.assert_array_equal(table.numbers, other.numbers)
    assert (table.features, table.categories.tolist()) == (other.features, other.categories.tolist())


@pytest.mark.parametrize("three", [3, 3.0, "3", " 3 "])
def test_a_value_is_the_same_however_json_spells_it(three):
    table = QUERIES.table([ROW | {"area": three, "town": three, "grade": three, "sold": "true", "label": []}])
    assert (table.numbers.tolist(), table.categories.tolist()) == ([[3, 86400]], [["3", "3", "True"]])


def test_a_text_of_one_column_does_not_change_how_another_is_read():
    QUERIES.table([ROW | {"town": "3.0", "grade": "?"}])
    assert QUERIES.table([dict.fromkeys(FEATURES) | {"town": "?"}]).categories.tolist() == [[None] * 3]
    assert QUERIES.table([dict.fromkeys(FEATURES) | {"grade": "3.0"}]).categories.tolist() == [
        [None, "3", None]
    ]


@pytest.mark.parametrize(
    ("name", "value"),
    [("area", v) for v in (float("nan"), float("inf"), 1e39, 10**400, True, "big", "NaN", "1_0", [1])]
    + [("town", v) for v in (float("nan"), {"a": 1}, "x" * 40_000, "a\0", "\ud800")]
    + [("built", v) for v in (5, "soon", "2020-02-30")],
    ids=range(17),
)
def test_a_bad_value_is_refused_with_its_row_and_feature(name, value):
    with pytest.raises(BadRow, match=f"`{name}`") as caught:
        QUERIES.table([ROW, ROW | {name: value}])
    assert caught.value.index == 1


def test_a_misspelt_or_absent_feature_is_named():
    rest = {name: value for name, value in ROW.items() if name != "area"}
    for row, message in [
        (rest | {"Arae": 1}, "Did you mean `area`"),
        (ROW | {"x": 1}, "`x` is not"),
        (rest, "lack `area`"),
    ]:
        with pytest.raises(BadRow, match=message):
            QUERIES.table([row])


def test_labels_are_found_however_they_are_spelt():
    assert [Labels([1, 3]).position(value) for value in (3, 3.0, "3", "3.0", True, 2, None, [])] == [
        1
    ] * 4 + [None] * 4
    assert [Labels([False, True]).position(value) for value in (True, "True", "false", 1)] == [1, 1, 0, None]
    assert [Labels(["01", "1", "True"]).position(value) for value in ("01", "1", 1, True)] == [0, 1, 1, 2]


def test_a_solution_is_spelt_as_the_target_is():
    assert [repr(read_solution(SCHEMA, value)) for value in (3.0, "7")] == ["3", "7"]
    for value in (None, "x", 2.5, True):
        with pytest.raises(Invalid, match="`label`"):
            read_solution(SCHEMA, value)


MOMENTS = st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2200, 1, 1))
VALUES = {
    "area": st.floats(-1e30, 1e30) | st.integers(-(10**18), 10**18),
    "town": st.sampled_from(["?", "NA", " a ", "", "01", 3, True, 'a,"b"\n\\']),
    "built": MOMENTS.map(str)
    | MOMENTS.map("{:%d/%m/%Y %H:%M}".format)
    | MOMENTS.map("{:%Y-%m-%dT%H:%M:%S}+05:30".format),
    "grade": st.sampled_from([1, 2.0, "3", "03", 2.5, "x"]),
    "sold": st.sampled_from([True, False, "TRUE", "maybe"]),
}


@given(
    st.lists(st.fixed_dictionaries({name: st.none() | values for name, values in VALUES.items()}), min_size=1)
)
def test_rows_give_one_table_as_json_as_a_file_and_as_stored_cases(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "queries.csv"
    pd.DataFrame(rows, dtype=object).assign(other=1).iloc[:, ::-1].to_csv(path, index=False)
    [chunk] = stream_queries(path, ReadOptions(), SCHEMA, FEATURES)
    assert_same(chunk.table, QUERIES.table(rows))
    stored = as_json(chunk.values, SCHEMA.features).to_list()
    assert_same(as_table(from_json(stored, SCHEMA.features), SCHEMA.features), chunk.table)


def test_a_stream_names_bad_rows_and_keeps_the_rest_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "CHUNK_CELLS", 6)
    (path := tmp_path / "queries.csv").write_text("note;Area\na;1,5\nb;big\nc;2\nd\ne;1.000\nf;1e99\ng;\n")
    chunks = list(stream_queries(path, ReadOptions(), SCHEMA, ["area"]))
    assert [chunk.cells["note"].to_list() for chunk in chunks] == [["a", "b", "c"], ["d", "e", "f"], ["g"]]
    assert [chunk.good.tolist() for chunk in chunks] == [[0, 2], [1], [0]]
    np.testing.assert_array_equal(
        np.concatenate([c.table.numbers[:, 0] for c in chunks]), [1.5, 2, 1000, np.nan]
    )
    assert [fault[:7] for chunk in chunks for fault in chunk.faults.values()] == [
        "Line 3:",
        "Line 5:",
        "Line 7:",
    ]
